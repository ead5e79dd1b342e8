"""xMUDA (Jaritz and colleagues, 2020): the image network and the 3D network each learn to mimic the other."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.classes import SHOWS_VOXEL_CLASS
from roadscene.config import Config
from roadscene.depth.projection import project
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.geometry import invert, transform_points
from roadscene.grid import Grid
from roadscene.images import resize, to_rgb
from roadscene.kernels import Workers
from roadscene.models.card import Card
from roadscene.scans import usable_points
from roadscene.segmentation.inputs import working_size
from roadscene.ssc import mounting
from roadscene.ssc.evidence import gather_evidence
from roadscene.ssc.network import PillarNet
from roadscene.training.losses import divergence
from roadscene.training.segmentation import normalised

_POINTS = 4000
_MIMICKING = 0.25  # The share of the steps. Each costs twice as much as one without.
_PARTS = "image", "pillars", "pixels", "voxels"


def paired_sample(frame: Frame, card: Card, config: Config) -> dict[str, Array] | None:
    """Return both networks' inputs, and the pixel (from -1 to 1) and the voxel of the points that both see."""
    rig, grid, workers = frame.rig, Grid(), Workers(1)
    if frame.left is None or frame.scan is None or rig.left is None or rig.left_from_lidar is None:
        return None
    try:
        points = usable_points(frame.scan, rig, config.vehicle)
    except BadFrameError:
        return None  # The image alone is worth learning from
    model_from_lidar = mounting.model_from_lidar(rig, points)
    columns, rows, inverse = project(points, rig.left, rig.left_from_lidar)
    in_camera = rig.left.rays_at(columns, rows) / inverse[:, None]
    voxels = np.floor(transform_points(grid.index_from(model_from_lidar @ invert(rig.left_from_lidar)), in_camera))
    inside = np.flatnonzero(((voxels >= 0) & (voxels < grid.shape)).all(axis=1))
    if not len(inside):
        return None
    pixels = (np.column_stack([columns, rows]) + 0.5) / (rig.left.width, rig.left.height) * 2 - 1
    parts = (
        resize(to_rgb(frame.left), working_size(card, rig.left.width, rig.left.height)),
        gather_evidence(grid, (points, model_from_lidar), None, workers).pillars(workers),
        pixels[inside].astype(np.float32),
        voxels[inside].astype(np.uint8),
    )
    return dict(zip(_PARTS, parts, strict=True))


@torch.no_grad()
def point_logits(completer: PillarNet, sample: Mapping[str, Array]) -> Tensor:
    """Return [points, 19] for a paired sample."""
    device = completer.class_weights.device
    pillars, voxels = (torch.from_numpy(sample[name]).to(device) for name in ("pillars", "voxels"))
    return _at_voxels(voxels, *completer.eval()(pillars[None])[1:])


class CrossModal(nn.Module):
    """The 3D network, and a second head for each network, which predicts the other's classes."""

    def __init__(self, segmenter: nn.Module, completer: PillarNet, samples: list[Path]) -> None:
        super().__init__()
        self.completer, self.anchor, self._samples = completer, deepcopy(completer).requires_grad_(False), samples
        last = _last_layer(segmenter)
        shows = torch.zeros(last.out_channels, SHOWS_VOXEL_CLASS.shape[1] - 1)
        shows[: len(SHOWS_VOXEL_CLASS)] = torch.from_numpy(SHOWS_VOXEL_CLASS[:, 1:])
        # Each starts as its own network's head, translated, so that the first gradients are not noise.
        to_voxel, to_image = shows.T / shows.sum(0)[:, None].clamp(min=1), shows / shows.sum(1, True).clamp(min=1)
        with torch.no_grad():
            self.image_head = nn.Parameter(to_voxel @ last.weight.flatten(1))
            self.voxel_head = nn.Parameter(to_image @ (completer.class_weights + completer.shared_class_weights))

    def train(self, mode: bool = True) -> "CrossModal":
        """One scan is too few for batch statistics."""
        return super().train(False)

    def draw(self, random: Generator) -> list[Tensor]:
        """Return a paired sample with some of its points, or nothing for a step without mimicry."""
        if random.random() >= _MIMICKING:
            return []
        with np.load(self._samples[random.integers(len(self._samples))]) as sample:
            image, pillars, pixels, voxels = (torch.from_numpy(sample[name]) for name in _PARTS)
        some = random.integers(len(pixels), size=_POINTS)
        return [image, pillars, pixels[some], voxels[some]]

    def forward(self, segmenter: nn.Module, card: Card, sample: Sequence[Tensor]) -> Tensor:
        image, pillars, pixels, voxels = sample
        taken: list[Tensor] = []
        with _last_layer(segmenter).register_forward_pre_hook(lambda _, inputs: taken.append(inputs[0])):
            taken.append(segmenter(normalised(image[None], card)))
        seen, image_logits = (
            nn.functional.grid_sample(part.float(), pixels[None, None], align_corners=False)[0, :, 0].T
            for part in taken
        )
        occupancy, features, class_weights = self.completer(pillars[None])
        earlier_occupancy, *earlier = self.anchor(pillars[None])
        voxel_logits = _at_voxels(voxels, features, class_weights)
        mimicry = divergence(voxel_logits, seen @ self.image_head.T)
        mimicry = mimicry + divergence(image_logits, _at_voxels(voxels, features, self.voxel_head))
        # In place of the source data, the 3D network is held to what it said before.
        held = (occupancy.float().sigmoid() - earlier_occupancy.float().sigmoid()).square().mean()
        loss: Tensor = mimicry + divergence(_at_voxels(voxels, *earlier), voxel_logits) + 100 * held
        return loss


def _at_voxels(voxels: Tensor, features: Tensor, weights: Tensor) -> Tensor:
    x, y, z = voxels.long().T
    return (weights[z] * features[0, x // 2, y // 2, None]).sum(2)


def _last_layer(segmenter: nn.Module) -> nn.Conv2d:
    return [layer for layer in segmenter.modules() if isinstance(layer, nn.Conv2d)][-1]
