"""What one frame gives the map."""

from dataclasses import dataclass

import numpy as np

from roadscene.arrays import Array
from roadscene.config import Config
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.grid import Voxels, occupied_indices
from roadscene.maps import Depth, Source
from roadscene.rig import ASSUMED_BASE_FROM_LEFT, ASSUMED_BASE_FROM_LIDAR
from roadscene.scans import usable_points

_SAMPLED_PIXELS = 120_000
_LARGEST_ERROR = 1.5  # In voxels


@dataclass(frozen=True, eq=False)
class Completion:
    """The occupied voxels of a completed grid, column by column from the bottom up."""

    centres: Array
    labels: Array
    confidence: Array
    base_from_frame: Array

    @classmethod
    def of_voxels(cls, voxels: Voxels) -> "Completion":
        labels, confidence, _ = voxels.at(indices := occupied_indices(voxels.labels))
        return cls(voxels.grid.centres(indices), labels, confidence, voxels.base_from_model)


@dataclass(frozen=True, eq=False)
class Observation:
    stamp: int
    points: Array
    """[n, 3] `float32`, in the sensor's frame."""
    base_from_sensor: Array
    completion: Completion | None = None

    @classmethod
    def of_frame(
        cls, frame: Frame, depth: Depth | None, completion: Completion | None, config: Config
    ) -> "Observation":
        """Take the lidar's returns, or else the pixels whose depth is about as exact as a voxel."""
        rig = frame.rig
        if frame.scan is not None and len(points := usable_points(frame.scan, rig, config.vehicle)):
            mount = ASSUMED_BASE_FROM_LIDAR if rig.base_from_lidar is None else rig.base_from_lidar
            return cls(frame.stamp, points, mount, completion)
        if depth is None or rig.left is None:
            raise BadFrameError("there is nothing to map: no usable lidar return, and no depth with its calibration")
        step = max(round(np.sqrt(depth.metres.size / _SAMPLED_PIXELS)), 1)
        metres, source, error = (part[::step, ::step] for part in (depth.metres, depth.source, depth.uncertainty))
        rows, columns = np.nonzero(
            (metres > 0) & (source != Source.FILLED) & (error < _LARGEST_ERROR * config.map.voxel_size)
        )
        points = rig.left.rays_at(step * columns, step * rows) * metres[rows, columns, None]
        mount = ASSUMED_BASE_FROM_LEFT if rig.base_from_left is None else rig.base_from_left
        return cls(frame.stamps.left, points, mount, completion)
