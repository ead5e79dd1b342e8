"""What a vehicle would hit, and where it could drive.

Classes only suggest where the ground is. Whether a voxel is an obstacle goes by its height above that ground, so a
measured one counts whatever the network calls it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IS_GROUND
from roadscene.grid import LAYERS, Measured, Voxels, occupied_indices
from roadscene.kernels import kernel
from roadscene.rig import KITTI_LIDAR_HEIGHT

UNKNOWN, DRIVABLE, BLOCKED = -1, 0, 100
STEEPEST = 0.3
_CLEARANCE = 1.5  # Layers above the ground's top voxel; kerbs and roughness stay below
_SEEN_LAYERS = 5  # A cell is drivable only if a ray crossed it this near to the ground
_NEAR_CELLS, _PROBABLE, _NEARLY_CERTAIN = 10, 150, 225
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
    tops, lowest, lowest_measured = _column_heights(occupied, voxels.labels, voxels.measured)
    # Where nothing is called ground, things are taken to stand on it.
    ground = cv2.medianBlur(np.where(tops == _NO_GROUND, lowest, tops), 5).astype(np.float32)
    if (tops == _NO_GROUND).all():
        np.minimum(ground, (-KITTI_LIDAR_HEIGHT - voxels.grid.origin[2]) // voxels.grid.voxel_size, out=ground)
    highest_road = lowest_measured.astype(np.float32)
    limit_slope(ground)
    limit_slope(highest_road)
    overhead = vehicle_height / voxels.grid.voxel_size + 0.5
    grids = voxels.labels, voxels.measured
    in_the_way, occupancy = _judge(occupied, grids, tops, ground, highest_road, overhead)
    obstacles = _believable(occupied[in_the_way], voxels)
    occupancy[obstacles[:, 0], obstacles[:, 1]] = BLOCKED
    return Obstacles(obstacles, occupancy)


def _believable(indices: Array, voxels: Voxels) -> Array:
    """Keep what was measured, and what probably belongs to it. Other cells stay unknown.

    Stereo sees farther than it measures, so there what is nearly certain counts too. A lidar would have hit it.
    """
    at = tuple(indices.T)
    measured, beside = voxels.measured[at] == _OCCUPIED, np.zeros(voxels.labels.shape[:2], np.uint8)
    beside[at[0][measured], at[1][measured]] = 1
    near = cv2.dilate(beside, np.ones((2 * _NEAR_CELLS + 1,) * 2, np.uint8))[at[:2]]
    needed = np.where(near, _PROBABLE, np.inf if voxels.has_lidar else _NEARLY_CERTAIN)
    believable: Array = indices[measured | (voxels.confidence[at] >= needed)]
    return believable


@kernel
def _column_heights(occupied: Array, labels: Array, measured: Array) -> Array:
    """Return three layers for each column: the top of its ground, its lowest voxel, and its lowest measured one."""
    heights = np.full((3, labels.shape[0], labels.shape[1]), _NO_GROUND, np.uint8)
    for x, y, z in occupied:
        if IS_GROUND[labels[x, y, z]] and (heights[0, x, y] == _NO_GROUND or z == heights[0, x, y] + 1):
            heights[0, x, y] = z
        heights[1, x, y] = min(heights[1, x, y], z)
        if measured[x, y, z] == _OCCUPIED:
            heights[2, x, y] = min(heights[2, x, y], z)
    return heights


@kernel
def limit_slope(ground: Array) -> None:
    """Lower the ground wherever it rises more steeply than a road can. That also carries it under what hides it."""
    size_x, size_y = ground.shape
    for step in (1, -1):
        for x in range(1 if step > 0 else size_x - 2, size_x if step > 0 else -1, step):
            for y in range(size_y):
                ground[x, y] = min(ground[x, y], ground[x - step, y] + STEEPEST)
        for y in range(1 if step > 0 else size_y - 2, size_y if step > 0 else -1, step):
            for x in range(size_x):
                ground[x, y] = min(ground[x, y], ground[x, y - step] + STEEPEST)


@kernel
def _judge(
    occupied: Array, grids: tuple[Array, ...], tops: Array, ground: Array, highest_road: Array, overhead: float
) -> tuple[Array, Array]:
    labels, measured = grids
    occupancy = np.full(ground.shape, UNKNOWN, np.int8)
    for x in range(ground.shape[0]):
        for y in range(ground.shape[1]):
            if abs(tops[x, y] - ground[x, y]) <= _CLEARANCE:
                for z in range(tops[x, y] + 1, min(tops[x, y] + 1 + _SEEN_LAYERS, LAYERS)):
                    if measured[x, y, z] == _FREE:
                        occupancy[x, y] = DRIVABLE
    in_the_way = np.zeros(len(occupied), np.bool_)
    for index, (x, y, z) in enumerate(occupied):
        # What is called ground is believed, unless it was measured to rise more steeply than a road can.
        too_steep = measured[x, y, z] == _OCCUPIED and z - highest_road[x, y] > _CLEARANCE
        if _CLEARANCE < z - ground[x, y] <= overhead and (too_steep or not IS_GROUND[labels[x, y, z]]):
            in_the_way[index], occupancy[x, y] = True, UNKNOWN
    return in_the_way, occupancy
