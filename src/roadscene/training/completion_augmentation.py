"""Making many scenes out of a few. Pillars are [x, y, PLANES * LAYERS], and their truth is [2 x, 2 y, LAYERS]."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from roadscene.arrays import Array
from roadscene.classes import IGNORE, IS_GROUND, UNCLASSIFIED, VOXEL_CLASSES
from roadscene.grid import LAYERS
from roadscene.ssc.network import by_pillar

# How the planes of a pillar change places when x or y is mirrored.
_MIRRORED_PLANES = {0: [2, 3, 0, 1, 4, 5], 1: [1, 0, 3, 2, 4, 5]}
_SMALL = [
    VOXEL_CLASSES.index(name)
    for name in ("bicycle", "motorcycle", "person", "bicyclist", "motorcyclist", "trunk", "pole", "traffic-sign")
]
_IS_GROUND = torch.from_numpy(IS_GROUND)
_PATCH = 6  # Pillars


def mirrored(pillars: Tensor, truth: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    planes = torch.unflatten(pillars.flip(axis), 2, (-1, LAYERS))
    return planes[:, :, _MIRRORED_PLANES[axis]].flatten(2), truth.flip(axis)


def small_things(pillars: Array, truth: Array, random: Generator) -> list[tuple[int, int, int]]:
    """Return (class, x, y) of a few pillars for each kind of small thing that the lidar hit in a sample."""
    labels = by_pillar(torch.from_numpy(truth)).flatten(2).numpy()
    inner = np.s_[_PATCH // 2 : -_PATCH // 2, _PATCH // 2 : -_PATCH // 2, : 4 * LAYERS]
    x, y, z = np.nonzero(pillars[inner])
    classes, things = labels[inner][x, y, z], []
    for label in _SMALL:
        if len(found := np.flatnonzero(classes == label)) > 3:
            things += [(label, int(x[at]), int(y[at])) for at in random.choice(found, 3)]
    return things


def paste(pillars: Tensor, truth: Tensor, donor: list[Tensor], x: int, y: int, random: Generator) -> None:
    """Stand a thing, as `small_things` found it in `donor`, on ground that the lidar hit."""
    to_x, to_y = random.integers(len(pillars) - _PATCH, size=2).tolist()
    patch, patch_truth = window(donor[0], donor[1], x, y, _PATCH)
    place, place_truth = window(pillars, truth, to_x, to_y, _PATCH)
    levels = [_ground_layer(part) for part in (place_truth, patch_truth)]
    if levels[0] is None or levels[1] is None or not place[..., : 4 * LAYERS].any():
        return
    sources = torch.arange(LAYERS, device=truth.device) - (levels[0] - levels[1])
    layers = sources.clamp(0, LAYERS - 1)
    place.copy_((torch.unflatten(patch, 2, (-1, LAYERS))[..., layers] * (sources == layers)).flatten(2))
    # The kind of ground that comes with it means nothing in its new place.
    patch_truth = patch_truth.masked_fill(_IS_GROUND.to(truth.device)[patch_truth.long()], UNCLASSIFIED)
    place_truth.copy_(patch_truth[..., layers].masked_fill(sources != layers, IGNORE))


def window(pillars: Tensor, truth: Tensor, x: int, y: int, side: int) -> tuple[Tensor, Tensor]:
    return pillars[x : x + side, y : y + side], truth[2 * x : 2 * (x + side), 2 * y : 2 * (y + side)]


def _ground_layer(truth: Tensor) -> int | None:
    counts = _IS_GROUND.to(truth.device)[truth.long()].sum((0, 1))
    return int(counts.argmax()) if counts.max() > _PATCH**2 else None
