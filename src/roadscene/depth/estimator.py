"""Disparity and depth from whichever of a stereo pair and a scan a frame has."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.config import Config
from roadscene.depth import fusion
from roadscene.depth.projection import Projected, project
from roadscene.depth.refinement import Refiner
from roadscene.depth.triangulation import triangulate
from roadscene.devices import uses_cuda
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.kernels import Workers
from roadscene.maps import Depth, Disparity
from roadscene.models.card import SHIPPED, task_folder
from roadscene.rig import Rig
from roadscene.stereo import StereoMatcher
from roadscene.vehicle_mask import VehicleMask

_POORLY_MATCHED = 0.15


def _sure_share(disparity: Disparity) -> float:
    return float((disparity.confidence[::4, ::4] >= fusion.SURE).mean())


class DepthEstimator:
    def __init__(self, config: Config) -> None:
        self._matcher = StereoMatcher(config.stereo, config.threads, config.device)
        self._fuse: Callable[[Projected, Disparity | None, Rig], Depth]
        self._triangulate: Callable[[Disparity, Rig], Depth]
        if uses_cuda(config.device):
            from roadscene.depth.fusion_cuda import CudaDepth

            self._fuse, self._triangulate = (on_gpu := CudaDepth()).fuse, on_gpu.triangulate
        else:
            self._fuse, self._triangulate = partial(fusion.fuse, workers=Workers(config.threads)), triangulate
        self._mask = VehicleMask(config.vehicle.camera_mask)
        self._fuses = config.depth.fuse_lidar
        shipped = SHIPPED / "depth" if config.preset == "accurate" else None
        folder = task_folder(Path(config.depth.model), "depth") if config.depth.model else shipped
        self._refiner = Refiner(folder, config.threads, config.device) if folder else None

    def __call__(self, frame: Frame, points: Array | None, notes: list[str]) -> tuple[Disparity | None, Depth | None]:
        """Take a checked frame and its usable points. What is left out is explained in `notes`."""
        if frame.depth is not None:
            metres = np.where(np.isfinite(frame.depth), frame.depth.clip(0), np.float32(0))
            return None, Depth.of_camera(self._mask(metres))
        assert frame.left is not None
        rig, disparity = frame.rig, None
        if frame.right is None:
            notes.append("No disparity: there is no right image.")
        else:
            disparity = self._match(frame.left, frame.right)
            if not rig.has_stereo:
                notes.append("No stereo depth: the cameras have no calibration. Give one with --rig.")
        calibrated = disparity if rig.has_stereo else None
        projected = self._usable_returns(rig, points, calibrated, notes)
        depth = self._fuse(projected, calibrated, rig) if projected else None
        if self._refiner and depth and projected:
            depth = self._refiner.fused(frame.left, depth, projected, calibrated, rig)
        if self._refiner and disparity:
            disparity = self._refiner.stereo(frame.left, disparity)
        depth = depth or (self._triangulate(disparity, rig) if disparity and calibrated else None)
        return disparity, depth and Depth(*map(self._mask, (depth.metres, depth.source, depth.uncertainty)))

    def _match(self, left: Array, right: Array) -> Disparity:
        disparity = self._matcher(left, right)
        # What little a swapped pair matches is wrong, and would become obstacles.
        share = _sure_share(disparity)
        if share < _POORLY_MATCHED and _sure_share(self._matcher(right, left)) > 3 * share + 0.05:
            raise BadFrameError("the cameras are swapped: the images match only with left and right exchanged")
        return Disparity(self._mask(disparity.pixels), self._mask(disparity.confidence))

    def _usable_returns(
        self, rig: Rig, points: Array | None, disparity: Disparity | None, notes: list[str]
    ) -> Projected | None:
        if points is None or not self._fuses or rig.left is None:
            return None
        if rig.left_from_lidar is None:
            notes.append("Depth leaves out the lidar: its pose against the camera is unknown. Give it by TF or --rig.")
            return None
        projected = project(points, rig.left, rig.left_from_lidar)
        if not len(projected.rows):
            notes.append("Depth leaves out the lidar: none of its returns is in the camera's view.")
            return None
        if (
            disparity
            and (share := fusion.agreement(projected, disparity, rig)) is not None
            and share < fusion.LEAST_AGREEMENT
        ):
            notes.append(
                "Depth leaves out the lidar: it disagrees with stereo throughout. "
                "Check the baseline, the lidar's pose and the sensors' clocks with `roadscene doctor`."
            )
            return None
        return projected
