"""From a scan, depth and labels, whichever exist, to a completed semantic grid."""

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import SHOWS_VOXEL_CLASS
from roadscene.config import Config, SscConfig
from roadscene.errors import BadFrameError
from roadscene.geometry import invert
from roadscene.grid import LAYERS, VOXEL_SIZE, Grid, Voxels, occupied_indices
from roadscene.kernels import Workers
from roadscene.maps import Depth, Segmentation, Source
from roadscene.rig import ASSUMED_BASE_FROM_LEFT, ASSUMED_BASE_FROM_LIDAR, Camera, Rig
from roadscene.ssc import decoding, mounting
from roadscene.ssc.evidence import gather_evidence
from roadscene.ssc.models import load_model
from roadscene.ssc.visibility import seen_classes

_BLOCK = 16  # The network halves its pillars three times
# What a sure pixel adds to the logits of the classes that it can show. A lidar's classes deserve more trust.
_SUPPORT = np.zeros((256, SHOWS_VOXEL_CLASS.shape[1] - 1), np.float32)
_SUPPORT[: len(SHOWS_VOXEL_CLASS)] = 2.5 * SHOWS_VOXEL_CLASS[:, 1:]
_SUPPORT_WITHOUT_LIDAR = 2 * _SUPPORT


def grid_for(config: SscConfig) -> Grid:
    """Return the smallest grid that the network takes and that covers the configured extent."""

    def voxels(metres: float, block: int) -> int:
        return block * int(np.ceil(round(metres / VOXEL_SIZE, 6) / block))

    ahead, behind, beside = (
        voxels(config.ahead, _BLOCK),
        voxels(config.behind, _BLOCK),
        voxels(config.beside, _BLOCK // 2),
    )
    return Grid((ahead + behind, 2 * beside, LAYERS), (-behind * VOXEL_SIZE, -beside * VOXEL_SIZE, Grid().origin[2]))


class SceneCompleter:
    def __init__(self, config: Config) -> None:
        self.grid, self._workers = grid_for(config.ssc), Workers(config.threads)
        self._model = load_model(config, self._workers)

    def __call__(
        self, rig: Rig, points: Array | None, depth: Depth | None, segmentation: Segmentation | None, notes: list[str]
    ) -> Voxels:
        """`points` are [n, 3] as `usable_points` returns them. What is left out is explained in `notes`."""
        base_from_lidar = ASSUMED_BASE_FROM_LIDAR if rig.base_from_lidar is None else rig.base_from_lidar
        base_from_left = ASSUMED_BASE_FROM_LEFT if rig.base_from_left is None else rig.base_from_left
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
        evidence = gather_evidence(
            self.grid,
            None if points is None else (points, invert(base_from_model) @ base_from_lidar),
            (depth, camera, model_from_left) if depth and camera else None,
            self._workers,
        )
        prediction, outputs = self._model(evidence), tuple(np.empty(self.grid.shape, np.uint8) for _ in range(3))
        thresholds = self._model.thresholds(has_lidar=points is not None)
        measurements = evidence.hits, evidence.crossed, evidence.surfaces
        self._workers.over_rows(
            decoding.decide_occupancy, self.grid.shape[0], prediction.logits, thresholds, *measurements, outputs
        )
        labels, confidence, measured = outputs
        occupied = occupied_indices(labels)
        if segmentation and camera:
            seen = seen_classes(occupied, self.grid, segmentation, camera, model_from_left)
        else:
            seen = np.zeros(len(occupied), np.uint8), np.zeros(len(occupied), np.uint8)
        prediction.classify(occupied, seen, _SUPPORT_WITHOUT_LIDAR if points is None else _SUPPORT, labels)
        return Voxels(labels, confidence, measured, self.grid, base_from_model, has_lidar=points is not None)


def _some_points(depth: Depth, camera: Camera) -> Array:
    step = max(depth.metres.shape[1] // 160, 1)
    rows, columns = (step * at for at in np.nonzero(depth.source[::step, ::step] == Source.STEREO))
    points: Array = camera.rays_at(columns, rows) * depth.metres[rows, columns, None]
    return points
