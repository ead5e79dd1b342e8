"""The `fast` matcher on an NVIDIA GPU, with exactly the CPU's results."""

import numpy as np
from torch import Tensor

from roadscene.arrays import Array
from roadscene.config import StereoConfig
from roadscene.gpu import Stage
from roadscene.maps import Disparity
from roadscene.stereo import census, filters_cuda, sgm, sgm_cuda


class CudaMatcher:
    def __init__(self, config: StereoConfig) -> None:
        self._config, self._stage = config, Stage(_match)

    def __call__(self, left: Array, right: Array) -> Disparity:
        return Disparity(*self._stage(np.stack([census.smooth(left), census.smooth(right)]), self._config))


def _match(smooth: Tensor, config: StereoConfig) -> tuple[Tensor, Tensor]:
    steps = config.column_penalty, config.row_penalty
    winners, totals, margins = sgm_cuda.match(smooth, config.disparities, steps, config.jump_penalty)
    distinct = filters_cuda.blur(margins, sgm.MARGIN_WINDOW) >= sgm.NO_MARGIN + config.min_margin
    winners = filters_cuda.median(winners, sgm.MEDIAN_WINDOW) * distinct
    winners = filters_cuda.without_speckles(winners, config.speckle_size, sgm.SUBPIXELS)
    confidence = (255 - filters_cuda.blur(totals, sgm.COST_WINDOW)).clamp(min=1) * (winners != 0)
    return filters_cuda.fill_holes(winners), confidence
