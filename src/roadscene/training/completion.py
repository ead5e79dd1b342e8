"""Training the completion network."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.classes import FREE, IGNORE, UNCLASSIFIED, VOXEL_CLASSES, VOXEL_COLORS
from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import CompletionScore
from roadscene.grid import LAYERS
from roadscene.models.card import SHIPPED, WEIGHTS, Card, read_card
from roadscene.models.layers import load_own_state
from roadscene.ssc.decoding import occupancy_thresholds
from roadscene.ssc.network import PillarNet
from roadscene.training.completion_samples import draw_sample
from roadscene.training.lesson import Validation
from roadscene.training.sample_store import prepare_store
from roadscene.training.settings import TrainSettings

_CROP = 96  # Pillars
_UNSEEN_WEIGHT = 0.04  # Counting unseen voxels as slightly free keeps the network from filling whatever is hidden
# How the planes of a pillar change places when x or y is mirrored.
_MIRRORED_PLANES = {0: [2, 3, 0, 1, 4, 5], 1: [1, 0, 3, 2, 4, 5]}


class CompletionLesson:
    loads_in_workers = False

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        self.card = Card(task="ssc", architecture="pillars", inputs=("lidar", "stereo"), classes=VOXEL_CLASSES)
        self.network: nn.Module = PillarNet()
        self.learning_rate = 5e-4 if settings.start_from else 3e-3
        if settings.start_from:
            folder = SHIPPED / "ssc" if settings.start_from == "fast" else Path(settings.start_from)
            if (earlier := read_card(folder, "ssc")).architecture != "pillars":
                raise RoadsceneError(f"{folder} holds a {earlier.architecture} model; name that with --architecture")
            self.card = earlier
            load_own_state(self.network, folder / WEIGHTS)
        samples, self._held = prepare_store(settings, settings.samples or 400, draw_sample, scratch)
        self._samples = [[torch.from_numpy(part).to(device) for part in sample] for sample in samples]
        counts = sum(np.bincount(truth.ravel(), minlength=256) for _, truth in samples[:: len(samples) // 200 + 1])
        classified = np.asarray(counts)[1 : len(VOXEL_CLASSES)]
        self._class_weights = torch.tensor((classified / max(classified.sum(), 1) + 1e-3) ** -0.42).float().to(device)
        self._mirrored_planes = {axis: torch.tensor(order, device=device) for axis, order in _MIRRORED_PLANES.items()}
        self._device = device

    def batch(self, random: Generator, size: int) -> Sequence[Tensor]:
        crops, truths = [], []
        for index in random.integers(len(self._samples), size=size):
            pillars, truth = self._samples[index]
            x, y = random.integers(len(pillars) - _CROP, size=2, endpoint=True)
            crops.append(pillars[x : x + _CROP, y : y + _CROP])
            truths.append(truth[2 * x : 2 * (x + _CROP), 2 * y : 2 * (y + _CROP)])
        pillars, truth = torch.stack(crops), torch.stack(truths)
        for axis, chosen in ((0, slice(None, size // 4)), (1, slice(None, None, 2))):
            planes = pillars[chosen].flip(1 + axis).unflatten(3, (-1, LAYERS))
            pillars[chosen] = planes[:, :, :, self._mirrored_planes[axis]].flatten(3)
            truth[chosen] = truth[chosen].flip(1 + axis)
        # Splicing the sides of two streets makes many scenes out of a few.
        cut, spliced = int(random.integers(_CROP // 4, 3 * _CROP // 4)), slice(size // 2, None)
        pillars[spliced, :, cut:] = pillars[spliced, :, cut:].roll(1, 0)
        truth[spliced, :, 2 * cut :] = truth[spliced, :, 2 * cut :].roll(1, 0)
        sloped = slice(1, None, 6)
        pillars[sloped], truth[sloped] = _on_a_hill(pillars[sloped], truth[sloped], random)
        return pillars, truth

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        pillars, truth = batch[0], _by_pillar(batch[1])
        logits, features, class_weights = network(pillars)
        logits = logits.unflatten(3, (4, LAYERS)).float()
        known, occupied = truth != IGNORE, (truth != IGNORE) & (truth != FREE)
        weights = torch.where(known, 1.0, _UNSEEN_WEIGHT)
        entropy = nn.functional.binary_cross_entropy_with_logits(logits, occupied.float(), weights, reduction="sum")

        sample, x, y, quarter, z = (occupied & (truth != UNCLASSIFIED)).nonzero(as_tuple=True)
        class_logits, labels = (
            _class_logits(features, class_weights)[sample, x, y, z],
            truth[sample, x, y, quarter, z].long() - 1,
        )
        class_entropy = nn.functional.cross_entropy(class_logits, labels, self._class_weights, reduction="sum")
        return entropy / (occupied.sum() + 1) + 0.7 * class_entropy / (self._class_weights[labels].sum() + 1)

    def validate(self) -> Validation | None:
        def predict(sample: Array) -> Tensor:
            pillars = torch.from_numpy(sample)[None].to(self._device)
            logits, features, class_weights = self.network(pillars)
            thresholds = torch.from_numpy(occupancy_thresholds(has_lidar=True)).to(self._device).repeat(4)
            occupied = (logits > thresholds) | (pillars[..., : 4 * LAYERS] > 0)
            classes: Tensor = _class_logits(features, class_weights).argmax(4) + 1
            by_pillar: Tensor = occupied.unflatten(3, (2, 2, LAYERS)) * classes[:, :, :, None, None]
            return by_pillar[0].transpose(1, 2).flatten(0, 1).flatten(1, 2)

        return validate_completion(self._held, predict)


def validate_completion(samples: list[list[Array]], predict: Callable[[Array], Tensor]) -> Validation | None:
    """The score is the mean of IoU, upper IoU and mIoU. The picture is the last sample, beside its truth."""
    if not samples:
        return None
    score = CompletionScore()
    for pillars, truth in samples:
        score.add(labels := predict(pillars).cpu().numpy().astype(np.uint8), truth)
    grids = [np.where(grid == IGNORE, FREE, grid)[::-1, ::-1, ::-1] for grid in (labels, truth)]
    picture = VOXEL_COLORS[
        np.hstack([np.take_along_axis(grid, (grid > 0).argmax(2)[..., None], 2)[..., 0] for grid in grids])
    ]
    scores = score.scores()
    return Validation(sum(scores[name] or 0.0 for name in ("iou", "upper_iou", "miou")) / 3, scores, picture)


def _on_a_hill(pillars: Tensor, truth: Tensor, random: Generator) -> tuple[Tensor, Tensor]:
    """Lift everything beyond some point by whole layers, as a road that climbs more steeply than most drives do."""
    foot, slope = random.uniform(-0.3, 0.7) * pillars.shape[1], random.uniform(0.02, 0.16)
    lifts = (2 * slope * (torch.arange(pillars.shape[1], device=pillars.device) - foot)).clamp(0, 16).long()
    sources = torch.arange(LAYERS, device=pillars.device) - lifts[:, None]

    def lifted(grid: Tensor, layers: Tensor, fill: int) -> Tensor:
        planes, index = grid.unflatten(3, (-1, LAYERS)), layers[None, :, None, None]
        return torch.gather(planes, 4, index.clamp(min=0).expand_as(planes)).masked_fill(index < 0, fill).flatten(3)

    return lifted(pillars, sources, 0), lifted(truth, sources.repeat_interleave(2, 0), IGNORE)


def _by_pillar(truth: Tensor) -> Tensor:
    """Reorder [batch, x, y, z] voxels as [batch, x / 2, y / 2, quarter, z]."""
    return torch.unflatten(truth.unflatten(2, (-1, 2)), 1, (-1, 2)).transpose(2, 3).flatten(3, 4)


def _class_logits(features: Tensor, class_weights: Tensor) -> Tensor:
    return torch.unflatten(features @ class_weights.flatten(0, 1).T, 3, (LAYERS, -1))
