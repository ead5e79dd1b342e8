"""Fine-tuning segmentation through ever heavier rain and fog (de Charette 2022, section 4.1.2)."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.errors import RoadsceneError
from roadscene.training.image_augmentation import add_weather, other_camera
from roadscene.training.losses import divergence, segmentation_losses
from roadscene.training.segmentation import SegmentationLesson, normalised
from roadscene.training.settings import TrainSettings

_IN_WEATHER = 0.65
_RISING_SHARE = 0.25
_HOLDING = 2.0


class CurriculumLesson(SegmentationLesson):
    """Beside the labels, the model learns what it made of the clear view before. That keeps its skill in clear air."""

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        if settings.minutes:
            raise RoadsceneError("--curriculum goes by the steps, so give --steps and not --minutes")
        if not settings.start_from:
            raise RoadsceneError("--curriculum fine-tunes a model; name one with --start-from, such as fast")
        super().__init__(settings, scratch, device)
        if self.card.inputs != ("rgb",):
            raise RoadsceneError(f"{settings.start_from} takes depth, and --curriculum is for models of images alone")
        self.learning_rate /= 3
        self._original = deepcopy(self.network).to(device).eval()

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        samples = []
        for _ in range(size):
            clear, maps = self._crops.draw(random, pastes=True)
            seen = other_camera(clear, random) if random.random() < 0.4 else clear
            if random.random() < _IN_WEATHER:
                severity = min(share / _RISING_SHARE, 1) * random.power(4)
                seen = add_weather(seen, maps[..., -1], random, severity)
            samples.append((seen, maps[::2, ::2, 0], clear))
        return [torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True)]

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        seen, labels, clear = batch
        with torch.no_grad():
            earlier = self._original(normalised(clear, self.card))
        # The batch statistics stay those of clear air.
        logits = network.eval()(normalised(seen, self.card))
        entropy, missed = segmentation_losses(logits, labels, self._class_weights)
        return 0.3 * entropy.sum() + 0.7 * missed + _HOLDING * divergence(earlier, logits)
