"""The tasks, joined for one frame."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roadscene.arrays import Array
from roadscene.config import SENSORS, TASKS, Config, chosen, load_config
from roadscene.depth.estimator import DepthEstimator
from roadscene.frame import Frame
from roadscene.grid import Voxels
from roadscene.maps import Depth, Segmentation
from roadscene.scans import usable_points
from roadscene.segmentation import Segmenter
from roadscene.ssc import SceneCompleter


@dataclass(eq=False)
class Result:
    """Each part is None where it was not computed. Images have the left image's height and width."""

    disparity: Array | None = None
    """`float32` pixels, x left - x right; 0 where unknown."""
    disparity_confidence: Array | None = None
    """`uint8`: 0 where unknown or filled in, up to 255."""
    depth: Array | None = None
    """`float32` metres along the optical axis; 0 where unknown."""
    depth_source: Array | None = None
    """`uint8`: 0 unknown, 1 lidar, 2 stereo, 3 filled in."""
    depth_uncertainty: Array | None = None
    """`float32` standard deviation in metres."""
    labels: Array | None = None
    """`uint8` Cityscapes train ids."""
    label_confidence: Array | None = None
    """`uint8`: the label's probability times 255."""
    voxels: Voxels | None = None
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The time that each task took."""

    @property
    def depth_maps(self) -> Depth | None:
        if self.depth is None or self.depth_source is None or self.depth_uncertainty is None:
            return None
        return Depth(self.depth, self.depth_source, self.depth_uncertainty)

    @property
    def segmentation(self) -> Segmentation | None:
        if self.labels is None or self.label_confidence is None:
            return None
        return Segmentation(self.labels, self.label_confidence)


class Pipeline:
    """Runs every task that a frame's sensors allow, or only `tasks` and what they need of the others."""

    def __init__(
        self,
        tasks: Collection[str] | None = None,
        sensors: Collection[str] | None = None,
        preset: str | None = None,
        segmentation_model: str | Path | None = None,
        ssc_model: str | Path | None = None,
        config: Config | str | Path | None = None,
        device: str | None = None,
    ) -> None:
        self.tasks, self.sensors = chosen(tasks, TASKS, "task"), chosen(sensors, SENSORS, "sensor")
        models: dict[str, Any] = {"segmentation.model": segmentation_model, "ssc.model": ssc_model}
        options = {"preset": preset, "device": device} | {name: str(path) for name, path in models.items() if path}
        self.config = (config if isinstance(config, Config) else load_config(config)).updated(options)
        wants_labels = "stereo" in self.sensors and not {"segmentation", "ssc"}.isdisjoint(self.tasks)
        self.segmenter = Segmenter(self.config) if wants_labels else None
        wants_depth = self.tasks != ("segmentation",) or (self.segmenter and self.segmenter.needs_depth)
        self._estimator = DepthEstimator(self.config) if wants_depth else None
        self._completer = SceneCompleter(self.config) if "ssc" in self.tasks else None

    def __call__(self, frame: Frame) -> Result:
        """Raises `BadFrameError` if the frame cannot be used."""
        frame, result = frame.checked(self.sensors), Result()
        depth: Depth | None = None
        segmentation: Segmentation | None = None
        points = None if frame.scan is None else usable_points(frame.scan, frame.rig, self.config.vehicle)

        if self._estimator and (frame.left is not None or frame.depth is not None):
            with _timed(result, "stereo"):
                disparity, depth = self._estimator(frame, points, result.notes)
            if disparity:
                result.disparity, result.disparity_confidence = disparity.pixels, disparity.confidence
            if depth:
                result.depth = depth.metres
                result.depth_source = depth.source
                result.depth_uncertainty = depth.uncertainty

        can_complete = points is not None or depth is not None
        if self.segmenter and frame.left is not None and ("segmentation" in self.tasks or can_complete):
            with _timed(result, "segmentation"):
                segmentation = self.segmenter(frame.left, result.depth)
            result.labels, result.label_confidence = segmentation.labels, segmentation.confidence

        if self._completer and can_complete:
            with _timed(result, "ssc"):
                result.voxels = self._completer(frame.rig, points, depth, segmentation, result.notes)
        elif self._completer:
            result.notes.append("No voxels: they need a lidar scan, or a stereo pair with its calibration.")
        if frame.left is None and (idle := [task for task in self.tasks if task not in ("ssc", *result.seconds)]):
            result.notes.append(f"No {' or '.join(idle)}: no camera image is in use.")
        return result


@contextmanager
def _timed(result: Result, task: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    result.seconds[task] = time.perf_counter() - start
