"""Scoring each frame of a run against whatever truth it has."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IGNORE, lookup_table
from roadscene.depth.projection import lidar_depth
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.evaluation import pictures
from roadscene.evaluation.metrics import CompletionScore, DepthScore, Scores, SegmentationScore, StereoScore
from roadscene.frame import Frame
from roadscene.grid import Grid, Voxels
from roadscene.images import size_text
from roadscene.pipeline import Pipeline, Result
from roadscene.scans import usable_points
from roadscene.stereo.holes import extend_background

WORST_KEPT = 3
_VIEW_SLOPE = 0.8
_SCORERS: dict[str, Any] = {
    "stereo": StereoScore,
    "depth": DepthScore,
    "segmentation": SegmentationScore,
    "ssc": CompletionScore,
}


@dataclass(order=True)
class WorstFrame:
    badness: float
    name: str
    score: float = field(compare=False)
    draw: Callable[[], Array] = field(compare=False)


class Scoring:
    """The sections are `stereo`, `depth`, `segmentation` and `ssc`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.stereo, self.depth = StereoScore(), DepthScore()
        self.segmentation: SegmentationScore | None = None
        self.ssc: CompletionScore | None = None
        self.per_frame: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self.worst: defaultdict[str, list[WorstFrame]] = defaultdict(list)
        self._lidar_as_truth: set[str] = set()

    def add(self, frame: Frame, result: Result) -> None:
        """All of the frame's truth is read before any is counted, so that a frame is scored whole or not at all."""
        tasks, truth = self._pipeline.tasks, frame.truth
        disparity = _checked(truth.disparity, result.disparity) if "stereo" in tasks else None
        depth = _checked(truth.depth, result.depth) if "stereo" in tasks else None
        labels = _checked(truth.labels, result.labels) if "segmentation" in tasks else None
        voxels = truth.voxels() if truth.voxels and result.voxels else None
        if "stereo" in tasks:
            self._add_depth(frame, result, disparity, depth)
        if labels is not None and result.labels is not None:
            self._add_labels(frame, result.labels, labels)
        if voxels is not None and result.voxels:
            self._add_voxels(frame, result.voxels, voxels)

    def _add_depth(self, frame: Frame, result: Result, disparity: Array | None, depth: Array | None) -> None:
        rig, image, guess, metres = frame.rig, frame.left, result.disparity, result.depth
        if guess is not None and rig.has_stereo:
            if disparity is None and depth is None and frame.scan is not None and rig.left_from_lidar is not None:
                # The lidar is the truth, so what is scored must not have seen it.
                scan = frame.scan if frame.truth.clear_scan is None else frame.truth.clear_scan
                depth = lidar_depth(usable_points(scan, rig, self._pipeline.config.vehicle), rig)
                metres = rig.to_depth(extend_background(guess))
                self._lidar_as_truth.update(("stereo", "depth"))
            if depth is None and disparity is not None:
                depth = rig.to_depth(disparity)
            if disparity is None and depth is not None:
                disparity = rig.to_disparity(depth)
        if disparity is not None and guess is not None:
            true_pixels = disparity
            self._keep(
                "stereo",
                frame,
                self.stereo.add(guess, true_pixels),
                1,
                lambda: pictures.disparity_errors(image, guess, true_pixels),
            )
        if depth is not None and metres is not None:
            found, true_metres = metres, depth
            self._keep(
                "depth",
                frame,
                self.depth.add(found, true_metres),
                1,
                lambda: pictures.depth_errors(image, found, true_metres),
            )

    def _add_labels(self, frame: Frame, labels: Array, truth: Array) -> None:
        assert self._pipeline.segmenter
        names, coarser = frame.truth.class_names, frame.truth.from_train_id
        own = {
            label: names.index(name) for label, name in enumerate(self._pipeline.segmenter.class_names) if name in names
        }
        guess, image = lookup_table(dict(enumerate(coarser)) if coarser else own, IGNORE)[labels], frame.left
        self.segmentation = self.segmentation or SegmentationScore(names)
        self._keep(
            "segmentation",
            frame,
            self.segmentation.add(guess, truth),
            -1,
            lambda: pictures.label_errors(image, labels, (guess != truth) & (truth != IGNORE)),
        )

    def _add_voxels(self, frame: Frame, voxels: Voxels, truth: Array) -> None:
        grid, labels = Grid(), on_default_grid(voxels)
        if truth.shape != grid.shape:
            raise BadFrameError(f"the true voxels are {list(truth.shape)}, and must be {list(grid.shape)}")
        if frame.scan is None:
            x, y = (grid.origin[axis] + grid.voxel_size * (np.arange(grid.shape[axis]) + 0.5) for axis in (0, 1))
            truth = np.where((np.abs(y) <= _VIEW_SLOPE * x[:, None])[..., None], truth, np.uint8(IGNORE))
        self.ssc = self.ssc or CompletionScore(frame.truth.is_benchmark)
        self._keep("ssc", frame, self.ssc.add(labels, truth), -1, lambda: pictures.voxels_beside_truth(labels, truth))

    def _keep(self, section: str, frame: Frame, score: float | None, sign: int, draw: Callable[[], Array]) -> None:
        if score is not None:
            self.per_frame[section][frame.name] = score
            self.worst[section] = heapq.nlargest(
                WORST_KEPT, [*self.worst[section], WorstFrame(sign * score, frame.name, score, draw)]
            )

    def sums(self) -> dict[str, Any]:
        """Return all that the scores are computed from, as plain values."""
        return {
            section: {
                "frames": len(self.per_frame[section]),
                "against_lidar": section in self._lidar_as_truth,
                "setup": {name: value for name, value in vars(scorer).items() if not isinstance(value, np.ndarray)},
                "sums": {name: value.tolist() for name, value in vars(scorer).items() if isinstance(value, np.ndarray)},
            }
            for section in _SCORERS
            if (scorer := getattr(self, section)) and self.per_frame.get(section)
        }

    def scores(self) -> dict[str, Scores]:
        return pooled_scores([self.sums()])


def pooled_scores(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Score the frames of several runs, given by `Scoring.sums`, as if they were one."""
    scores = {}
    for section, kind in _SCORERS.items():
        if not (parts := [run[section] for run in runs if section in run]):
            continue
        if any(part["setup"] != parts[0]["setup"] for part in parts):
            raise RoadsceneError(
                f"the recordings' truth for {section} differs in kind, so only their own reports stand"
            )
        scorer = kind.__new__(kind)
        vars(scorer).update(
            parts[0]["setup"], **{n: np.sum([p["sums"][n] for p in parts], 0) for n in parts[0]["sums"]}
        )
        scores[section] = {"frames": sum(part["frames"] for part in parts)} | scorer.scores()
        if any(part["against_lidar"] for part in parts):
            scores[section]["truth"] = "lidar, which the scored depth did not use"
    return scores


def on_default_grid(voxels: Voxels) -> Array:
    grid, labels = Grid(), voxels.labels
    x, y, _ = np.rint(np.subtract(grid.origin, voxels.grid.origin) / grid.voxel_size).astype(int)
    if min(x, y) < 0 or (labels := labels[x : x + grid.shape[0], y : y + grid.shape[1]]).shape != grid.shape:
        raise RoadsceneError(
            "the truth covers the default grid, so ssc.ahead and ssc.beside must be at least their defaults"
        )
    return labels


def _checked(load: Callable[[], Array] | None, guess: Array | None) -> Array | None:
    if load is None or guess is None:
        return None
    if (truth := load()).shape != guess.shape:
        raise BadFrameError(f"the truth is {size_text(truth)}, and the image is {size_text(guess)}")
    return truth
