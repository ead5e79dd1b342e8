"""How well the rows of a pair line up, judged without assuming that they do."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.images import to_grey

_FEWEST_MATCHES = 30


class Alignment(NamedTuple):
    row_error: float
    """The median vertical distance between matching corners, in pixels."""
    disparity: float
    """Their median x left - x right."""


def measure_alignment(left: Array, right: Array) -> Alignment | None:
    """Return None if the images have too little in common to tell."""
    left, right, detector = to_grey(left), to_grey(right), cv2.ORB.create(2000)
    if min(left.shape) < 64:
        return None
    (left_corners, left_codes), (right_corners, right_codes) = (
        detector.detectAndCompute(side, None) for side in (left, right)
    )
    if min(len(left_corners), len(right_corners)) < _FEWEST_MATCHES:
        return None
    candidates = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(left_codes, right_codes, 2)
    matches = [best for best, second in candidates if best.distance < 0.75 * second.distance]
    if len(matches) < _FEWEST_MATCHES:
        return None
    starts = np.array([left_corners[match.queryIdx].pt for match in matches], np.float32)
    ends = np.array([right_corners[match.trainIdx].pt for match in matches], np.float32)
    # Corners are found only to the nearest pixel of their scale.
    refined = cv2.calcOpticalFlowPyrLK(left, right, starts, ends, maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW)[0]
    across, down = (starts - refined.reshape(-1, 2)).T
    return Alignment(float(np.median(np.abs(down))), float(np.median(across)))


class RectificationCheck:
    """Some converters publish rectified images as raw ones, beside the raw cameras' calibration."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._verdict: bool | None = None

    def rectified_already(self, images: Sequence[Array], rectified: Sequence[Array]) -> bool:
        """The first pair with enough texture decides for all."""
        if self._verdict is None and len(images) == 2 and (before := measure_alignment(*images)):
            after = measure_alignment(*rectified)
            self._verdict = before.row_error < 0.7 and (after is None or after.row_error > 2 * before.row_error + 0.5)
            if self._verdict:
                self._note(
                    "The images are used as they are: their rows line up already, and would not after rectifying."
                )
        return bool(self._verdict)
