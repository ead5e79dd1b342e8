"""Training the completion network."""

from collections import defaultdict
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
from roadscene.models.card import SHIPPED, WEIGHTS, Card, read_card, task_folder
from roadscene.models.layers import load_own_state
from roadscene.ssc.decoding import occupancy_thresholds
from roadscene.ssc.network import PillarNet, by_pillar, by_voxel
from roadscene.training.completion_augmentation import mirrored, paste, small_things, window
from roadscene.training.completion_samples import draw_sample
from roadscene.training.lesson import Lesson, Validation
from roadscene.training.losses import missed_overlap
from roadscene.training.sample_store import prepare_store
from roadscene.training.settings import TrainSettings

_CROP = 72  # Pillars
_UNSEEN_WEIGHT = 0.04  # Counting unseen voxels as slightly free keeps the network from filling whatever is hidden
_MOST_PASTED = 8
_EXAMPLES = 24


class CompletionLesson(Lesson):
    loads_in_workers = False

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        self.card, network = starting_network(settings.start_from)
        self.network: nn.Module = network
        self.learning_rate, self._device = 5e-4 if settings.start_from else 3e-3, device
        samples, self._held = prepare_store(settings, settings.samples or 400, draw_sample, scratch)
        if settings.start_from and not any(((truth > FREE) & (truth < UNCLASSIFIED)).any() for _, truth in samples):
            self._keep_own_classes(samples)
        self._samples = [[torch.from_numpy(part).to(device) for part in sample] for sample in samples]
        counts = sum(np.bincount(truth.ravel(), minlength=256) for _, truth in samples[:: len(samples) // 200 + 1])
        classified = np.asarray(counts)[1 : len(VOXEL_CLASSES)]
        self._class_weights = torch.tensor((classified / max(classified.sum(), 1) + 1e-3) ** -0.35).float().to(device)
        things, random = defaultdict(list), np.random.default_rng(settings.seed)
        for index, (pillars, truth) in enumerate(samples):
            for label, x, y in small_things(pillars, truth, random):
                things[label].append((index, x, y))
        self._things = list(things.values())

    @torch.no_grad()
    def _keep_own_classes(self, samples: list[list[Array]]) -> None:
        """With no class in the truth, the classes would drift as the geometry is learned. They are held as they are."""
        self.network.to(self._device).eval()
        for pillars, truth in samples:
            _, features, weights = self.network(torch.from_numpy(pillars)[None].to(self._device))
            classes = (_class_logits(features, weights)[0].argmax(3) + 1).byte().cpu().numpy()
            np.copyto(truth, classes.repeat(2, 0).repeat(2, 1), where=truth == UNCLASSIFIED)

    def examples(self) -> list[Array]:
        return [pillars.cpu().numpy() for pillars, _ in self._samples[:: len(self._samples) // _EXAMPLES + 1]]

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        pillars, truth = (torch.stack(parts) for parts in zip(*(self._crop(random) for _ in range(size)), strict=True))
        # Splicing the sides of two streets makes many scenes out of a few.
        cut, spliced = int(random.integers(_CROP // 4, 3 * _CROP // 4)), slice(size // 2, None)
        pillars[spliced, :, cut:] = pillars[spliced, :, cut:].roll(1, 0)
        truth[spliced, :, 2 * cut :] = truth[spliced, :, 2 * cut :].roll(1, 0)
        return pillars, truth

    def _crop(self, random: Generator) -> tuple[Tensor, Tensor]:
        pillars, truth = self._samples[random.integers(len(self._samples))]
        x, y = np.clip(random.integers(-_CROP // 8, len(pillars) - _CROP + _CROP // 8, 2), 0, len(pillars) - _CROP)
        pillars, truth = (part.clone() for part in window(pillars, truth, x, y, _CROP))
        for _ in range(random.integers(_MOST_PASTED + 1) if self._things else 0):
            kind = self._things[random.integers(len(self._things))]
            donor, x, y = kind[random.integers(len(kind))]
            paste(pillars, truth, self._samples[donor], x, y, random)
        for axis, chance in ((0, 0.2), (1, 0.5)):
            if random.random() < chance:
                pillars, truth = mirrored(pillars, truth, axis)
        return pillars, truth

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        pillars, truth = batch[0], by_pillar(batch[1])
        logits, features, class_weights = network(pillars)
        known = truth != IGNORE
        occupied, weights = known & (truth != FREE), torch.where(known, 1.0, _UNSEEN_WEIGHT)
        entropy = nn.functional.binary_cross_entropy_with_logits(
            logits.unflatten(3, (4, LAYERS)).float(), occupied.float(), weights, reduction="sum"
        )
        return entropy / (occupied.sum() + 1) + self._class_loss(features.flatten(0, 2), class_weights, truth)

    def _class_loss(self, features: Tensor, class_weights: Tensor, truth: Tensor) -> Tensor:
        """Cross entropy and a soft IoU per class. Logits are computed only where the truth has a class."""
        labels = truth.flatten(0, 2).permute(2, 0, 1)
        classified = (labels != FREE) & (labels < UNCLASSIFIED)
        z, pillar = classified.any(2).nonzero(as_tuple=True)
        layers = features.index_select(0, pillar).split(z.bincount(minlength=LAYERS).tolist())
        logits = torch.cat([layer @ weights.T for layer, weights in zip(layers, class_weights, strict=True)]).float()
        counts = torch.zeros_like(logits).scatter_add_(
            1, (labels[z, pillar].long() - 1).clamp(0, logits.shape[1] - 1), classified[z, pillar].float()
        )
        log_probabilities, true_area = logits.log_softmax(1), counts.sum(0)
        entropy = -((log_probabilities * counts).sum(0) * self._class_weights).sum()
        probabilities = log_probabilities.exp()
        both, guessed = (probabilities * counts).sum(0), (probabilities * counts.sum(1, keepdim=True)).sum(0)
        return 0.7 * entropy / ((true_area * self._class_weights).sum() + 1) + 0.5 * missed_overlap(
            both, true_area, guessed
        )

    def validate(self) -> Validation | None:
        def predict(sample: Array) -> Tensor:
            pillars = torch.from_numpy(sample)[None].to(self._device)
            logits, features, class_weights = self.network(pillars)
            thresholds = torch.from_numpy(occupancy_thresholds(has_lidar=True)).to(self._device).repeat(4)
            occupied = (logits > thresholds) | (pillars[..., : 4 * LAYERS] > 0)
            classes: Tensor = _class_logits(features, class_weights).argmax(4) + 1
            return by_voxel(occupied[0] * classes[0].repeat(1, 1, 4))

        return validate_completion(self._held, predict)


def starting_network(name: str | None) -> tuple[Card, PillarNet]:
    """Return the model in a folder, the shipped one for `fast`, or a new one."""
    if not name:
        return Card(task="ssc", architecture="pillars", inputs=("lidar", "stereo"), classes=VOXEL_CLASSES), PillarNet()
    folder = SHIPPED / "ssc" if name == "fast" else task_folder(Path(name), "ssc")
    if (card := read_card(folder, "ssc")).architecture != "pillars":
        raise RoadsceneError(f"{folder} holds a {card.architecture} model; name that with --architecture")
    load_own_state(network := PillarNet(), folder / WEIGHTS)
    return card, network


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


def _class_logits(features: Tensor, class_weights: Tensor) -> Tensor:
    return torch.unflatten(features @ class_weights.flatten(0, 1).T, 3, (LAYERS, -1))
