"""From the network's outputs and the measurements to a label for every voxel."""

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IS_GROUND, SHOWS_VOXEL_CLASS
from roadscene.formulas import Value, formula, where
from roadscene.grid import LAYERS, Measured
from roadscene.kernels import float_kernel, quick_exp

_FREE, _OCCUPIED, _NEITHER = np.uint8(Measured.FREE), np.uint8(Measured.OCCUPIED), np.uint8(Measured.NEITHER)
CONFIDENCE_STEP = 15  # Finer steps would mean nothing, and would make the grid slow to compress
_STEPS = np.float32(255 // CONFIDENCE_STEP)
# What a sure pixel adds to the logits of the classes that it can show. A lidar's classes deserve more trust.
_SUPPORT = np.zeros((256, SHOWS_VOXEL_CLASS.shape[1] - 1), np.float32)
_SUPPORT[: len(SHOWS_VOXEL_CLASS)] = 2.5 * SHOWS_VOXEL_CLASS[:, 1:]


def occupancy_thresholds(has_lidar: bool) -> Array:
    """Return the logit, in each layer, above which the best guess is occupied.

    The guess with the largest expected IoU takes every voxel whose probability is over IoU / (1 + IoU). That is well
    under a half, and lowest where completion is hardest: above the ground, and without a lidar.
    """
    ground, upper = (0.35, 0.25) if has_lidar else (0.25, 0.14)
    probabilities = np.interp(np.arange(LAYERS), (2, 5), (ground, upper))
    return np.log(probabilities / (1 - probabilities)).astype(np.float32)


def pixel_support(has_lidar: bool) -> Array:
    return _SUPPORT if has_lidar else 2 * _SUPPORT


@formula
def decide(hit: Value, surface: Value, crossed: Value, crossed_below: Value, likely: Value) -> tuple[Value, Value]:
    """Return whether a voxel is occupied, and its `Measured`. The network decides only what was not measured."""
    # A ray that skims the ground crosses the voxel that holds it, but not the one below.
    free = (crossed & crossed_below) != 0
    occupied = (hit != 0) | ((surface != 0) & ~free)
    return occupied | (~free & likely), where(occupied, _OCCUPIED, where(free, _FREE, _NEITHER))


@formula
def confidence_steps(odds: Value, logit: Value, label: Value, measured: Value) -> Value:
    """Return a voxel's confidence in steps, to be rounded down. `odds` is exp(-|logit|)."""
    sureness = _STEPS / (np.float32(1) + odds)
    guessed = where((logit > 0) == (label != 0), sureness, _STEPS - sureness)
    return where(measured != 0, _STEPS, guessed + np.float32(0.5))


@formula
def trust_in(pixel_confidence: Value) -> Value:
    share = pixel_confidence / np.float32(255)
    return share * share


@float_kernel
def decide_occupancy(
    first: int,
    stop: int,
    logits: Array,
    thresholds: Array,
    hits: Array,
    crossed: Array,
    surfaces: Array,
    outputs: tuple[Array, ...],
) -> None:
    """Fill labels (0 or 1), confidence and measured."""
    labels, confidence, measured = outputs
    below = np.zeros(LAYERS, np.uint8)
    for x in range(first, stop):
        for y in range(labels.shape[1]):
            quarter = (2 * (x % 2) + y % 2) * LAYERS
            column = logits[x // 2, y // 2, quarter : quarter + LAYERS]
            for z in range(1, LAYERS):
                below[z] = crossed[x, y, z - 1]
            for z in range(LAYERS):
                labels[x, y, z], measured[x, y, z] = decide(
                    hits[x, y, z], surfaces[x, y, z], crossed[x, y, z], below[z], column[z] > thresholds[z]
                )
            for z in range(LAYERS):
                steps = confidence_steps(quick_exp(-abs(column[z])), column[z], labels[x, y, z], measured[x, y, z])
                confidence[x, y, z] = np.uint8(np.int32(steps) * CONFIDENCE_STEP)


@float_kernel
def classify(
    first: int,
    stop: int,
    voxels: Array,
    features: Array,
    weights: Array,
    seen: tuple[Array, Array],
    support: Array,
    labels: Array,
) -> None:
    """Give some of the [n, 3] occupied `voxels` their class.

    `seen` is the label and confidence of the pixel that shows each voxel; `support` is [pixel label, class]: what
    a fully confident pixel adds to a class's logit.
    """
    pixel_labels, pixel_confidence = seen
    classes, width = weights.shape[1:]
    # Up to four voxels share a pillar's logits at one height.
    cached = np.empty((features.shape[1], LAYERS, classes), np.float32)
    cached_for = np.full((features.shape[1], LAYERS), -1)
    for voxel in range(first, stop):
        x, y, z = np.uintp(voxels[voxel, 0]), np.uintp(voxels[voxel, 1]), np.uintp(voxels[voxel, 2])
        i, j = voxels[voxel, 0] // 2, np.uintp(voxels[voxel, 1] // 2)
        if cached_for[j, z] != i:
            cached_for[j, z] = i
            for label in range(classes):
                total = np.float32(0)
                for channel in range(width):
                    total += features[i, j, channel] * weights[z, label, channel]
                cached[j, z, label] = total
        bonus = trust_in(pixel_confidence[voxel])
        # Truth never has the lowest layer free, so the network fills it even where the road has sunk below the grid.
        only_ground = z == 0 and labels[x, y, 1] == 0
        winner, best = 0, np.float32(-1e30)
        for label in range(classes):
            logit = cached[j, z, label] + bonus * support[pixel_labels[voxel], label]
            logit -= np.float32(1e3) * (only_ground and not IS_GROUND[label + 1])
            winner, best = (label, logit) if logit > best else (winner, best)
        labels[x, y, z] = winner + 1
