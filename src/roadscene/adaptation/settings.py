"""What an adaptation is told, and what it has done so far."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from roadscene.config import Config, Section
from roadscene.evaluation.metrics import Scores


class AdaptSettings(Section):
    input: Path
    config: Config = Config()
    tasks: tuple[str, ...]
    minutes: float = Field(default=10, gt=0)
    teacher: str = "accurate"
    """`none` lets the model teach itself."""
    cross_modal: bool | None = None
    """None means where the model teaches itself, and the lidar's pose against the camera is known."""
    labelled: Path | None = None
    seed: int = Field(default=0, ge=0)


class Outcome(BaseModel):
    """Scores need no labels. `picture` is a file beside the report."""

    kept: bool
    verdict: str
    before: Scores
    after: Scores
    details: Scores = Field(default_factory=dict)
    picture: str = ""


class State(BaseModel):
    """`adaptation.json`."""

    format_version: Literal[1] = 1
    settings: AdaptSettings
    training_minutes: dict[str, float] = Field(default_factory=dict)
    """What was left for each task's training when it began, so that a resumed one keeps its schedule."""
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
