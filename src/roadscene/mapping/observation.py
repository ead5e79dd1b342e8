"""What one frame gives the map."""

from dataclasses import dataclass

import numpy as np

from roadscene.arrays import Array
from roadscene.config import Config
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.grid import Voxels, occupied_indices
from roadscene.maps import Depth, Source, sampling_step
from roadscene.scans import usable_points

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
            return cls(frame.stamp, points, rig.lidar_mount, completion)
        if depth is None or rig.left is None:
            raise BadFrameError("there is nothing to map: no usable lidar return, and no depth with its calibration")
        step = sampling_step(depth.metres.size)
        metres, source, error = (part[::step, ::step] for part in (depth.metres, depth.source, depth.uncertainty))
        rows, columns = np.nonzero(
            (metres > 0) & (source != Source.FILLED) & (error < _LARGEST_ERROR * config.map.voxel_size)
        )
        points = rig.left.rays_at(step * columns, step * rows) * metres[rows, columns, None]
        return cls(frame.stamps.left, points, rig.left_mount, completion)
