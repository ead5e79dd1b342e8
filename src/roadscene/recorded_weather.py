"""Adding fog and rain to real frames, by the stack's own depth."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import UNCLASSIFIED
from roadscene.config import SENSORS, Config
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.kernels import kernel
from roadscene.pipeline import Pipeline
from roadscene.recordings import Recording, sequence_writer
from roadscene.rig import Rig
from roadscene.stereo.holes import extend_background
from roadscene.weather import Weather
from roadscene.weather.depth import from_measured


class RecordedWeather:
    def __init__(self, weather: Weather, config: Config, seed: int = 0) -> None:
        self._weather, self._seed = weather, seed
        self._pipeline = Pipeline(["stereo", "segmentation"], config=config)

    def __call__(self, frame: Frame) -> Frame:
        """Return a checked frame in this weather, with its truth."""
        random = np.random.default_rng([self._seed, zlib.crc32(frame.name.encode(errors="replace"))])
        if frame.left is not None:
            frame = self._on_images(frame, frame.left, random)
        if frame.scan is None:
            return frame
        scan, sources = self._weather.on_scan(frame.scan, random)
        clear = frame.truth.point_labels
        labels = clear and (lambda: np.where(sources < 0, np.uint8(UNCLASSIFIED), clear()[sources]))
        return replace(frame, scan=scan, truth=replace(frame.truth, point_labels=labels))

    def _on_images(self, frame: Frame, left: Array, random: np.random.Generator) -> Frame:
        result, rig = self._pipeline(frame), frame.rig
        if result.depth is None or rig.left is None:
            raise BadFrameError("weather depends on depth, which needs a calibrated stereo pair or lidar; give --rig")
        assert result.labels is not None
        inverses = [from_measured(result.depth, result.labels)]
        if frame.right is not None and rig.has_stereo:
            inverses.append(_seen_from_right(inverses[0], *rig.depth_from_disparity))
        with np.errstate(divide="ignore"):
            views = [
                (image, 1 / inverse)
                for image, inverse in zip((left, frame.right), inverses, strict=False)
                if image is not None
            ]
        world_from_base = np.eye(4) if frame.odom_from_base is None else frame.odom_from_base
        world_from_left = world_from_base @ rig.left_mount
        images = self._weather.on_images(views, rig.left, rig.baseline or 0, world_from_left, random)
        return replace(frame, left=images[0], right=images[1] if len(images) == 2 else None)


@kernel
def _shift(inverse_depth: Array, scale: float, offset: float) -> Array:
    shifted = np.zeros_like(inverse_depth)
    for y in range(shifted.shape[0]):
        for x in range(shifted.shape[1]):
            target = round(x - scale * inverse_depth[y, x] - offset)
            if 0 <= target < shifted.shape[1]:
                shifted[y, target] = max(shifted[y, target], inverse_depth[y, x], 1e-9)
    return shifted


def _seen_from_right(inverse_depth: Array, scale: float, offset: float) -> Array:
    return extend_background(_shift(inverse_depth, scale, offset))


def write_weathered(recording: Recording, alter: RecordedWeather, out: Path, report: Callable[[float], None]) -> int:
    """Write the recording in this weather as a SemanticKITTI sequence, and return the number of frames."""
    stamps: list[int] = []
    poses, rig = [], Rig()
    for entry in recording.entries:
        try:
            frame = alter(entry.load().checked(SENSORS))
            if stamps and frame.rig.left and rig.left and frame.rig.left != rig.left:
                raise BadFrameError("its calibration differs from the first frame's, and a sequence has only one")
            sequence_writer.write_frame(out, name := f"{len(stamps):06d}", frame)
            if frame.truth.voxels:
                sequence_writer.write_truth_grid(out, name, frame.truth.voxels())
        except BadFrameError as error:
            recording.skip(entry.name, str(error))
            continue
        recording.report_skipped()
        stamps.append(frame.stamp)
        poses.append(frame.odom_from_base)
        rig = replace(rig, **frame.rig.stated())
        report(len(stamps) / max(len(recording), len(stamps)))
    if not stamps:
        raise recording.unusable()
    recording.report_skipped()
    known = [pose for pose in poses if pose is not None]
    sequence_writer.write_drive(
        out, rig, [stamp - stamps[0] for stamp in stamps], known if len(known) == len(poses) else []
    )
    return len(stamps)
