"""The scores of each task, gathered frame by frame. Shares are in percent; one with nothing to count is None."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import FREE, IGNORE, UNCLASSIFIED, VOXEL_CLASSES
from roadscene.stereo.holes import extend_background

Scores = dict[str, Any]
FORMAT_VERSION = 1
DEPTH_RANGES = (0, 10, 20, 40, 80, np.inf)
UPPER_LAYER = 5


def percent(part: float, whole: float) -> float | None:
    return round(100 * float(part) / float(whole), 2) if whole else None


def is_outlier(errors: Array, true_disparity: Array) -> Array:
    return (errors > 3) & (errors > 0.05 * true_disparity)


def confusion(truth: Array, guess: Array, classes: int) -> Array:
    """Count [true class, guessed class]. A guess that is no class counts in an extra, last column."""
    scored = truth < classes
    pairs = truth[scored].astype(np.intp) * (classes + 1) + np.minimum(guess[scored], classes)
    return np.bincount(pairs, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def class_scores(counts: Array, names: Sequence[str]) -> Scores:
    """Score the classes that the truth contains."""
    right, true, guessed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[: len(counts)]
    present, union = np.flatnonzero(true), true + guessed - right
    return {
        "miou": percent((right[present] / union[present]).sum(), len(present)),
        "accuracy": percent(right.sum(), true.sum()),
        "classes": {
            names[at]: {
                "iou": percent(right[at], union[at]),
                "accuracy": percent(right[at], true[at]),
                "precision": percent(right[at], guessed[at]),
            }
            for at in present.tolist()
        },
    }


class StereoScore:
    """Pooled over all pixels with truth, after each hole takes the smaller of its two neighbours in the row."""

    def __init__(self) -> None:
        self._sums = np.zeros(4)

    def add(self, disparity: Array, truth: Array) -> float | None:
        known = truth > 0
        errors = np.abs(extend_background(disparity)[known] - truth[known])
        wrong = int(np.count_nonzero(is_outlier(errors, truth[known])))
        self._sums += np.array([len(errors), wrong, errors.sum(dtype=float), np.count_nonzero(disparity[known])])
        return percent(wrong, len(errors))

    def scores(self) -> Scores:
        pixels, wrong, error, estimated = self._sums.tolist()
        epe = round(error / pixels, 3) if pixels else None
        return {"d1": percent(wrong, pixels), "epe": epe, "density": percent(estimated, pixels)}


class DepthScore:
    """Millimetres over all pixels with truth, averaged over frames. A hole counts as depth 0."""

    def __init__(self) -> None:
        self._sums = np.zeros((len(DEPTH_RANGES), 4))

    def add(self, depth: Array, truth: Array) -> float | None:
        guess, true = depth[truth > 0].astype(float), truth[truth > 0]
        bands = [np.ones(len(true), bool)] + [(true >= near) & (true < far) for near, far in pairwise(DEPTH_RANGES)]
        for sums, band in zip(self._sums, bands, strict=True):
            if len(errors := 1000 * np.abs(guess - true)[band]):
                sums += np.array([1, np.sqrt(np.mean(errors**2)), errors.mean(), np.mean(guess[band] > 0)])
        return round(1000 * float(np.sqrt(np.mean((guess - true) ** 2))), 1) if len(true) else None

    def scores(self) -> Scores:
        def band(frames: float, rmse: float, mae: float, density: float) -> Scores:
            if not frames:
                return {}
            return {"rmse": round(rmse / frames, 1), "mae": round(mae / frames, 1), "density": percent(density, frames)}

        names = [f"{near}-{far} m" if far < np.inf else f"over {near} m" for near, far in pairwise(DEPTH_RANGES)]
        ranges = {name: band(*sums) for name, sums in zip(names, self._sums[1:].tolist(), strict=True) if sums[0]}
        return band(*self._sums[0].tolist()) | {"ranges": ranges}


class SegmentationScore:
    """From one pooled confusion matrix."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.counts = names, np.zeros((len(names), len(names) + 1), np.int64)

    def add(self, labels: Array, truth: Array) -> float | None:
        counts = confusion(truth, labels, len(self.names))
        self.counts += counts
        return percent(counts.trace(), counts.sum())

    def scores(self) -> Scores:
        return class_scores(self.counts, self.names)


class CompletionScore:
    """Occupancy over all scored voxels, and classes by one of two protocols.

    SemanticKITTI's official one averages over all 19 classes, and counts a class guessed in a free voxel against it.
    The other scores only the truly occupied voxels, and averages over the classes among them.
    """

    def __init__(self, official: bool = False) -> None:
        self.names, self._official = VOXEL_CLASSES, official
        self.counts = np.zeros((len(VOXEL_CLASSES), len(VOXEL_CLASSES) + 1), np.int64)
        self._occupancy = np.zeros((2, 3), np.int64)

    def add(self, labels: Array, truth: Array) -> float | None:
        true, guessed = (truth != FREE) & (truth != IGNORE), (labels != FREE) & (truth != IGNORE)
        by_layer = np.array([np.count_nonzero(part, axis=(0, 1)) for part in (true & guessed, true, guessed)])
        self._occupancy += by_layer.sum(axis=1), by_layer[:, UPPER_LAYER:].sum(axis=1)
        scored = (true | guessed) if self._official else true & (truth != UNCLASSIFIED)
        self.counts += confusion(truth[scored], labels[scored], len(VOXEL_CLASSES))
        return _iou(*by_layer.sum(axis=1))

    def scores(self) -> Scores:
        both, true, guessed = self._occupancy[0]
        classes = class_scores(self.counts, VOXEL_CLASSES)["classes"]
        classes.pop("free", None)
        averaged_over = len(VOXEL_CLASSES) - 1 if self._official else len(classes)
        return {
            "iou": _iou(both, true, guessed),
            "upper_iou": _iou(*self._occupancy[1]),
            "precision": percent(both, guessed),
            "recall": percent(both, true),
            "miou": percent(sum(scores["iou"] for scores in classes.values()) / 100, averaged_over),
            "protocol": "SemanticKITTI" if self._official else "accumulated scans",
            "classes": classes,
        }


def _iou(both: int, true: int, guessed: int) -> float | None:
    return percent(both, true + guessed - both)
