"""Weather needs a depth at every pixel. These return it as `float32` inverse metres, 0 for the sky."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IMAGE_CLASSES
from roadscene.maps import reciprocal
from roadscene.rig import KITTI_CAMERA_HEIGHT
from roadscene.stereo.holes import extend_background

_GROUND = [IMAGE_CLASSES.index(name) for name in ("road", "sidewalk", "terrain")]
_SKY = IMAGE_CLASSES.index("sky")


def from_measured(metres: Array, labels: Array) -> Array:
    """Fill holes along rows, and rows without any depth from above and below."""
    across = np.ascontiguousarray(extend_background(reciprocal(metres)).T)
    inverse = np.ascontiguousarray(extend_background(across).T)
    inverse[labels == _SKY] = 0
    return cv2.GaussianBlur(cv2.medianBlur(inverse, 5), (5, 5), 0)


def from_labels(labels: Array, focal_length: float) -> Array:
    """Guess: the ground is flat, and each thing stands on the ground below it."""
    ground = np.isin(labels, _GROUND)
    rows = np.arange(len(labels), dtype=np.float32)[:, None]
    horizon = np.searchsorted(np.cumsum(ground.sum(axis=1)), 0.01 * ground.sum()) - 0.02 * focal_length
    footing = np.minimum.accumulate(np.where(ground, rows, len(labels))[::-1], axis=0)[::-1]
    below = cv2.blur(np.maximum(footing - horizon, 0.02 * focal_length), (len(labels[0]) // 16 + 1, 1))
    return np.where(labels == _SKY, 0, below / (focal_length * KITTI_CAMERA_HEIGHT)).astype(np.float32)
