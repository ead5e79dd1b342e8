"""Which pixel shows each voxel, if any does."""

import numpy as np

from roadscene.arrays import Array
from roadscene.formulas import Value, formula, larger, smaller, where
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
    maps, matrix = (segmentation.labels, segmentation.confidence), camera_from_index(grid, model_from_camera)
    return _look_up(voxels, matrix, camera.intrinsics, grid.voxel_size, cells_per_pixel(camera), *maps)


def camera_from_index(grid: Grid, model_from_camera: Array) -> Array:
    return np.round(grid.metres_from_index(invert(model_from_camera)), 9).astype(np.float32)


def cells_per_pixel(camera: Camera) -> float:
    """The nearest surface is kept for cells of several pixels."""
    return 1 / max(camera.fx / _CELLS_PER_RADIAN, 1.0)


@formula
def view_of(
    matrix: Value, intrinsics: tuple[float, ...], size: tuple[int, ...], voxel_size: float, i: Value, j: Value, k: Value
) -> tuple[Value, Value, Value, Value]:
    """Return a voxel's depth, or 0 if it is out of view, its centre's column and row, and its box in the image."""
    (fx, fy, cx, cy), (height, width) = intrinsics, size
    x, y, depth = apply(matrix, i + 0.5, j + 0.5, k + 0.5)
    inverse = 1 / depth
    u, v, half = fx * x * inverse + cx + 0.5, fy * y * inverse + cy + 0.5, fx * voxel_size / 2 * inverse
    in_view = (depth >= _NEAREST_METRES) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
    rows = larger(v - half, 0.0), smaller(v + half, height - 1.0)
    columns = larger(u - half, 0.0), smaller(u + half, width - 1.0)
    return where(in_view, depth, 0.0), u, v, rows + columns


@formula
def is_in_front(depth: Value, nearest: Value) -> Value:
    """Test a voxel's top edge, because the ground nearer to the camera hides the centres of the ground beyond."""
    return (depth > 0) & (depth <= nearest * 1.03 + _BEHIND_METRES)


@kernel
def _look_up(
    voxels: Array,
    matrix: Array,
    intrinsics: tuple[float, float, float, float],
    voxel_size: float,
    per_pixel: float,
    labels: Array,
    confidence: Array,
) -> tuple[Array, Array]:
    height, width = labels.shape
    nearest = np.full((int(height * per_pixel) + 1, int(width * per_pixel) + 1), np.inf, np.float32)
    views = np.zeros((len(voxels), 4), np.float32)
    for voxel in range(len(voxels)):
        i, j, k = voxels[voxel, 0], voxels[voxel, 1], voxels[voxel, 2]
        depth, u, v, (top, bottom, left, right) = view_of(matrix, intrinsics, labels.shape, voxel_size, i, j, k)
        if depth:
            views[voxel, 0], views[voxel, 1], views[voxel, 2], views[voxel, 3] = u, v, top, depth
            for row in range(int(top * per_pixel + 0.5), int(bottom * per_pixel) + 1):
                for column in range(int(left * per_pixel), int(right * per_pixel) + 1):
                    at = np.uintp(row), np.uintp(column)
                    nearest[at] = min(nearest[at], np.float32(depth))

    seen_labels, seen_confidence = np.zeros(len(voxels), np.uint8), np.zeros(len(voxels), np.uint8)
    for voxel in range(len(voxels)):
        u, v, top, depth = views[voxel, 0], views[voxel, 1], views[voxel, 2], views[voxel, 3]
        row, column = min(int(top * per_pixel), len(nearest) - 1), min(int(u * per_pixel), nearest.shape[1] - 1)
        if is_in_front(depth, nearest[row, column]):
            at = np.uintp(min(v, height - 1)), np.uintp(min(u, width - 1))
            seen_labels[voxel], seen_confidence[voxel] = labels[at], confidence[at]
    return seen_labels, seen_confidence
