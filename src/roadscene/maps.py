"""What the image tasks produce: arrays of the left image's height and width."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from roadscene.arrays import Array

_SAMPLED_PIXELS = 120_000


def reciprocal(values: Array) -> Array:
    """Convert between depth and inverse depth. 0 stands for unknown, in both."""
    inverse: Array = np.divide(1, values, np.zeros_like(values), where=values > 0)
    return inverse


def sampling_step(pixels: int) -> int:
    """Return the rows and columns from one pixel to the next of those in a depth map that are put into voxels."""
    return max(round(math.sqrt(pixels / _SAMPLED_PIXELS)), 1)


@dataclass(frozen=True, eq=False)
class Disparity:
    pixels: Array
    """`float32`: x left - x right, 0 where unknown."""
    confidence: Array
    """`uint8`: 0 where unknown or filled in, up to 255 for a perfect match."""


class Source(IntEnum):
    UNKNOWN = 0
    LIDAR = 1
    STEREO = 2
    FILLED = 3


@dataclass(frozen=True, eq=False)
class Depth:
    metres: Array
    """`float32`, along the optical axis; 0 where unknown."""
    source: Array
    """`uint8` of `Source`."""
    uncertainty: Array
    """`float32`: the standard deviation in metres; 0 where unknown."""

    @classmethod
    def of_camera(cls, metres: Array) -> "Depth":
        """Describe a camera's own depth, whose errors are taken to be those of a small stereo pair."""
        return cls(metres, (metres > 0) * np.uint8(Source.STEREO), np.float32(0.005) * metres * metres)


@dataclass(frozen=True, eq=False)
class Segmentation:
    labels: Array
    """`uint8` Cityscapes train ids; IGNORE where the camera sees its own vehicle."""
    confidence: Array
    """`uint8`: the probability of that label, times 255."""
