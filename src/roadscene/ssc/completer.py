"""From a scan, depth and labels, whichever exist, to a completed semantic grid."""

from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import SHOWS_VOXEL_CLASS
from roadscene.config import Config, SscConfig
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.geometry import invert
from roadscene.grid import LAYERS, VOXEL_SIZE, Grid, Voxels, occupied_indices
from roadscene.kernels import Workers
from roadscene.maps import Depth, Segmentation, Source
from roadscene.models.card import ONNX, SHIPPED, read_card
from roadscene.models.runtime import OnnxNetwork
from roadscene.rig import ASSUMED_BASE_FROM_LEFT, ASSUMED_BASE_FROM_LIDAR, Camera, Rig
from roadscene.ssc import decoding, mounting
from roadscene.ssc.evidence import gather_evidence
from roadscene.ssc.visibility import seen_classes

_BLOCK = 16  # The network halves its pillars three times
_COMPATIBLE = np.zeros((256, SHOWS_VOXEL_CLASS.shape[1] - 1), np.float32)
_COMPATIBLE[: len(SHOWS_VOXEL_CLASS)] = SHOWS_VOXEL_CLASS[:, 1:]


def grid_for(config: SscConfig) -> Grid:
    """Return the smallest grid that the network takes and that covers the configured extent."""

    def voxels(metres: float, block: int) -> int:
        return block * int(np.ceil(round(metres / VOXEL_SIZE, 6) / block))

    ahead, behind, beside = voxels(config.ahead, _BLOCK), voxels(config.behind, _BLOCK), voxels(config.beside, _BLOCK // 2)
    return Grid((ahead + behind, 2 * beside, LAYERS), (-behind * VOXEL_SIZE, -beside * VOXEL_SIZE, Grid().origin[2]))


class SceneCompleter:
    def __init__(self, config: Config) -> None:
        self._folder = Path(config.ssc.model) if config.ssc.model else SHIPPED / "ssc"
        self.card = read_card(self._folder, "ssc")
        self._network = OnnxNetwork(self._folder / ONNX, config.threads, config.device)
        self.grid, self._workers = grid_for(config.ssc), Workers(config.threads)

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
                base_from_model = mounting.base_from_model(base_from_left if rig.base_from_lidar is None else base_from_lidar, None)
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
        logits, features, class_weights = self._predict(evidence.pillars(self._workers))
        outputs = tuple(np.empty(self.grid.shape, np.uint8) for _ in range(3))
        measurements = evidence.hits, evidence.crossed, evidence.surfaces
        self._workers.over_rows(decoding.decide_occupancy, self.grid.shape[0], logits, *measurements, outputs)
        occupied = occupied_indices(outputs[0])
        if segmentation and camera:
            seen = seen_classes(occupied, self.grid, segmentation, camera, model_from_left)
        else:
            seen = np.zeros(len(occupied), np.uint8), np.zeros(len(occupied), np.uint8)
        self._workers.over_rows(decoding.classify, len(occupied), occupied, features, class_weights, seen, _COMPATIBLE, outputs)
        labels, confidence, measured = outputs
        return Voxels(labels, confidence, measured, self.grid, base_from_model)

    def _predict(self, pillars: Array) -> tuple[Array, Array, Array]:
        outputs = self._network(pillars[None])
        width, plan = outputs[-1].shape[-1], (1, *pillars.shape[:2])
        if [output.shape for output in outputs] != [(*plan, 4 * LAYERS), (*plan, width), (LAYERS, _COMPATIBLE.shape[1], width)]:
            raise RoadsceneError(f"{self._folder / ONNX} does not give the outputs of a completion model")
        return outputs[0][0], outputs[1][0], outputs[2]


def _some_points(depth: Depth, camera: Camera) -> Array:
    step = max(depth.metres.shape[1] // 160, 1)
    rows, columns = (step * at for at in np.nonzero(depth.source[::step, ::step] == Source.STEREO))
    points: Array = camera.rays_at(columns, rows) * depth.metres[rows, columns, None]
    return points
