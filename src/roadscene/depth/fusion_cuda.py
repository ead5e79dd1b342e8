"""Triangulation and fusion on an NVIDIA GPU, by the CPU's formulas."""

import numpy as np
import torch
from torch import Tensor, nn

from roadscene import gpu
from roadscene.depth import fusion
from roadscene.depth.projection import Projected
from roadscene.depth.triangulation import DISPARITY_ERROR, corrected, depth_at
from roadscene.maps import Depth, Disparity
from roadscene.rig import Camera, Rig
from roadscene.stereo.filters_cuda import median


class CudaDepth:
    def __init__(self) -> None:
        self._errors = gpu.constant(DISPARITY_ERROR)
        self._triangulation, self._fusion = gpu.Stage(self._triangulate), gpu.Stage(self._fuse)

    def triangulate(self, disparity: Disparity, rig: Rig) -> Depth:
        return Depth(*self._triangulation(disparity.pixels, disparity.confidence, *rig.depth_from_disparity))

    def fuse(self, projected: Projected, disparity: Disparity | None, rig: Rig) -> Depth:
        returns = gpu.padded(np.column_stack(projected), 0)
        return Depth(*self._fusion(returns, rig.left, *fusion.stereo_arguments(disparity, rig)))

    def _triangulate(self, pixels: Tensor, confidence: Tensor, scale: float, offset: float) -> list[Tensor]:
        metres, source, uncertainty = depth_at(pixels, confidence, self._errors[confidence.int()], scale, offset)
        return [metres, source.byte(), uncertainty]

    def _fuse(
        self, returns: Tensor, camera: Camera, pixels: Tensor, confidence: Tensor, scale: float, offset: float
    ) -> list[Tensor]:
        inverse_depths, rows = _draw_lines(returns, camera)
        above, below = (nearest + 1 for nearest in gpu.nearest_known(inverse_depths > 0, 0))
        below = nn.functional.pad(below[1:], (0, 0, 0, 1), value=camera.height + 1)
        inverse_depths = nn.functional.pad(inverse_depths, (0, 0, 1, 1))
        rows = nn.functional.pad(rows, (0, 0, 1, 1), value=fusion.NO_RETURN)
        y, matched = torch.arange(camera.height, device=rows.device)[:, None], corrected(pixels, offset) / scale
        values = inverse_depths.gather(0, above), inverse_depths.gather(0, below)
        lidar = fusion.between_returns(
            *values, y - rows.gather(0, above), rows.gather(0, below) - y, matched, camera.fy
        )
        metres, source, uncertainty = fusion.combined(
            *lidar, matched, self._errors[confidence.int()] / scale, confidence
        )
        smooth = median(metres, fusion.MEDIAN_WINDOW)
        return [torch.where((smooth > 0) & (metres > 0), smooth, metres), source.byte(), uncertainty]


def _draw_lines(returns: Tensor, camera: Camera) -> tuple[Tensor, Tensor]:
    """Each pixel takes the nearest return of its row, and of equally near ones the foremost, as on the CPU."""
    (columns, rows, inverse_depths), spread = returns.T, fusion.spread_of(camera)
    offsets = torch.arange(-spread, spread + 1, device=returns.device)[:, None]
    x, y = (columns.double() + 0.5).long() + offsets, (rows.double() + 0.5).long()
    # Positive floats sort as their bits do, so one key of 64 bits ranks both, and names the return.
    keys = (spread - offsets.abs()) << 55 | inverse_depths.contiguous().view(torch.int32).long() << 24
    keys = keys | len(returns) - 1 - torch.arange(len(returns), device=returns.device)
    keys = keys * ((x >= 0) & (x < camera.width) & (inverse_depths > 0))
    best = keys.new_zeros(camera.height * camera.width)
    best.scatter_reduce_(0, (y * camera.width + x.clamp(0, camera.width - 1)).flatten(), keys.flatten(), "amax")
    best = best.view(camera.height, camera.width)
    winners = len(returns) - 1 - (best & (1 << 24) - 1)
    return inverse_depths[winners] * (best > 0), rows[winners]
