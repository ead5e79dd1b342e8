"""From a rectified pair to disparity."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.config import StereoConfig
from roadscene.errors import RoadsceneError, require_extra
from roadscene.images import check_pair, to_grey
from roadscene.kernels import Workers
from roadscene.maps import Disparity
from roadscene.stereo import sgm
from roadscene.stereo.holes import fill_holes
from roadscene.stereo.speckles import remove_speckles

MARGIN_WINDOW = 15
COST_WINDOW = 5
_OPENCV_MIN_SIDE = 64  # Keeps the image larger than its blocks and stripes
_OPENCV_CONFIDENCE = 200  # It gives none of its own


class StereoMatcher:
    def __init__(self, config: StereoConfig | None = None, threads: int = 0, device: str = "cpu") -> None:
        self.config = config or StereoConfig()
        self._match: Callable[..., sgm.Matches] = partial(sgm.match, workers=Workers(threads))
        if device == "cuda" and self.config.matcher == "fast":
            for module in ("torch", "triton"):
                require_extra("cuda", module, "--device cuda")
            import torch

            from roadscene.stereo import sgm_cuda

            if not torch.cuda.is_available():
                raise RoadsceneError("--device cuda was given, and PyTorch finds no GPU")
            self._match = sgm_cuda.match

    def __call__(self, left: Array, right: Array) -> Disparity:
        """Match two rectified `uint8` images of one size, grey or RGB."""
        check_pair(left, right)
        match = self._fast if self.config.matcher == "fast" else self._opencv
        return match(to_grey(left), to_grey(right))

    def _fast(self, left: Array, right: Array) -> Disparity:
        config = self.config
        steps = config.column_penalty, config.row_penalty
        winners, totals, margins = self._match(left, right, config.disparities, steps, config.jump_penalty)
        # Smoothing carries a disparity into sky and blank walls. There it costs no less than its rivals.
        mean_margins = cv2.blur(margins, (MARGIN_WINDOW, MARGIN_WINDOW), borderType=cv2.BORDER_REPLICATE)
        winners = cv2.medianBlur(winners, 3)
        winners *= mean_margins >= sgm.NO_MARGIN + config.min_margin
        remove_speckles(winners, config.speckle_size, sgm.SUBPIXELS)
        confidence = np.maximum(255 - cv2.blur(totals, (COST_WINDOW, COST_WINDOW), borderType=cv2.BORDER_REPLICATE), 1)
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
