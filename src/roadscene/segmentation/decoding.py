"""From coarse logits to a label and a confidence for every pixel."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import float_kernel, kernel, quick_exp
from roadscene.maps import Segmentation


def decode(logits: Array, width: int, height: int) -> Segmentation:
    """Upsample [classes, rows, columns] logits bilinearly, and pick the largest."""
    winners, confidence = _pick(logits)
    return Segmentation(_upsample(logits, winners, width, height), cv2.resize(confidence, (width, height)))


@float_kernel
def _pick(logits: Array) -> tuple[Array, Array]:
    classes, rows, columns = logits.shape
    winners, confidence = np.zeros((rows, columns), np.uint8), np.empty((rows, columns), np.uint8)
    for row in range(rows):
        best, total = logits[0, row].copy(), np.zeros(columns, np.float32)
        for label in range(1, classes):
            for column in range(columns):
                better = logits[label, row, column] > best[column]
                winners[row, column] = np.uint8(label) if better else winners[row, column]
                best[column] = logits[label, row, column] if better else best[column]
        for label in range(classes):
            for column in range(columns):
                total[column] += quick_exp(logits[label, row, column] - best[column])
        for column in range(columns):
            confidence[row, column] = np.float32(255.4) / total[column]
    return winners, confidence


@kernel
def _upsample(logits: Array, winners: Array, width: int, height: int) -> Array:
    """Only the winners of a pixel's four neighbours compete for it, and nearly everywhere those agree."""
    _, rows, columns = logits.shape
    labels = np.empty((height, width), np.uint8)
    across = np.minimum(np.maximum((np.arange(width) + 0.5) * columns / width - 0.5, 0), columns - 1)
    starts = np.searchsorted(across, np.arange(columns + 1))
    for y in range(height):
        down = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        top, bottom, v = int(down), min(int(down) + 1, rows - 1), down - int(down)
        for left in range(columns):
            right = min(left + 1, columns - 1)
            corners = winners[top, left], winners[top, right], winners[bottom, left], winners[bottom, right]
            agreed = corners[0] == corners[1] == corners[2] == corners[3]
            for x in range(starts[left], starts[left + 1]):
                winner, best, u = corners[0], -np.inf, across[x] - left
                if not agreed:
                    for label in corners:
                        upper = logits[label, top, left] * (1 - u) + logits[label, top, right] * u
                        lower = logits[label, bottom, left] * (1 - u) + logits[label, bottom, right] * u
                        if upper + (lower - upper) * v > best:
                            winner, best = label, upper + (lower - upper) * v
                labels[y, np.uintp(x)] = winner
    return labels
