"""Searching a matcher's settings against true disparity, or against the recording's own lidar."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roadscene.arrays import Array
from roadscene.config import SENSORS, Config, StereoConfig
from roadscene.depth.projection import lidar_depth
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.evaluation.metrics import StereoScore
from roadscene.frame import Frame
from roadscene.images import to_grey
from roadscene.recordings import Recording
from roadscene.recordings.frame_files import FrameFiles
from roadscene.rig import Rig
from roadscene.scans import usable_points
from roadscene.stereo import StereoMatcher

# `min_margin` is not searched: it keeps the sky empty, and no truth covers the sky.
CANDIDATES = {
    "fast": {
        "column_penalty": (10, 14, 20, 28, 40),
        "row_penalty": (4, 8, 14, 20),
        "jump_penalty": (60, 85, 110, 140, 180),
        "speckle_size": (50, 100, 200, 400),
    },
    "opencv": {"block_size": (3, 5, 7, 9, 11, 13), "speckle_size": (50, 100, 200, 400)},
    "thesis": {"block_size": (5, 7, 9, 11, 13, 15), "disparities": (96, 112, 128, 144, 160, 176, 192)},
}
_RANGE_STEP, _LARGEST_RANGE = 16, 512
_ROUNDS = 2
_WORTHWHILE = 0.02  # Points of D1


@dataclass(frozen=True, eq=False)
class Pair:
    left: Array
    right: Array
    truth: Array
    rig: Rig

    @property
    def needed_range(self) -> int:
        """The smallest multiple of 16 that covers all but the nearest thousandth of the truth."""
        return _RANGE_STEP * int((np.percentile(self.truth[self.truth > 0], 99.9) + 2) // _RANGE_STEP + 1)


@dataclass(frozen=True)
class Trial:
    settings: StereoConfig
    d1: float
    errors: list[float]
    """Per frame, the mean absolute error of the pixels that were matched: metres with a calibration, else pixels."""
    squared_errors: list[float]
    coverage: list[float]
    """Per frame, the share of the truth that was matched."""

    def weighted(self, errors: list[float]) -> float:
        """The thesis's measure: error times coverage. An empty map scores best by it, so nothing is ranked by it."""
        return float(np.mean(np.multiply(errors, self.coverage)))


def load_pairs(recording: Recording, config: Config, most: int) -> list[Pair]:
    """Take up to `most` pairs with truth, spread over the recording."""
    pairs: list[Pair] = []
    entries, count = recording.entries, len(recording)
    if isinstance(entries, list):
        entries = [entry for entry in entries if not isinstance(entry, FrameFiles) or entry.right]
        count = len(entries)
    for number, entry in enumerate(entries):
        if len(pairs) > number * most // max(count, most):
            continue
        try:
            frame = entry.load().checked(SENSORS)
            if (
                frame.left is not None
                and frame.right is not None
                and (truth := _true_disparity(frame, config)) is not None
            ):
                if truth.shape != frame.left.shape[:2]:
                    raise BadFrameError("its truth is not of the image's size")
                pairs += [Pair(to_grey(frame.left), to_grey(frame.right), truth, frame.rig)] * bool(truth.any())
        except BadFrameError as error:
            recording.skip(entry.name, str(error))
    recording.report_skipped()
    if not pairs:
        raise RoadsceneError(
            f"{recording.path} has no stereo pair with true disparity, true depth or a calibrated lidar"
        )
    return pairs[:most]


def _true_disparity(frame: Frame, config: Config) -> Array | None:
    if frame.truth.disparity:
        return frame.truth.disparity()
    if frame.truth.depth and frame.rig.has_stereo:
        return frame.rig.to_disparity(frame.truth.depth())
    if frame.scan is not None and frame.rig.has_stereo:
        depth = lidar_depth(usable_points(frame.scan, frame.rig, config.vehicle), frame.rig)
        return None if depth is None else frame.rig.to_disparity(depth)
    return None


def try_settings(settings: StereoConfig, pairs: list[Pair], threads: int = 0) -> Trial:
    matcher, score, rows = StereoMatcher(settings, threads), StereoScore(), []
    for pair in pairs:
        disparity = matcher(pair.left, pair.right).pixels
        score.add(disparity, pair.truth)
        guess, truth = (
            map(pair.rig.to_depth, (disparity, pair.truth)) if pair.rig.has_stereo else (disparity, pair.truth)
        )
        errors = np.abs(guess - truth)[(guess > 0) & (truth > 0)].astype(float)
        count = max(len(errors), 1)
        rows.append(
            (errors.sum() / count, (errors**2).sum() / count, len(errors) / max(int(np.count_nonzero(truth)), 1))
        )
    return Trial(settings, score.scores()["d1"], *np.transpose(rows).tolist())


def search(
    start: StereoConfig, pairs: list[Pair], threads: int, report: Callable[[float], None]
) -> tuple[Trial, list[Trial]]:
    """Change one setting at a time, and keep what lowers D1. Returns the best trial, and all of them, `start` first.

    The range is widened to what the frames need, and never narrowed: nearer things may come than they show.
    """
    trials = {start: try_settings(start, pairs, threads)}
    needed = min(max(start.disparities, *(pair.needed_range for pair in pairs)), _LARGEST_RANGE)
    steps = [("disparities", needed)] + _ROUNDS * [
        (name, value) for name, values in CANDIDATES[start.matcher].items() for value in values
    ]
    best = trials[start]
    for done, (name, value) in enumerate(steps):
        if (settings := best.settings.model_copy(update={name: value})) not in trials:
            trials[settings] = try_settings(settings, pairs, threads)
        if done == 0 or (trials[settings].d1 < best.d1 - _WORTHWHILE and settings.disparities >= needed):
            best = trials[settings]
        report((done + 1) / len(steps))
    return best, list(trials.values())
