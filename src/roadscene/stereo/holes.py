"""Guessing the disparity of narrow holes from the background beside them."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import kernel
from roadscene.stereo.sgm import SUBPIXELS

_STEP = 4
WIDEST_HOLE = 32  # Pixels, beyond the width that an occlusion explains


def fill_holes(winners: Array) -> Array:
    """Return `float32` disparities in pixels. Wide holes, such as sky and blank walls, stay 0."""
    coarse = np.ascontiguousarray(extend_background(np.ascontiguousarray(winners[::_STEP]))[:, ::_STEP])
    # The median removes the streaks that filling row by row leaves.
    guesses = cv2.medianBlur(coarse, 5)
    disparity = winners * np.float32(1 / SUBPIXELS)
    _fill_narrow(winners, guesses, disparity)
    return disparity


@kernel
def extend_background(disparity: Array) -> Array:
    """Give every 0 the smaller of its two nearest disparities in the row."""
    filled = disparity.copy()
    for row in filled:
        x = 0
        while x < len(row):
            start = x
            while x < len(row) and row[x] == 0:
                x += 1
            if x > start:
                before, after = row[start - 1] if start else 0, row[x] if x < len(row) else 0
                row[start:x] = min(before, after) if before and after else max(before, after)
            x += 1
    return filled


@kernel
def _fill_narrow(winners: Array, guesses: Array, disparity: Array) -> None:
    height, width = winners.shape
    for y in range(height):
        row, guess = winners[y], guesses[min((y + _STEP // 2) // _STEP, len(guesses) - 1)]
        last = -1
        for x in range(width):
            if row[x] == 0:
                continue
            if 0 <= last < x - 1 and x - last <= WIDEST_HOLE + max(row[x] - row[last], 0) // SUBPIXELS:
                for hole in range(last + 1, x):
                    disparity[y, hole] = guess[min((hole + _STEP // 2) // _STEP, len(guess) - 1)] / SUBPIXELS
            last = x
