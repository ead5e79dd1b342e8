"""Depth from disparity."""

import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import kernel
from roadscene.maps import Depth, Disparity, Source
from roadscene.rig import Rig

DISPARITY_ERROR = np.interp(np.arange(256), [0, 1, 150, 180, 200, 215, 235], [2, 3, 2, 1.2, 0.8, 0.5, 0.35]).astype(
    np.float32
)
"""Pixels of error by a match's confidence, after the spread measured on KITTI 2015's training images."""
MIN_DISPARITY = 0.5
_STEREO, _FILLED = np.uint8(Source.STEREO), np.uint8(Source.FILLED)


def triangulate(disparity: Disparity, rig: Rig) -> Depth:
    return Depth(*_triangulate(disparity.pixels, disparity.confidence, *rig.depth_from_disparity))


@kernel
def _triangulate(pixels: Array, confidence: Array, scale: float, offset: float) -> tuple[Array, Array, Array]:
    metres, source, uncertainty = np.empty_like(pixels), np.empty_like(confidence), np.empty_like(pixels)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            uncertainty[y, x] = DISPARITY_ERROR[confidence[y, x]]
        for x in range(pixels.shape[1]):
            corrected = pixels[y, x] - np.float32(offset)
            known = (pixels[y, x] > 0) & (corrected >= np.float32(MIN_DISPARITY))
            inverse = np.float32(1) / corrected if known else np.float32(0)
            metres[y, x] = np.float32(scale) * inverse
            uncertainty[y, x] *= np.float32(scale) * inverse * inverse
            source[y, x] = (_STEREO if confidence[y, x] else _FILLED) * known
    return metres, source, uncertainty
