"""What a vehicle would hit, and where it could drive.

Classes only suggest where the ground is. Whether a voxel is an obstacle goes by its height above that ground, so a
measured one counts whatever the network calls it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import GROUND_CLASSES, VOXEL_CLASSES
from roadscene.grid import LAYERS, Measured, Voxels, occupied_indices
from roadscene.kernels import kernel
from roadscene.rig import KITTI_LIDAR_HEIGHT

UNKNOWN, DRIVABLE, BLOCKED = -1, 0, 100
_IS_GROUND = np.isin(VOXEL_CLASSES, GROUND_CLASSES)
_STEEPEST = 0.3
_CLEARANCE = 1.5  # Layers above the ground's top voxel; kerbs and roughness stay below
_SEEN_LAYERS = 5  # A cell is drivable only if a ray crossed it this near to the ground
_LEAST_CONFIDENCE = 180  # A less likely guess leaves its cell unknown
_NO_GROUND = 255
_FREE, _OCCUPIED = int(Measured.FREE), int(Measured.OCCUPIED)


@dataclass(frozen=True, eq=False)
class Obstacles:
    voxels: Array
    """[n, 3] indices."""
    occupancy: Array
    """[x, y] `int8`: UNKNOWN, DRIVABLE or BLOCKED."""


def find_obstacles(voxels: Voxels, vehicle_height: float) -> Obstacles:
    occupied = occupied_indices(voxels.labels)
    tops, lowest = _ground_tops(occupied, voxels.labels)
    # Where nothing is called ground, things are taken to stand on it.
    ground = cv2.medianBlur(np.where(tops == _NO_GROUND, lowest, tops), 5).astype(np.float32)
    if (tops == _NO_GROUND).all():
        np.minimum(ground, (-KITTI_LIDAR_HEIGHT - voxels.grid.origin[2]) // voxels.grid.voxel_size, out=ground)
    _limit_slope(ground)
    overhead = vehicle_height / voxels.grid.voxel_size + 0.5
    hit, occupancy = _judge(occupied, voxels.confidence, voxels.measured, tops, ground, overhead)
    return Obstacles(occupied[hit], occupancy)


@kernel
def _ground_tops(occupied: Array, labels: Array) -> tuple[Array, Array]:
    """Return the top layer of each column's lowest run of ground, of two layers at most; and each column's lowest layer."""
    tops, lowest = np.full(labels.shape[:2], _NO_GROUND, np.uint8), np.full(labels.shape[:2], _NO_GROUND, np.uint8)
    for x, y, z in occupied:
        lowest[x, y] = min(lowest[x, y], z)
        if _IS_GROUND[labels[x, y, z]] and z <= lowest[x, y] + 1:
            tops[x, y] = z
    return tops, lowest


@kernel
def _limit_slope(ground: Array) -> None:
    """Lower the ground wherever it rises more steeply than a road can. That also carries it under what hides it."""
    size_x, size_y = ground.shape
    for step in (1, -1):
        for x in range(1 if step > 0 else size_x - 2, size_x if step > 0 else -1, step):
            for y in range(size_y):
                ground[x, y] = min(ground[x, y], ground[x - step, y] + _STEEPEST)
        for y in range(1 if step > 0 else size_y - 2, size_y if step > 0 else -1, step):
            for x in range(size_x):
                ground[x, y] = min(ground[x, y], ground[x, y - step] + _STEEPEST)


@kernel
def _judge(
    occupied: Array, confidence: Array, measured: Array, tops: Array, ground: Array, overhead: float
) -> tuple[Array, Array]:
    occupancy = np.full(ground.shape, UNKNOWN, np.int8)
    for x in range(ground.shape[0]):
        for y in range(ground.shape[1]):
            if abs(tops[x, y] - ground[x, y]) <= _CLEARANCE:
                for z in range(tops[x, y] + 1, min(tops[x, y] + 1 + _SEEN_LAYERS, LAYERS)):
                    if measured[x, y, z] == _FREE:
                        occupancy[x, y] = DRIVABLE
    hit = np.zeros(len(occupied), np.bool_)
    for index, (x, y, z) in enumerate(occupied):
        height = z - ground[x, y]
        if _CLEARANCE < height <= overhead:
            hit[index] = measured[x, y, z] == _OCCUPIED or confidence[x, y, z] >= _LEAST_CONFIDENCE
            occupancy[x, y] = BLOCKED if hit[index] or occupancy[x, y] == BLOCKED else UNKNOWN
    return hit, occupancy
