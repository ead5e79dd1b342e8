"""Rigid transforms as 4 x 4 matrices, named `target_from_source`."""

from collections.abc import Sequence

import numpy as np

from roadscene.arrays import Array
from roadscene.formulas import Value, formula
from roadscene.kernels import kernel

BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From z forward, x right, y down to x forward, y left, z up (REP 103)."""


def pose(position: Sequence[float] | Array = (0, 0, 0), roll_pitch_yaw: Sequence[float] | Array = (0, 0, 0)) -> Array:
    """Build a transform from metres and radians about the fixed x, y and z axes, as URDF does."""
    matrix = np.eye(4)
    if any(roll_pitch_yaw):
        from scipy.spatial.transform import Rotation  # Takes 0.2 s, which most runs can do without

        matrix[:3, :3] = Rotation.from_euler("xyz", roll_pitch_yaw).as_matrix()
    matrix[:3, 3] = position
    return matrix


def rigid(rows: Array) -> Array:
    """Return the rigid transform nearest to a 3 x 4 matrix whose digits were rounded."""
    left, _, right = np.linalg.svd(rows[:3, :3])
    matrix = pose(rows[:3, 3])
    matrix[:3, :3] = left @ right
    return matrix


def invert(transform: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3] = transform[:3, :3].T
    inverse[:3, 3] = -inverse[:3, :3] @ transform[:3, 3]
    return inverse


def transform_points(transform: Array, points: Array) -> Array:
    """Move [n, 3 or more] points into the target frame. Returns [n, 3] `float32`."""
    return _transform(transform[:3].astype(np.float32), np.require(points, np.float32, ["C", "W"]))


@kernel
def _transform(matrix: Array, points: Array) -> Array:
    """A matrix product would wake BLAS's threads, which then spin on the cores that the next task needs."""
    moved = np.empty((len(points), 3), np.float32)
    for index in range(len(points)):
        x, y, z = apply(matrix, points[index, 0], points[index, 1], points[index, 2])
        moved[index, 0], moved[index, 1], moved[index, 2] = x, y, z
    return moved


@formula
def apply(matrix: Value, x: Value, y: Value, z: Value) -> tuple[Value, Value, Value]:
    """Move a point by the first three rows of a matrix."""
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )
