"""Training a segmentation network on images, depth or both."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.classes import IGNORE, IMAGE_CLASSES, IMAGE_COLORS
from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import SegmentationScore
from roadscene.images import resize
from roadscene.models.card import Card, read_card
from roadscene.segmentation import inputs
from roadscene.segmentation.decoding import decode
from roadscene.segmentation.mobilenet import MobileNetDeepLab
from roadscene.segmentation.segmenter import model_folder
from roadscene.segmentation.torch_models import build_network
from roadscene.training.image_augmentation import add_weather, other_camera
from roadscene.training.lesson import Validation
from roadscene.training.losses import missed_overlap
from roadscene.training.segmentation_samples import LABELS, Sample, class_names, crop, prepare_samples
from roadscene.training.settings import TrainSettings
from roadscene.training.sources import VALIDATION, open_sources
from roadscene.training.teacher import Teacher

DEPTHS = ("true", "thesis", "fast")
_CROPS = {"mobilenet": (512, 256), "dinov2": (560, 336)}
_PASTED = [
    IMAGE_CLASSES.index(name)
    for name in ("traffic light", "traffic sign", "person", "rider", "truck", "bus", "train", "motorcycle", "bicycle")
]
_MOST_VALIDATED = 200


class SegmentationLesson:
    loads_in_workers = True

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        sources = open_sources(settings)
        self.card, self.network = _starting_point(settings, class_names(sources))
        self.learning_rate = (1e-3 if self.card.architecture == "dinov2" else 2e-3) / (4 if settings.start_from else 1)
        self._device, self._crop_size = device, _CROPS[self.card.architecture]
        self._depths = (
            () if "depth" not in self.card.inputs else DEPTHS if settings.depth == "either" else (settings.depth,)
        )
        teacher = Teacher(settings.teacher, device) if settings.teacher else None
        samples = prepare_samples(sources, self.card.classes, self._depths, teacher, scratch)
        self._groups = [
            [sample for sample in samples if sample.group == group] for group in range(len(settings.inputs))
        ]
        for path, group in zip(settings.inputs, self._groups, strict=True):
            if not any(sample.areas[:IGNORE].any() for sample in group):
                raise RoadsceneError(f"{path} has no labelled image; add masks, or label it with --teacher accurate")
        self.held_out = [sample for sample in samples if sample.group == VALIDATION]
        self.depths_in_use: tuple[str, ...] = self._depths
        self._shares = settings.shares([len(group) for group in self._groups])
        self._areas = [np.array([sample.areas[: len(self.card.classes)] for sample in group]) for group in self._groups]
        frequency = sum(
            share * areas.sum(0) / areas.sum() for share, areas in zip(self._shares, self._areas, strict=True)
        )
        self._class_weights = torch.tensor((frequency + 0.005) ** -0.2, dtype=torch.float32, device=device)
        self._factors, self._offsets = (
            torch.from_numpy(part).to(device)[:, None, None] for part in inputs.scaling(self.card)
        )

    def _draw(self, random: Generator, among: Sequence[int] | None) -> tuple[Array, Array]:
        """Crop a random image, or one around one of these classes, so that rare ones are seen often enough."""
        group = random.choice(len(self._groups), p=self._shares)
        areas, label = np.sqrt(self._areas[group]), None
        chances = np.ones(len(areas))
        if among is not None and (abundance := np.minimum(areas[:, among].sum(0), 100)).any():
            label = int(random.choice(among, p=abundance / abundance.sum()))
            chances = areas[:, label]
        sample = self._groups[group][random.choice(len(areas), p=chances / chances.sum())]
        return crop(sample, self._crop_size, self.card.pixels, label, random)

    def batch(self, random: Generator, size: int) -> Sequence[Tensor]:
        images, masks = [], []
        for _ in range(size):
            colour, maps = self._draw(random, range(len(self.card.classes)) if random.random() < 0.5 else None)
            if not self._depths and random.random() < 0.3:
                donor, donor_maps = self._draw(random, _PASTED)
                pasted = np.isin(donor_maps[..., 0], _PASTED)
                colour[pasted], maps[pasted] = donor[pasted], donor_maps[pasted]
            planes = []
            if "rgb" in self.card.inputs:
                planes.append(
                    other_camera(add_weather(colour, maps[..., 0], random) if random.random() < 0.1 else colour, random)
                )
            if self._depths:
                planes.append(maps[..., [1 + self._depth_plane(int(random.integers(len(DEPTHS))))]])
            images.append(planes[0] if len(planes) == 1 else np.dstack(planes))
            masks.append(maps[::2, ::2, 0])
        return torch.from_numpy(np.stack(images)), torch.from_numpy(np.stack(masks))

    def _depth_plane(self, turn: int) -> int:
        return self._depths.index(self.depths_in_use[turn % len(self.depths_in_use)])

    def _logits(self, network: nn.Module, images: Tensor) -> Tensor:
        logits: Tensor = network(images.permute(0, 3, 1, 2) * self._factors + self._offsets)
        return logits.float().contiguous()

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        """Cross entropy, and a soft IoU per class, which is what the model is scored by."""
        images, labels = batch
        log_probabilities = nn.functional.interpolate(
            self._logits(network, images), labels.shape[1:], mode="bilinear"
        ).log_softmax(1)
        truth = labels[:, None] == torch.arange(len(self.card.classes), device=labels.device)[:, None, None]
        true_area, probabilities = truth.sum((0, 2, 3)), log_probabilities.exp() * (labels != IGNORE)[:, None]
        entropy = -((log_probabilities * truth).sum((0, 2, 3)) * self._class_weights).sum() / (
            (true_area * self._class_weights).sum() + 1
        )
        both = (probabilities * truth).sum((0, 2, 3))
        return entropy + 0.7 * missed_overlap(both, true_area, probabilities.sum((0, 2, 3)))

    def validate(self, most: int | None = _MOST_VALIDATED) -> Validation | None:
        if not self.held_out:
            return None
        score = SegmentationScore(self.card.classes)
        for number, sample in enumerate(self.held_out[:: len(self.held_out) // most + 1 if most else 1]):
            planes, labels = sample.planes(), self._predict(sample, number)
            score.add(labels, planes[..., LABELS])
        picture = np.vstack([planes[..., :LABELS], IMAGE_COLORS[labels], IMAGE_COLORS[planes[..., LABELS]]])
        scores = score.scores()
        return Validation(scores["miou"] or 0.0, scores, picture)

    def _predict(self, sample: Sample, number: int) -> Array:
        planes = sample.planes()
        height, width = planes.shape[:2]
        size = inputs.working_size(self.card, width, height)
        used = [resize(np.ascontiguousarray(planes[..., :LABELS]), size)] if "rgb" in self.card.inputs else []
        if self._depths:
            used.append(
                cv2.resize(
                    np.ascontiguousarray(planes[..., LABELS + 1 + self._depth_plane(number)]),
                    size,
                    interpolation=cv2.INTER_NEAREST,
                )
            )
        logits = self._logits(self.network, torch.from_numpy(np.dstack(used))[None].to(self._device))
        return decode(logits[0].cpu().numpy(), width, height).labels


def _starting_point(settings: TrainSettings, classes: tuple[str, ...]) -> tuple[Card, nn.Module]:
    if settings.start_from:
        folder = model_folder(settings.start_from)
        earlier = read_card(folder, "segmentation")
        card = earlier.model_copy(update={"classes": tuple(dict.fromkeys(earlier.classes + classes))})
        network, trained = build_network(card), build_network(earlier, folder).state_dict()
        # Only the last layer differs: it gains a row for each new class.
        for name, value in network.state_dict().items():
            (value[: len(trained[name])] if value.ndim else value).copy_(trained[name])
        return card, network
    if settings.preset == "accurate":
        if settings.channels != "rgb":
            raise RoadsceneError("the accurate preset takes only --channels rgb")
        card = Card(task="segmentation", architecture="dinov2", classes=classes, pixels=600_000, stride=14)
        return card, build_network(card)
    channels = {"rgb": ("rgb",), "depth": ("depth",), "rgbd": ("rgb", "depth")}[settings.channels]
    card = Card.model_validate(
        {"task": "segmentation", "architecture": "mobilenet", "classes": classes, "inputs": channels}
    )
    network = MobileNetDeepLab(inputs.channel_count(card), len(classes))
    network.load_pretrained()
    return card, network
