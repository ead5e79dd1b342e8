"""Which pixel shows each voxel, if any does."""

import numpy as np

from roadscene.arrays import Array
from roadscene.geometry import apply, invert
from roadscene.grid import Grid
from roadscene.kernels import kernel
from roadscene.maps import Segmentation
from roadscene.rig import Camera

_CELLS_PER_RADIAN = 180
_BEHIND_METRES = 0.7  # How far behind the nearest surface a voxel still belongs to it
_NEAREST_METRES = 0.5


def seen_classes(
    voxels: Array, grid: Grid, segmentation: Segmentation, camera: Camera, model_from_camera: Array
) -> tuple[Array, Array]:
    """Return the pixel's label and confidence for [n, 3] occupied voxels. Hidden voxels get a confidence of 0."""
    camera_from_index = grid.metres_from_index(invert(model_from_camera))
    matrix, cell = np.round(camera_from_index, 9).astype(np.float32), max(camera.fx / _CELLS_PER_RADIAN, 1.0)
    maps = segmentation.labels, segmentation.confidence
    return _look_up(voxels, matrix, camera.intrinsics, grid.voxel_size, cell, *maps)


@kernel
def _look_up(
    voxels: Array,
    camera_from_index: Array,
    intrinsics: tuple[float, float, float, float],
    voxel_size: float,
    cell: float,
    labels: Array,
    confidence: Array,
) -> tuple[Array, Array]:
    fx, fy, cx, cy = intrinsics
    height, width = labels.shape
    nearest = np.full((int(height / cell) + 1, int(width / cell) + 1), np.inf, np.float32)
    views, per_cell = np.zeros((len(voxels), 4), np.float32), 1 / cell
    for voxel in range(len(voxels)):
        x, y, depth = apply(camera_from_index, voxels[voxel, 0] + 0.5, voxels[voxel, 1] + 0.5, voxels[voxel, 2] + 0.5)
        if depth < _NEAREST_METRES:
            continue
        inverse = 1 / depth
        u, v, half = fx * x * inverse + cx + 0.5, fy * y * inverse + cy + 0.5, fx * voxel_size / 2 * inverse
        if 0 <= u < width and 0 <= v < height:
            views[voxel, 0], views[voxel, 1], views[voxel, 2], views[voxel, 3] = u, v, max(v - half, 0), depth
            for row in range(int(max(v - half, 0) * per_cell + 0.5), int(min(v + half, height - 1) * per_cell) + 1):
                for column in range(int(max(u - half, 0) * per_cell), int(min(u + half, width - 1) * per_cell) + 1):
                    at = np.uintp(row), np.uintp(column)
                    nearest[at] = min(nearest[at], np.float32(depth))

    seen_labels, seen_confidence = np.zeros(len(voxels), np.uint8), np.zeros(len(voxels), np.uint8)
    for voxel in range(len(voxels)):
        u, v, top, depth = views[voxel, 0], views[voxel, 1], views[voxel, 2], views[voxel, 3]
        # The top edge is tested, because the ground nearer to the camera hides the centres of the ground beyond.
        row, column = min(int(top * per_cell), len(nearest) - 1), min(int(u * per_cell), nearest.shape[1] - 1)
        if 0 < depth <= nearest[row, column] * 1.03 + _BEHIND_METRES:
            at = np.uintp(min(v, height - 1)), np.uintp(min(u, width - 1))
            seen_labels[voxel], seen_confidence[voxel] = labels[at], confidence[at]
    return seen_labels, seen_confidence
