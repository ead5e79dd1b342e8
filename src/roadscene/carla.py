"""How CARLA encodes depth, classes and poses. SELMA, which was recorded in it, does the same."""

from collections.abc import Sequence

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IGNORE, IMAGE_CLASSES, IMAGE_COLORS, lookup_table
from roadscene.geometry import pose

_FAR_METRES = 1000
_OLD_TAGS = {1: 2, 2: 4, 4: 11, 5: 5, 6: 0, 7: 0, 8: 1, 9: 8, 10: 13, 11: 3, 12: 7, 13: 10, 18: 6, 22: 9}
_ROAD_LINE = 24
_OWN_COLORS = {(157, 234, 50): 0, (145, 170, 100): 9, (100, 40, 40): 4}  # Road lines; older terrain and fences

TRAIN_ID_FROM_OLD_TAG = lookup_table(_OLD_TAGS, IGNORE)
"""Up to CARLA 0.9.13."""
TRAIN_ID_FROM_TAG = lookup_table({tag: tag - 1 for tag in range(1, 20)} | {_ROAD_LINE: 0}, IGNORE)
"""From CARLA 0.9.14."""
TRAIN_ID_FROM_SELMA = lookup_table(
    {tag: label for tag, label in _OLD_TAGS.items() if tag not in (4, 10)}
    | {40: 11, 41: 12}
    | {100 + index: 13 + index for index in range(6)},
    IGNORE,
)


def train_ids(rgb: Array, version: str) -> Array:
    """Decode a semantic camera's image: tags in the red channel, or the colours that ros-bridge turns them into."""
    if not rgb[..., 1:].any():
        labels: Array = (TRAIN_ID_FROM_OLD_TAG if version == "0.9.13" else TRAIN_ID_FROM_TAG)[rgb[..., 0]]
        return labels
    labels = np.full(rgb.shape[:2], IGNORE, np.uint8)
    for color, label in (*zip(IMAGE_COLORS, range(len(IMAGE_CLASSES)), strict=False), *_OWN_COLORS.items()):
        labels[(rgb == color).all(axis=2)] = label
    return labels


def unpack_depth(rgb: Array) -> Array:
    """Return `float32` metres, with 0 for the sky."""
    metres = rgb[..., :3] @ np.array([1, 256, 65536]) * (_FAR_METRES / (2**24 - 1))
    return without_sky(metres)


def without_sky(metres: Array) -> Array:
    """CARLA puts the sky at its far plane."""
    return np.where(metres < 0.99 * _FAR_METRES, metres, 0).astype(np.float32)


def repaired_focal_length(stated: float, width: int) -> float:
    """Before pull request 9462, native ROS 2 took the tangent of the field of view in degrees, and scaled after.

    That value betrays the field of view, if it is in whole or half degrees. Any other is returned as it is.
    """
    if 0 <= stated < 2 * width:
        return stated
    degrees = np.arange(10, 170.5, 0.5)
    matches = degrees[np.isclose(width / (2 * np.tan(degrees) * np.pi / 360), stated, rtol=2e-6, atol=0)]
    return float(width / 2 / np.tan(np.radians(matches[0] / 2))) if len(matches) == 1 else stated


def mount(position: Sequence[float], roll: float, pitch: float, yaw: float) -> Array:
    """Convert a pose with y to the right and angles in degrees. As in SELMA's files, a negative pitch looks up."""
    return pose((position[0], -position[1], position[2]), np.radians([roll, pitch, -yaw]))
