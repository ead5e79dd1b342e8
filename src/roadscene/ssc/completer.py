"""From a scan, depth and labels, whichever exist, to a completed semantic grid."""

from collections.abc import Callable
from functools import partial

import numpy as np

from roadscene.arrays import Array
from roadscene.config import Config, SscConfig
from roadscene.devices import uses_cuda
from roadscene.errors import BadFrameError
from roadscene.geometry import invert
from roadscene.grid import LAYERS, VOXEL_SIZE, Grid, Voxels
from roadscene.kernels import Workers
from roadscene.maps import Depth, Segmentation, Source
from roadscene.models.card import WEIGHTS, read_card
from roadscene.rig import Camera, Rig
from roadscene.ssc import mounting
from roadscene.ssc.completion import Measurements, complete
from roadscene.ssc.models import load_model, model_path

_BLOCK = 16  # The network halves its pillars three times


def grid_for(config: SscConfig) -> Grid:
    """Return the smallest grid that the network takes and that covers the configured extent."""

    def voxels(metres: float, block: int) -> int:
        return block * int(np.ceil(round(metres / VOXEL_SIZE, 6) / block))

    ahead, behind = voxels(config.ahead, _BLOCK), voxels(config.behind, _BLOCK)
    beside = voxels(config.beside, _BLOCK // 2)
    return Grid((ahead + behind, 2 * beside, LAYERS), (-behind * VOXEL_SIZE, -beside * VOXEL_SIZE, Grid().origin[2]))


class SceneCompleter:
    def __init__(self, config: Config) -> None:
        self.grid, path = grid_for(config.ssc), model_path(config)
        self._complete: Callable[[Grid, Measurements], list[Array]]
        if uses_cuda(config.device) and (path / WEIGHTS).is_file() and read_card(path, "ssc").architecture == "pillars":
            from roadscene.ssc.completion_cuda import CudaCompletion

            self._complete = CudaCompletion(path)
        else:
            workers = Workers(config.threads)
            self._complete = partial(complete, load_model(path, config, workers), workers)

    def __call__(
        self, rig: Rig, points: Array | None, depth: Depth | None, segmentation: Segmentation | None, notes: list[str]
    ) -> Voxels:
        """`points` are [n, 3] as `usable_points` returns them. What is left out is explained in `notes`."""
        base_from_lidar, base_from_left = rig.lidar_mount, rig.left_mount
        points = points if points is not None and len(points) else None
        camera = rig.left if points is None or rig.left_from_lidar is not None else None
        if camera is None and (depth or segmentation):
            notes.append("The voxels leave out the camera: its calibration, or its pose against the lidar, is unknown.")
        if points is not None:
            base_from_model = mounting.base_from_model(base_from_lidar, None if rig.on_road else points)
        elif camera and depth and depth.source.any():
            if rig.on_road:
                base_from_model = mounting.base_from_model(
                    base_from_left if rig.base_from_lidar is None else base_from_lidar, None
                )
            else:
                base_from_model = mounting.base_from_model(base_from_left, _some_points(depth, camera))
        else:
            raise BadFrameError("there is nothing to complete: no usable lidar return, and no depth")

        model_from_left = invert(base_from_model) @ base_from_left
        given = Measurements(
            None if points is None else (points, invert(base_from_model) @ base_from_lidar),
            (depth, camera, model_from_left) if depth and camera else None,
            (segmentation, camera, model_from_left) if segmentation and camera else None,
        )
        labels, confidence, measured = self._complete(self.grid, given)
        return Voxels(labels, confidence, measured, self.grid, base_from_model, has_lidar=points is not None)


def _some_points(depth: Depth, camera: Camera) -> Array:
    step = max(depth.metres.shape[1] // 160, 1)
    rows, columns = (step * at for at in np.nonzero(depth.source[::step, ::step] == Source.STEREO))
    points: Array = camera.rays_at(columns, rows) * depth.metres[rows, columns, None]
    return points
