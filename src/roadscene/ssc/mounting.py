"""Levelling and shifting any rig into the model's frame, which is that of KITTI's lidar."""

import numpy as np

from roadscene.arrays import Array
from roadscene.geometry import invert, pose, transform_points
from roadscene.kernels import kernel
from roadscene.rig import KITTI_LIDAR_HEIGHT, Rig

_REACH, _CELL = 16.0, 1.0
_INLIER_METRES = 0.08
_FEWEST_CELLS, _SMALLEST_SHARE = 20, 0.25
_STEEPEST = np.tan(np.radians(25))
# Within these of the stated mounting, it is more likely the road that slopes than the sensor that is misplaced.
_TRUSTED_METRES, _TRUSTED_SLOPE = 0.25, np.tan(np.radians(3))
_DRAWS = np.random.default_rng(0).random((150, 3))


def base_from_model(base_from_sensor: Array, points: Array | None) -> Array:
    """Return the model frame's pose: level, at KITTI's lidar's height above the road under the sensor.

    The road is the base frame's plane z = 0, unless [n, 3] `points` in the sensor's frame show it elsewhere.
    """
    x, y, height = base_from_sensor[:3, 3]
    stated = pose((x, y, KITTI_LIDAR_HEIGHT))
    if points is None:
        return stated
    plane = fit_ground(transform_points(pose((-x, -y, 0)) @ base_from_sensor, points), height)
    if plane is None:
        return stated
    if np.hypot(*plane[:2]) < _TRUSTED_SLOPE:
        return stated if abs(plane[2]) < _TRUSTED_METRES else pose((x, y, KITTI_LIDAR_HEIGHT + plane[2]))
    forward, up = np.array([1, 0, plane[0]]), np.array([-plane[0], -plane[1], 1])
    axes = np.array([forward, np.cross(up, forward), up])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    clearance = (height - plane[2]) * axes[2, 2]
    levelled = pose(base_from_sensor[:3, 3] + (KITTI_LIDAR_HEIGHT - clearance) * axes[2])
    levelled[:3, :3] = axes.T
    return levelled


def model_from_lidar(rig: Rig, points: Array) -> Array:
    transform: Array = invert(base_from_model(rig.lidar_mount, None if rig.on_road else points)) @ rig.lidar_mount
    return transform


def fit_ground(points: Array, sensor_height: float) -> Array | None:
    """Return (a, b, c) of the plane z = a x + b y + c on which most of the lowest points near x = y = 0 lie."""
    lowest = _lowest_per_cell(points)
    if len(lowest) < _FEWEST_CELLS:
        return None
    design, heights = np.column_stack([lowest[:, :2], np.ones(len(lowest))]), lowest[:, 2]
    triples = (_DRAWS * len(lowest)).astype(int)
    triples = triples[np.abs(np.linalg.det(design[triples])) > 4]
    planes = np.linalg.solve(design[triples], heights[triples, None])[..., 0]
    planes = planes[(np.hypot(planes[:, 0], planes[:, 1]) < _STEEPEST) & (planes[:, 2] < sensor_height - 0.1)]
    if not len(planes):
        return None
    inliers = np.abs(np.einsum("pi,ci->pc", planes, design) - heights) < _INLIER_METRES
    # Near cells count for more: the road is under the vehicle, and a field beside it may be larger.
    best = inliers[np.argmax((inliers / (3 + np.hypot(lowest[:, 0], 2 * lowest[:, 1])) ** 2).sum(axis=1))]
    if best.sum() < max(_FEWEST_CELLS, _SMALLEST_SHARE * len(lowest)):
        return None
    plane: Array = np.linalg.lstsq(design[best], heights[best], rcond=None)[0]
    return plane.round(5)


@kernel
def _lowest_per_cell(points: Array) -> Array:
    side = int(2 * _REACH / _CELL)
    lowest = np.full((side * side, 3), np.inf)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        if abs(x) < _REACH - 0.01 and abs(y) < _REACH - 0.01:
            cell = int((x + _REACH) / _CELL) * side + int((y + _REACH) / _CELL)
            if z < lowest[cell, 2]:
                lowest[cell, 0], lowest[cell, 1], lowest[cell, 2] = x, y, z
    found: Array = lowest[np.isfinite(lowest[:, 2])]
    return found
