"""Training the depth network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from roadscene.colors import color_disparity
from roadscene.depth.network import SpadedNet
from roadscene.depth.refinement import ESTIMATE
from roadscene.models.card import SHIPPED, WEIGHTS, Card, read_card, task_folder
from roadscene.models.layers import load_own_state
from roadscene.training.depth_samples import COLUMNS, ROWS, draw_sample
from roadscene.training.lesson import Lesson, Validation
from roadscene.training.sample_store import prepare_store
from roadscene.training.settings import TrainSettings

_CROP_ROWS, _CROP_COLUMNS = 224, 384


class DepthLesson(Lesson):
    loads_in_workers = False

    def __init__(self, settings: TrainSettings, scratch: Path, device: torch.device) -> None:
        self.card = Card(task="depth", architecture="spaded", inputs=("rgb", "stereo", "lidar"))
        self.network: nn.Module = SpadedNet()
        self.learning_rate = 4e-4 if settings.start_from else 2e-3
        if settings.start_from:
            folder = (
                SHIPPED / "depth"
                if settings.start_from == "accurate"
                else task_folder(Path(settings.start_from), "depth")
            )
            self.card = read_card(folder, "depth")
            load_own_state(self.network, folder / WEIGHTS)
        samples, self._held = prepare_store(settings, settings.samples or 300, draw_sample, scratch)
        self._samples = [[torch.from_numpy(part).to(device) for part in sample] for sample in samples]
        self._device = device

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        crops = []
        for index in random.integers(len(self._samples), size=size):
            top, left = random.integers([ROWS - _CROP_ROWS, COLUMNS - _CROP_COLUMNS], endpoint=True)
            crops.append(
                [part[..., top : top + _CROP_ROWS, left : left + _CROP_COLUMNS] for part in self._samples[index]]
            )
        return [torch.stack(parts) for parts in zip(*crops, strict=True)]

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        inputs, truth = (part.float() for part in batch)
        disparity, spread = network(inputs.contiguous(memory_format=torch.channels_last))
        known = (truth > 0) & (inputs[:, ESTIMATE] > 0)
        error = (disparity - truth).abs()
        # The error in pixels, as D1 judges it; relative, as depth's errors are; and the guess at the error.
        relative = 20 * error / (torch.minimum(disparity.detach(), truth).clamp(min=0) + 3)
        losses = 2 * (error / 2).log1p() + 0.1 * error + 0.4 * relative + 0.015 * relative.clamp(max=30) ** 2
        losses = losses + 0.05 * (error.detach() / spread + spread.log())
        loss: Tensor = ((losses * known).sum((1, 2)) / (known.sum((1, 2)) + 2000)).mean()
        return loss

    def validate(self) -> Validation | None:
        if not self._held:
            return None
        errors = []
        for inputs, truth in self._held:
            disparity = self.network(torch.from_numpy(inputs)[None].float().to(self._device))[0][0].cpu().numpy()
            known = (truth > 0) & (inputs[ESTIMATE] > 0)
            errors.append(
                [
                    np.abs(guess - truth.astype(float))[known].sum() / max(known.sum(), 1)
                    for guess in (disparity, inputs[ESTIMATE])
                ]
            )
        refined, first = np.mean(errors, axis=0).round(4).tolist()
        picture = color_disparity(np.vstack([inputs[ESTIMATE], disparity, truth]).astype(np.float32))
        return Validation(-refined, {"mean_error_pixels": refined, "before_refining": first}, picture)
