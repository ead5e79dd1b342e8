"""Training LMSCNet as published: every scale against majority-vote targets, with a class-balanced loss."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.classes import FREE, IGNORE, UNCLASSIFIED, VOXEL_CLASSES
from roadscene.grid import LAYERS
from roadscene.models.card import WEIGHTS, Card
from roadscene.models.layers import load_own_state
from roadscene.ssc.lmscnet import SCALES, LmscNet, load_checkpoint
from roadscene.training.completion import validate_completion
from roadscene.training.completion_samples import draw_lidar_sample
from roadscene.training.lesson import Lesson, Validation
from roadscene.training.sample_store import prepare_store
from roadscene.training.settings import TrainSettings

_CROP = 128


def majority_vote(truth: Tensor, scale: int) -> Tensor:
    """Pool [batch, z, x, y] labels. A block takes its commonest class if it has any; else it is free if mostly free."""
    if scale == 1:
        return truth
    blocks = truth.unfold(1, scale, scale).unfold(2, scale, scale).unfold(3, scale, scale).flatten(4)
    counts = torch.stack([(blocks == label).sum(4) for label in range(len(VOXEL_CLASSES))], 4)
    votes, winners = counts[..., 1:].max(4)
    return torch.where(votes > 0, winners + 1, torch.where(2 * counts[..., FREE] > scale**3, FREE, IGNORE))


class LmscNetLesson(Lesson):
    loads_in_workers = False
    learning_rate = 1e-3

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        self.card = Card(task="ssc", architecture="lmscnet", inputs=("lidar",), classes=VOXEL_CLASSES)
        earlier = Path(settings.start_from) if settings.start_from else None
        self.network: nn.Module = load_checkpoint(earlier) if earlier and earlier.is_file() else LmscNet()
        if earlier and not earlier.is_file():
            load_own_state(self.network, earlier / WEIGHTS)
        self._samples, self._held = prepare_store(settings, settings.samples or 400, draw_lidar_sample, scratch)
        counts = np.sum([np.bincount(truth.ravel(), minlength=256) for _, truth in self._samples], axis=0)
        self._class_weights = torch.tensor(1 / np.log(counts[: len(VOXEL_CLASSES)] + 100)).float().to(device)
        self._device = device

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        crops = []
        for pillars, truth in (self._samples[index] for index in random.integers(len(self._samples), size=size)):
            x, y = random.integers(len(truth) - _CROP, size=2, endpoint=True)
            flip_x, flip_y = random.choice([1, -1], 2)
            grids = _occupancy(pillars), np.where(truth == UNCLASSIFIED, IGNORE, truth)
            crops.append([np.moveaxis(grid[x : x + _CROP, y : y + _CROP][::flip_x, ::flip_y], 2, 0) for grid in grids])
        return [torch.from_numpy(np.stack(parts)) for parts in zip(*crops, strict=True)]

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        losses = []
        for scale, logits in zip(SCALES, network(batch[0].float(), SCALES), strict=True):
            target = majority_vote(batch[1], scale).long()
            total = nn.functional.cross_entropy(
                logits, target, self._class_weights, ignore_index=IGNORE, reduction="sum"
            )
            losses.append(total / (self._class_weights[target[target != IGNORE]].sum() + 1e-3))
        return torch.stack(losses).mean()

    def validate(self) -> Validation | None:
        def predict(pillars: Array) -> Tensor:
            logits: Tensor = self.network(
                torch.from_numpy(_occupancy(pillars)).permute(2, 0, 1)[None].float().to(self._device)
            )[0]
            return logits[0].argmax(0).permute(1, 2, 0)

        return validate_completion(self._held, predict)


def _occupancy(pillars: Array) -> Array:
    """Return the [x, y, z] voxels that the lidar hit."""
    quarters = pillars[..., : 4 * LAYERS].reshape(*pillars.shape[:2], 2, 2, LAYERS)
    hit: Array = quarters.transpose(0, 2, 1, 3, 4).reshape(2 * len(pillars), -1, LAYERS) > 0
    return hit
