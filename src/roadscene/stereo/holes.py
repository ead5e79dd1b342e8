"""Guessing the disparity of narrow holes from the background beside them."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.formulas import Value, formula, larger, smaller, where
from roadscene.kernels import kernel
from roadscene.stereo.sgm import SUBPIXELS

GUESS_STEP, GUESS_WINDOW = 4, 5
WIDEST_HOLE = 32  # Pixels, beyond the width that an occlusion explains


def fill_holes(winners: Array) -> Array:
    """Return `float32` disparities in pixels. Wide holes, such as sky and blank walls, stay 0."""
    coarse = np.ascontiguousarray(extend_background(np.ascontiguousarray(winners[::GUESS_STEP]))[:, ::GUESS_STEP])
    # The median removes the streaks that filling row by row leaves.
    guesses = cv2.medianBlur(coarse, GUESS_WINDOW)
    disparity = winners * np.float32(1 / SUBPIXELS)
    _fill_narrow(winners, guesses, disparity)
    return disparity


@formula
def background(before: Value, after: Value) -> Value:
    return where((before != 0) & (after != 0), smaller(before, after), larger(before, after))


@formula
def is_narrow(width: Value, rise: Value) -> Value:
    return width <= WIDEST_HOLE + larger(rise, 0) // SUBPIXELS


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
                row[start:x] = background(before, after)
            x += 1
    return filled


@kernel
def _fill_narrow(winners: Array, guesses: Array, disparity: Array) -> None:
    height, width = winners.shape
    for y in range(height):
        row, guess = winners[y], guesses[min((y + GUESS_STEP // 2) // GUESS_STEP, len(guesses) - 1)]
        last = -1
        for x in range(width):
            if row[x] == 0:
                continue
            if 0 <= last < x - 1 and is_narrow(x - last, row[x] - row[last]):
                for hole in range(last + 1, x):
                    disparity[y, hole] = guess[min((hole + GUESS_STEP // 2) // GUESS_STEP, len(guess) - 1)] / SUBPIXELS
            last = x
