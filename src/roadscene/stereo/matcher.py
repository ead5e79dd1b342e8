"""From a rectified pair to disparity."""

from collections.abc import Callable

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.config import StereoConfig
from roadscene.devices import uses_cuda
from roadscene.images import check_pair, to_grey
from roadscene.kernels import Workers
from roadscene.maps import Disparity
from roadscene.stereo import sgm
from roadscene.stereo.holes import fill_holes
from roadscene.stereo.speckles import remove_speckles

_OPENCV_MIN_SIDE = 64  # Keeps the image larger than its blocks and stripes
_OPENCV_CONFIDENCE = 200  # It gives none of its own


class StereoMatcher:
    def __init__(self, config: StereoConfig | None = None, threads: int = 0, device: str = "cpu") -> None:
        self.config = config or StereoConfig()
        self._workers = Workers(threads)
        self._match: Callable[[Array, Array], Disparity] = self._fast if self.config.matcher == "fast" else self._opencv
        if self.config.matcher == "fast" and uses_cuda(device):
            from roadscene.stereo.matcher_cuda import CudaMatcher

            self._match = CudaMatcher(self.config)

    def __call__(self, left: Array, right: Array) -> Disparity:
        """Match two rectified `uint8` images of one size, grey or RGB."""
        check_pair(left, right)
        return self._match(to_grey(left), to_grey(right))

    def _fast(self, left: Array, right: Array) -> Disparity:
        config = self.config
        steps = config.column_penalty, config.row_penalty
        winners, totals, margins = sgm.match(left, right, config.disparities, steps, config.jump_penalty, self._workers)
        # Smoothing carries a disparity into sky and blank walls. There it costs no less than its rivals.
        winners = cv2.medianBlur(winners, sgm.MEDIAN_WINDOW)
        winners *= _blur(margins, sgm.MARGIN_WINDOW) >= sgm.NO_MARGIN + config.min_margin
        remove_speckles(winners, config.speckle_size, sgm.SUBPIXELS)
        confidence = np.maximum(255 - _blur(totals, sgm.COST_WINDOW), 1)
        confidence *= winners != 0
        return Disparity(fill_holes(winners), confidence)

    def _opencv(self, left: Array, right: Array) -> Disparity:
        """OpenCV leaves its first `disparities` columns empty, so both images are padded by as many (Righetto)."""
        config = self.config
        padding, area = 16 * -(-config.disparities // 16), config.block_size**2
        if config.matcher == "thesis":
            matcher, border = cv2.StereoSGBM.create(0, padding, config.block_size), cv2.BORDER_CONSTANT
        else:
            border = cv2.BORDER_REPLICATE
            matcher = cv2.StereoSGBM.create(
                numDisparities=padding,
                blockSize=config.block_size,
                P1=8 * area,
                P2=32 * area,
                disp12MaxDiff=1,
                preFilterCap=63,
                uniquenessRatio=10,
                speckleWindowSize=config.speckle_size,
                speckleRange=2,
                mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
            )
        height, width = left.shape
        below, beside = max(_OPENCV_MIN_SIDE - height, 0), max(_OPENCV_MIN_SIDE - width, 0)
        padded = [cv2.copyMakeBorder(side, 0, below, padding, beside, border) for side in (left, right)]
        sixteenths = np.maximum(matcher.compute(padded[0], padded[1])[:height, padding : padding + width], 0)
        return Disparity(sixteenths * np.float32(1 / 16), (sixteenths > 0) * np.uint8(_OPENCV_CONFIDENCE))


def _blur(image: Array, side: int) -> Array:
    return cv2.blur(image, (side, side), borderType=cv2.BORDER_REPLICATE)
