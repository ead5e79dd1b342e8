"""A scan as the left camera would see it."""

from typing import NamedTuple

import numpy as np

from roadscene.arrays import Array
from roadscene.geometry import apply
from roadscene.kernels import kernel
from roadscene.maps import reciprocal
from roadscene.rig import Camera, Rig

_NEAREST_METRES = 0.3
_CELL_RADIANS = 0.0055
_REACH_ROWS = 2  # Cells above and below a point in which what hides it is looked for
_NEARER = 1.12


class Projected(NamedTuple):
    columns: Array
    rows: Array
    """[n] `float32` pixels, which round to a pixel of the image."""
    inverse_depths: Array

    @property
    def pixels(self) -> tuple[Array, Array]:
        return np.rint(self.rows).astype(int), np.rint(self.columns).astype(int)

    def as_map(self, camera: Camera) -> Array:
        """Return [height, width] `float32` inverse depth, 0 where there is no point."""
        sparse = np.zeros((camera.height, camera.width), np.float32)
        np.maximum.at(sparse, self.pixels, self.inverse_depths)
        return sparse


def project(points: Array, camera: Camera, camera_from_lidar: Array) -> Projected:
    """Project [n, 3] points, without those that the lidar sees past the edge of something that the camera does not."""
    matrix = np.round(camera_from_lidar[:3], 9).astype(np.float32)
    return Projected(*_project(points, matrix, camera.intrinsics, camera.width, camera.height))


def lidar_depth(points: Array, rig: Rig) -> Array | None:
    """Return the left camera's sparse depth in metres, or None if the rig does not place the lidar."""
    if rig.left is None or rig.left_from_lidar is None:
        return None
    return reciprocal(project(points, rig.left, rig.left_from_lidar).as_map(rig.left))


@kernel
def _project(
    points: Array, matrix: Array, intrinsics: tuple[float, float, float, float], width: int, height: int
) -> tuple[Array, Array, Array]:
    fx, fy, cx, cy = intrinsics
    per_cell = 1 / max(fx * _CELL_RADIANS, 1)
    nearest = np.zeros((int(height * per_cell) + 2 + 2 * _REACH_ROWS, int(width * per_cell) + 4), np.float32)
    seen, count = np.empty((3, len(points)), np.float32), 0
    for index in range(len(points)):
        x, y, z = apply(matrix, points[index, 0], points[index, 1], points[index, 2])
        if z < _NEAREST_METRES:
            continue
        u, v = fx * x / z + cx, fy * y / z + cy
        if -0.49 < u < width - 0.51 and -0.49 < v < height - 0.51:
            seen[0, count], seen[1, count], seen[2, count] = u, v, 1 / z
            cell = int((seen[1, count] + 0.5) * per_cell) + _REACH_ROWS, int((seen[0, count] + 0.5) * per_cell) + 1
            nearest[cell] = max(nearest[cell], seen[2, count])
            count += 1

    kept = 0
    for index in range(count):
        u, v, inverse = seen[0, index], seen[1, index], seen[2, index]
        row, column = int((v + 0.5) * per_cell) + _REACH_ROWS, int((u + 0.5) * per_cell) + 1
        above = below = left = right = np.float32(0)
        for down in range(-_REACH_ROWS, _REACH_ROWS + 1):
            a, b, c = nearest[row + down, column - 1], nearest[row + down, column], nearest[row + down, column + 1]
            left, right = max(left, a, b), max(right, b, c)
            if down < 0:
                above = max(above, a, b, c)
            else:
                below = max(below, a, b, c)
        # The ground is nearer only below a point, and an edge only to one side. What hides it is all around.
        if min(above, below, left, right) < _NEARER * inverse:
            seen[0, kept], seen[1, kept], seen[2, kept] = u, v, inverse
            kept += 1
    return seen[0, :kept], seen[1, :kept], seen[2, :kept]
