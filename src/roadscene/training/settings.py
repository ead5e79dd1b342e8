"""What a training run is told."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from roadscene.arrays import Array
from roadscene.config import Config, Section
from roadscene.errors import RoadsceneError

UNLIMITED_STEPS = 10**9


class TrainSettings(Section):
    """None stands for the task's own default."""

    task: Literal["segmentation", "ssc", "depth"]
    inputs: tuple[Path, ...]
    weights: tuple[PositiveFloat, ...] = ()
    validation: tuple[Path, ...] = ()
    holdout: float = Field(default=0.1, ge=0, le=0.5)
    steps: int = Field(default=2000, ge=1)
    minutes: PositiveFloat | None = None
    batch_size: int = Field(default=8, ge=2, le=1024)
    learning_rate: PositiveFloat | None = None
    samples: int | None = Field(default=None, ge=2)
    checkpoint_steps: int = Field(default=200, ge=1)
    seed: int = Field(default=0, ge=0)
    preset: Literal["fast", "accurate"] = "fast"
    architecture: Literal["pillars", "lmscnet"] = "pillars"
    start_from: str | None = None
    teacher: str | None = None
    channels: Literal["rgb", "depth", "rgbd"] = "rgb"
    depth: Literal["true", "thesis", "fast", "either"] = "either"
    curriculum: bool = False
    unlabelled: bool = False
    """Whether to ignore any truth that the inputs have."""
    config: Config = Config()
    """Its rig, topics, frames and vehicle."""
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def shares(self, sizes: list[int]) -> Array:
        """Return each input's share of the batches: its weight, or else the square root of its size."""
        if self.weights and len(self.weights) != len(self.inputs):
            raise RoadsceneError(f"--weights has {len(self.weights)} numbers for {len(self.inputs)} inputs")
        weights = np.where(sizes, self.weights or np.sqrt(sizes), 0)
        shares: Array = weights / weights.sum()
        return shares
