"""Self-training with weighted pseudo-labels, whose threshold is learned (Pizzati and colleagues, 2020)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.adaptation.cross_modal import CrossModal
from roadscene.classes import IGNORE
from roadscene.models.card import Card
from roadscene.segmentation.mobilenet import MobileNetDeepLab
from roadscene.training.image_augmentation import other_camera
from roadscene.training.lesson import Lesson
from roadscene.training.losses import segmentation_losses
from roadscene.training.segmentation import normalised
from roadscene.training.segmentation_crops import Crops

TRUE_LABEL = 255
"""The confidence of a label that a person gave."""
_THRESHOLD_PACE = 8.0  # Adam moves every parameter alike, and this one must cross its range in a few hundred steps
_FIRST_THRESHOLD, _EXPANSION = 0.8, 0.1
_FEWEST_SPOTS, _LEFT_OUT = 30, -50.0
_CROSS_MODAL_WEIGHT = 0.5


class Student(nn.Module):
    """Everything that learns, so that a checkpoint holds it all."""

    def __init__(self, segmenter: nn.Module, cross_modal: CrossModal | None) -> None:
        super().__init__()
        self.segmenter, self.cross_modal = segmenter, cross_modal
        self.raw_threshold = nn.Parameter(torch.tensor(_FIRST_THRESHOLD).logit() / _THRESHOLD_PACE)

    @property
    def threshold(self) -> Tensor:
        return (_THRESHOLD_PACE * self.raw_threshold).sigmoid()


@contextmanager
def first_stages_held(network: nn.Module) -> Iterator[None]:
    """They see the most pixels, so learning them takes a third of the time. Their batch statistics still adapt."""
    held = nn.ModuleList([network.stem, *network.stages[:2]] if isinstance(network, MobileNetDeepLab) else [])
    held.requires_grad_(False)
    yield
    held.requires_grad_(True)


class SelfTrainingLesson(Lesson):
    loads_in_workers = False

    def __init__(self, card: Card, student: Student, crops: Crops, device: torch.device) -> None:
        """The samples' planes after RGB are the label and its confidence."""
        self.card, self._student, self._crops = card, student, crops
        self.network: nn.Module = student
        self.learning_rate = 3e-4 if card.architecture == "dinov2" else 7e-4
        self._class_weights = torch.from_numpy(crops.class_weights).to(device)
        self._unseen = torch.from_numpy(crops.spots < _FEWEST_SPOTS).to(device)

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        crops = [self._crops.draw(random, pastes=True) for _ in range(size)]
        # The student must reach its teacher's answer from a harder view, or it would learn nothing new.
        images = [other_camera(colour, random) if random.random() < 0.5 else colour for colour, _ in crops]
        maps = torch.from_numpy(np.stack([planes[::2, ::2] for _, planes in crops]))
        paired = self._student.cross_modal.draw(random) if self._student.cross_modal else []
        return torch.from_numpy(np.stack(images)), maps[..., 0], maps[..., 1], *paired

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        images, labels, confidence, *paired = batch
        student, threshold, unseen = self._student, self._student.threshold, self._unseen
        weights = ((confidence / 255 - threshold) / (1 - threshold)).clamp(min=0) * ~unseen[labels.int()]
        # A class that the recording lacks would only ever be learned against, and be forgotten.
        logits = student.segmenter(normalised(images, self.card))
        logits = logits.masked_fill(unseen[: logits.shape[1], None, None], _LEFT_OUT)
        entropy, missed = segmentation_losses(logits, labels.masked_fill(weights == 0, IGNORE), self._class_weights)
        # The first term gains by raising the threshold, the last by lowering it: it falls as the student agrees.
        loss: Tensor = (entropy * weights).sum() + 0.7 * missed + _EXPANSION * (1 - threshold).log() ** 2
        if student.cross_modal and paired:
            loss = loss + _CROSS_MODAL_WEIGHT * student.cross_modal(student.segmenter, self.card, paired)
        return loss

    def validate(self) -> None:
        """There is no truth to choose a checkpoint by, so the last one stands."""
