"""Training the completion network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.classes import FREE, IGNORE, UNCLASSIFIED, VOXEL_CLASSES, VOXEL_COLORS
from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import CompletionScore
from roadscene.grid import LAYERS
from roadscene.models.card import SHIPPED, WEIGHTS, Card, read_card
from roadscene.models.layers import load_own_state
from roadscene.ssc.network import PillarNet
from roadscene.training.completion_samples import draw_sample
from roadscene.training.lesson import Validation
from roadscene.training.sample_store import prepare_store
from roadscene.training.settings import TrainSettings

_CROP = 96  # Pillars
_UNSEEN_WEIGHT = 0.03  # Counting unseen voxels as slightly free keeps the network from filling whatever is hidden
_OCCUPIED_WEIGHT = 1.5  # IoU is largest when voxels count as occupied from a probability of about 0.4
# How the planes of a pillar change places when x or y is mirrored.
_MIRRORED_PLANES = {0: [2, 3, 0, 1, 4, 5], 1: [1, 0, 3, 2, 4, 5]}


class CompletionLesson:
    loads_in_workers = False
    affinity = 0.0
    frustum = 0.0

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        self.card = Card(task="ssc", architecture="pillars", inputs=("lidar", "stereo"), classes=VOXEL_CLASSES)
        self.network: nn.Module = PillarNet()
        self.learning_rate = 5e-4 if settings.start_from else 3e-3
        if settings.start_from:
            folder = SHIPPED / "ssc" if settings.start_from == "fast" else Path(settings.start_from)
            if (earlier := read_card(folder, "ssc")).architecture != "pillars":
                raise RoadsceneError(f"{folder} holds a {earlier.architecture} model, which cannot be trained further")
            self.card = earlier
            load_own_state(self.network, folder / WEIGHTS)
        samples, self._held = prepare_store(settings, settings.samples or 400, draw_sample, scratch)
        self._samples = [[torch.from_numpy(part).to(device) for part in sample] for sample in samples]
        counts = sum(np.bincount(truth.ravel(), minlength=256) for _, truth in samples[:: len(samples) // 200 + 1])
        classified = np.asarray(counts)[1 : len(VOXEL_CLASSES)]
        self._class_weights = torch.tensor((classified / max(classified.sum(), 1) + 1e-3) ** -0.35).float().to(device)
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
        return pillars, truth

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        pillars, truth = batch[0], _by_pillar(batch[1])
        logits, features, class_weights = network(pillars)
        logits = logits.unflatten(3, (4, LAYERS)).float()
        known, occupied = truth != IGNORE, (truth != IGNORE) & (truth != FREE)
        weights = torch.where(known, 1 + (_OCCUPIED_WEIGHT - 1) * occupied, _UNSEEN_WEIGHT)
        entropy = nn.functional.binary_cross_entropy_with_logits(logits, occupied.float(), weights, reduction="sum")
        loss = entropy / (occupied.sum() + 1)

        log_probabilities = _class_logits(features, class_weights).log_softmax(4)
        labels = truth.transpose(3, 4).long()
        classified = (labels != FREE) & (labels < UNCLASSIFIED)
        labels = (labels - 1) * classified
        weights = self._class_weights[labels] * classified
        loss = loss - 0.7 * (log_probabilities.gather(4, labels) * weights).sum() / (weights.sum() + 1)
        if self.affinity:
            p = logits.sigmoid() * known
            both = (p * occupied).sum((0, 1, 2, 3))
            for layers in (slice(0, 5), slice(5, None)):
                b = both[layers].sum() + 1
                loss = loss - 0.5 * self.affinity * ((b / (p[..., layers].sum() + 1)).log() + (b / (occupied[..., layers].sum() + 1)).log())
            q = log_probabilities.exp()
            true = torch.zeros_like(q).scatter_add_(4, labels, classified.float())
            n, b, g = true.sum((0, 1, 2, 3)), (q * true).sum((0, 1, 2, 3)) + 1, (q * classified.sum(4, keepdim=True)).sum((0, 1, 2, 3)) + 1
            loss = loss - 0.25 * self.affinity * (((b / g).log() + (b / (n + 1)).log()) * (n > 20)).sum() / ((n > 20).sum() + 1)
        if self.frustum:
            q = log_probabilities.exp() * classified.sum(4, keepdim=True)
            true = torch.zeros_like(q).scatter_add_(4, labels, classified.float())
            cell = lambda v: v.sum(3).unflatten(2, (8, -1)).unflatten(1, (8, -1)).sum((2, 4))
            q, true = cell(q), cell(true)
            t = true / (true.sum(3, keepdim=True) + 1e-3)
            kl = (t * ((t + 1e-6).log() - (q / (q.sum(3, keepdim=True) + 1e-3) + 1e-6).log())).sum(3)
            loss = loss + 0.5 * self.frustum * kl.sum() / ((true.sum(3) > 0).sum() + 1)
        return loss

    def validate(self) -> Validation | None:
        if not self._held:
            return None
        score = CompletionScore()
        for sample, truth in self._held:
            pillars = torch.from_numpy(sample)[None].to(self._device)
            logits, features, class_weights = self.network(pillars)
            occupied = (logits > 0) | (pillars[..., : 4 * LAYERS] > 0)
            classes = _class_logits(features, class_weights).argmax(4) + 1
            by_pillar = (occupied.unflatten(3, (2, 2, LAYERS)) * classes[:, :, :, None, None])[0]
            labels = by_pillar.transpose(1, 2).reshape(truth.shape).cpu().numpy().astype(np.uint8)
            score.add(labels, truth)
        from_above = [np.where(grid < UNCLASSIFIED, grid, FREE) for grid in (labels, truth)]
        tops = [np.take_along_axis(grid, (LAYERS - 1 - (grid[..., ::-1] > 0).argmax(2))[..., None], 2) for grid in from_above]
        scores = score.scores()
        picture = VOXEL_COLORS[np.hstack([top[::-1, ::-1, 0] for top in tops])]
        return Validation(sum(scores[name] or 0.0 for name in ("iou", "upper_iou", "miou")) / 3, scores, picture)


def _by_pillar(truth: Tensor) -> Tensor:
    """Reorder [batch, x, y, z] voxels as [batch, x / 2, y / 2, quarter, z]."""
    return truth.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3, 4)


def _class_logits(features: Tensor, class_weights: Tensor) -> Tensor:
    return (features @ class_weights.flatten(0, 1).T).unflatten(3, (LAYERS, -1))
