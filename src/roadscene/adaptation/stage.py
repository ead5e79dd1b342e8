"""What each task's adaptation works with."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from roadscene.adaptation.settings import AdaptSettings, State
from roadscene.files import write_whole
from roadscene.models.card import ADAPTATION, Card, ModelTask
from roadscene.training.lesson import Lesson
from roadscene.training.settings import UNLIMITED_STEPS, TrainSettings
from roadscene.training.trainer import Progress, fit

WORK = "work"
_FINISHING_SHARE, _MOST_FINISHING_SECONDS = 0.2, 25.0


@dataclass(frozen=True)
class Stage:
    task: ModelTask
    state: State
    out: Path
    device: torch.device
    minutes: float
    """Its share of the whole time. What is left of that ends at `deadline`."""
    deadline: float
    report: Callable[[float], None]

    @property
    def settings(self) -> AdaptSettings:
        return self.state.settings

    @property
    def work(self) -> Path:
        return self.out / WORK / self.task

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 1.0)

    def training_settings(self, **values: object) -> TrainSettings:
        given = {"task": self.task, "inputs": (self.settings.input,), "seed": self.settings.seed}
        return TrainSettings.model_validate(given | {"steps": UNLIMITED_STEPS, "batch_size": 4} | values)

    def fit(self, lesson: Lesson, settings: TrainSettings) -> Progress:
        """Train until the deadline, less what checking and exporting take."""
        spare = min(_FINISHING_SHARE * self.seconds_left, _MOST_FINISHING_SECONDS)
        minutes = self.state.training_minutes.setdefault(self.task, (self.seconds_left - spare) / 60)
        self.save()
        return fit(lesson, settings.model_copy(update={"minutes": minutes}), self.work, self.device, self.report)

    def save(self) -> None:
        write_whole(self.out / ADAPTATION, self.state.model_dump_json(indent=2))

    def adapted(self, card: Card) -> Card:
        name = self.settings.input.name
        command = " && ".join(filter(None, (card.command, f"roadscene adapt {name}")))
        data = (*card.training_data, f"{name}, model-labelled")
        return card.model_copy(update={"training_data": data, "command": command, "scores": {}})
