"""Depth from disparity."""

import numpy as np

from roadscene.arrays import Array
from roadscene.formulas import Value, formula, where
from roadscene.kernels import kernel
from roadscene.maps import Depth, Disparity, Source
from roadscene.rig import Rig

DISPARITY_ERROR = np.interp(np.arange(256), [0, 1, 150, 180, 200, 215, 235], [2, 3, 2, 1.2, 0.8, 0.5, 0.35]).astype(
    np.float32
)
"""Pixels of error by a match's confidence, after the spread measured on KITTI 2015's training images."""
MIN_DISPARITY = 0.5
_STEREO, _FILLED = np.uint8(Source.STEREO), np.uint8(Source.FILLED)
F = np.float32


def triangulate(disparity: Disparity, rig: Rig) -> Depth:
    return Depth(*_triangulate(disparity.pixels, disparity.confidence, *rig.depth_from_disparity))


@formula
def corrected(disparity: Value, offset: Value) -> Value:
    """Return the disparity less the cameras' offset, or 0 where that is too small to give a depth."""
    return where((disparity > 0) & (disparity - offset >= F(MIN_DISPARITY)), disparity - offset, F(0))


@formula
def depth_at(
    disparity: Value, confidence: Value, error: Value, scale: Value, offset: Value
) -> tuple[Value, Value, Value]:
    """Return a pixel's parts of `Depth`."""
    pixels = corrected(disparity, offset)
    inverse = where(pixels > 0, F(1) / pixels, F(0))
    return scale * inverse, where(confidence > 0, _STEREO, _FILLED) * (pixels > 0), error * (scale * inverse * inverse)


@kernel
def _triangulate(pixels: Array, confidence: Array, scale: float, offset: float) -> tuple[Array, Array, Array]:
    metres, source, uncertainty = np.empty_like(pixels), np.empty_like(confidence), np.empty_like(pixels)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            uncertainty[y, x] = DISPARITY_ERROR[confidence[y, x]]
        for x in range(pixels.shape[1]):
            metres[y, x], source[y, x], uncertainty[y, x] = depth_at(
                pixels[y, x], confidence[y, x], uncertainty[y, x], F(scale), F(offset)
            )
    return metres, source, uncertainty
