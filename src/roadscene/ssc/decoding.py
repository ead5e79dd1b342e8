"""From the network's outputs and the measurements to a label for every voxel."""

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IS_GROUND
from roadscene.grid import LAYERS, Measured
from roadscene.kernels import float_kernel, quick_exp

_FREE, _OCCUPIED, _NEITHER = np.uint8(Measured.FREE), np.uint8(Measured.OCCUPIED), np.uint8(Measured.NEITHER)
_STEPS = 17  # Finer steps of confidence would mean nothing, and would make the grid slow to compress


def occupancy_thresholds(has_lidar: bool) -> Array:
    """Return the logit, in each layer, above which the best guess is occupied.

    The guess with the largest expected IoU takes every voxel whose probability is over IoU / (1 + IoU). That is well
    under a half, and lowest where completion is hardest: above the ground, and without a lidar.
    """
    ground, upper = (0.35, 0.25) if has_lidar else (0.25, 0.14)
    probabilities = np.interp(np.arange(LAYERS), (2, 5), (ground, upper))
    return np.log(probabilities / (1 - probabilities)).astype(np.float32)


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
    """Fill labels (0 or 1), confidence and measured. The network decides only what was not measured."""
    labels, confidence, measured = outputs
    below = np.zeros(LAYERS, np.uint8)
    for x in range(first, stop):
        for y in range(labels.shape[1]):
            quarter = (2 * (x % 2) + y % 2) * LAYERS
            column = logits[x // 2, y // 2, quarter : quarter + LAYERS]
            for z in range(1, LAYERS):
                below[z] = crossed[x, y, z - 1]
            for z in range(LAYERS):
                # A ray that skims the ground crosses the voxel that holds it, but not the one below.
                free = (crossed[x, y, z] & below[z]) != 0
                occupied = (hits[x, y, z] != 0) | ((surfaces[x, y, z] != 0) & ~free)
                measured[x, y, z] = _OCCUPIED if occupied else _FREE if free else _NEITHER
                labels[x, y, z] = occupied | (~free & (column[z] > thresholds[z]))
            for z in range(LAYERS):
                sureness = np.float32(_STEPS) / (np.float32(1) + quick_exp(-abs(column[z])))
                sureness = sureness if (column[z] > 0) == (labels[x, y, z] != 0) else np.float32(_STEPS) - sureness
                confidence[x, y, z] = (
                    np.uint8(255)
                    if measured[x, y, z]
                    else np.uint8(np.int32(sureness + np.float32(0.5)) * (255 // _STEPS))
                )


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
    cached, cached_for = (
        np.empty((features.shape[1], LAYERS, classes), np.float32),
        np.full((features.shape[1], LAYERS), -1),
    )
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
        bonus = (np.float32(pixel_confidence[voxel]) / np.float32(255)) ** 2
        # Truth never has the lowest layer free, so the network fills it even where the road has sunk below the grid.
        only_ground = z == 0 and labels[x, y, 1] == 0
        winner, best = 0, np.float32(-1e30)
        for label in range(classes):
            logit = cached[j, z, label] + bonus * support[pixel_labels[voxel], label]
            logit -= np.float32(1e3) * (only_ground and not IS_GROUND[label + 1])
            winner, best = (label, logit) if logit > best else (winner, best)
        labels[x, y, z] = winner + 1
