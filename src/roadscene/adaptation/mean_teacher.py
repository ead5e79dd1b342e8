"""Self-training without a better model: the labels come from a running mean of the student, and improve with it."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.adaptation.self_training import TRUE_LABEL, SelfTrainingLesson, Student
from roadscene.classes import IGNORE
from roadscene.models.card import Card
from roadscene.training.image_augmentation import other_camera
from roadscene.training.segmentation import normalised
from roadscene.training.segmentation_crops import Crops

_RENEWALS = 5.0  # How often the mean is replaced over the schedule, however long that is. Each time, errors compound.
_LAYOUT_WEIGHT, _ALIGNMENT, _SHARES_PACE, _RARE = 0.7, 0.6, 0.02, 1e-3


class MeanTeacher(nn.Module):
    """Its classes lean to where they usually are, and to their first shares, lest the large ones swallow the small."""

    layout: Tensor
    shares: Tensor

    def __init__(self, segmenter: nn.Module, layout: Tensor) -> None:
        super().__init__()
        self.segmenter = deepcopy(segmenter)
        self.register_buffer("layout", layout.contiguous())
        self.register_buffer("shares", layout.mean(0))

    @torch.no_grad()
    def forward(self, images: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Take the samples' labels, confidence and places, and return better labels and their confidence."""
        first_labels, first_confidence, places = maps.unbind(3)
        logits = self.segmenter.eval()(images).float()
        logits = nn.functional.interpolate(logits, places.shape[1:], mode="bilinear").permute(0, 2, 3, 1)
        first_shares, known = self.layout.mean(0) + _RARE, first_labels != IGNORE
        logits += (_LAYOUT_WEIGHT * ((self.layout + _RARE) / first_shares).log())[places.int()]
        if known.any():
            self.shares.lerp_(logits[known].softmax(1).mean(0), _SHARES_PACE)
        confidence, labels = (logits + _ALIGNMENT * (first_shares / (self.shares + _RARE)).log()).softmax(3).max(3)
        stands = (first_confidence == TRUE_LABEL) | ~known
        return torch.where(stands, first_labels, labels), torch.where(stands, 1, confidence)

    @torch.no_grad()
    def follow(self, student: nn.Module, weight: float) -> None:
        for own, students in zip(self.segmenter.state_dict().values(), student.state_dict().values(), strict=True):
            if own.is_floating_point():
                own.lerp_(students, weight)


class MeanTeacherLesson(SelfTrainingLesson):
    expansion = 0.3  # Its labels of small things are seldom sure, and must count all the same

    def __init__(self, card: Card, student: Student, crops: Crops, device: torch.device, layout: Tensor) -> None:
        super().__init__(card, student, crops, device)
        self._teacher = MeanTeacher(student.segmenter, layout)
        self.network = nn.ModuleList([student, self._teacher])
        self.learning_rate *= 0.8

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        """Half of the student's images get some classes of the one before pasted in (ClassMix)."""
        clear, maps = map(np.stack, zip(*(self._crops.draw_typical(random) for _ in range(size)), strict=True))
        donors = np.roll(maps[..., 0], 1, 0)
        pasted = np.stack([(random.random(256) < 0.5 * (number % 2))[donors[number]] for number in range(size)])
        mixed = np.where(pasted[..., None], np.roll(clear, 1, 0), clear)
        images = np.stack([other_camera(image, random) if random.random() < 0.7 else image for image in mixed])
        halved = (np.ascontiguousarray(part[:, ::2, ::2]) for part in (maps, pasted))
        return *map(torch.from_numpy, (images, clear, *halved)), *self._paired(random)

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        images, clear, maps, pasted, *paired = batch
        taught = self._teacher(normalised(clear, self.card), maps)
        labels, confidence = (torch.where(pasted, part.roll(1, 0), part) for part in taught)
        return self._loss(images, labels, confidence, paired)

    def stepped(self, share: float) -> None:
        self._teacher.follow(self._student.segmenter, min(_RENEWALS * share, 1))

    @property
    def result(self) -> nn.Module:
        return self._teacher.segmenter
