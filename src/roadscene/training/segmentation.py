"""Training a segmentation network on images, depth or both."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.classes import IGNORE, IMAGE_COLORS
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
from roadscene.training.lesson import Lesson, Validation
from roadscene.training.losses import segmentation_losses
from roadscene.training.segmentation_crops import Crops
from roadscene.training.segmentation_samples import FOR_WEATHER, LABELS, class_names, prepare_samples
from roadscene.training.settings import TrainSettings
from roadscene.training.sources import VALIDATION, open_sources
from roadscene.training.teacher import Teacher

DEPTHS = ("true", "thesis", "fast")
_MOST_VALIDATED = 200
_IN_WEATHER = 0.1


class SegmentationLesson(Lesson):
    loads_in_workers = True

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        sources = open_sources(settings)
        self.card, self.network = _starting_point(settings, class_names(sources))
        self.learning_rate = (1e-3 if self.card.architecture == "dinov2" else 2e-3) / (4 if settings.start_from else 1)
        self._depths = (
            () if "depth" not in self.card.inputs else DEPTHS if settings.depth == "either" else (settings.depth,)
        )
        teacher = Teacher(settings.teacher, device) if settings.teacher else None
        depths = (*self._depths, FOR_WEATHER) if "rgb" in self.card.inputs else self._depths
        samples = prepare_samples(sources, self.card.classes, depths, teacher, scratch)
        groups = [[sample for sample in samples if sample.group == group] for group in range(len(settings.inputs))]
        for path, group in zip(settings.inputs, groups, strict=True):
            if not any(sample.areas[:IGNORE].any() for sample in group):
                raise RoadsceneError(f"{path} has no labelled image; add masks, or label it with --teacher accurate")
        self.held_out = [sample for sample in samples if sample.group == VALIDATION]
        self.depths_in_use: tuple[str, ...] = self._depths
        self._crops = Crops(groups, settings.shares([len(group) for group in groups]), self.card)
        self._class_weights = torch.from_numpy(self._crops.class_weights).to(device)

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        images, masks = [], []
        for _ in range(size):
            colour, maps = self._crops.draw(random, pastes=not self._depths)
            planes = []
            if "rgb" in self.card.inputs:
                if random.random() < _IN_WEATHER:
                    colour = add_weather(colour, maps[..., -1], random, random.random())
                planes.append(other_camera(colour, random))
            if self._depths:
                planes.append(maps[..., [1 + self._depth_plane(int(random.integers(len(DEPTHS))))]])
            images.append(planes[0] if len(planes) == 1 else np.dstack(planes))
            masks.append(maps[::2, ::2, 0])
        return torch.from_numpy(np.stack(images)), torch.from_numpy(np.stack(masks))

    def _depth_plane(self, turn: int) -> int:
        return self._depths.index(self.depths_in_use[turn % len(self.depths_in_use)])

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        """Cross entropy, and a soft IoU per class, which is what the model is scored by."""
        entropy, missed = segmentation_losses(network(normalised(batch[0], self.card)), batch[1], self._class_weights)
        return entropy.sum() + 0.7 * missed

    def validate(self, most: int | None = _MOST_VALIDATED) -> Validation | None:
        if not self.held_out:
            return None
        score = SegmentationScore(self.card.classes)
        for number, sample in enumerate(self.held_out[:: len(self.held_out) // most + 1 if most else 1]):
            planes = sample.planes()
            labels = predict(self.network, self.card, planes, self._depth_plane(number) if self._depths else 0)
            score.add(labels, planes[..., LABELS])
        picture = np.vstack([planes[..., :LABELS], IMAGE_COLORS[labels], IMAGE_COLORS[planes[..., LABELS]]])
        scores = score.scores()
        return Validation(scores["miou"] or 0.0, scores, picture)


def normalised(images: Tensor, card: Card) -> Tensor:
    """Turn [batch, height, width, channels] `uint8` into the network's input."""
    factors, offsets = (torch.from_numpy(part).to(images.device) for part in inputs.scaling(card))
    return (images * factors + offsets).permute(0, 3, 1, 2)


def predict(network: nn.Module, card: Card, planes: Array, depth_plane: int = 0) -> Array:
    """Return the labels for a sample's planes."""
    logits = logits_of(network, card, planes, depth_plane)
    return decode(logits.contiguous().cpu().numpy(), *planes.shape[1::-1]).labels


@torch.no_grad()
def logits_of(network: nn.Module, card: Card, planes: Array, depth_plane: int = 0) -> Tensor:
    height, width = planes.shape[:2]
    size = inputs.working_size(card, width, height)
    used = [resize(np.ascontiguousarray(planes[..., :LABELS]), size)] if "rgb" in card.inputs else []
    if "depth" in card.inputs:
        depth = np.ascontiguousarray(planes[..., LABELS + 1 + depth_plane])
        used.append(cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST))
    images = torch.from_numpy(np.dstack(used))[None].to(next(network.parameters()).device)
    logits: Tensor = network.eval()(normalised(images, card))[0]
    return logits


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
