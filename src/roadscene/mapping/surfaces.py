"""A mesh of what was measured: local planes over an adaptive neighbourhood, their TSDF, and marching cubes."""

from dataclasses import dataclass

import numpy as np
from skimage.measure import marching_cubes

from roadscene.arrays import Array
from roadscene.kernels import float_kernel, quick_exp
from roadscene.mapping.gaussians import Vector, adjugate, dot, eigenvector, smaller_eigenvalues, times
from roadscene.mapping.voxel_map import VoxelMap, tiles

# Lengths are in voxels.
_TILE, _WIDEST, _MARGIN = 64, 3, 8
_FEWEST_RETURNS, _FULL_RETURNS = 6, 12
_LEAST_SPREAD = 0.17**2  # Variance in a plane's second direction. One ring of a lidar has less, and defines no plane.
_BLUR, _TRUNCATION = 0.15, 1.8
_LEAST_SUPPORT = 0.1


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array
    """[n, 3] metres."""
    faces: Array
    """[m, 3] `int32`, anticlockwise as the sensor saw them."""
    labels: Array
    """[n] SemanticKITTI's learning ids, or UNCLASSIFIED."""


def build_mesh(voxel_map: VoxelMap) -> Mesh:
    vertices, faces, labels = [np.empty((0, 3))], [np.empty((0, 3), np.int32)], [np.empty(0, np.uint8)]
    count = 0
    measured = np.flatnonzero(voxel_map.measured)
    x, y = (voxel_map.cells["index"][measured, axis] for axis in range(2))
    for corner, near in tiles(x, y, _TILE, _MARGIN):
        cells = voxel_map.cells.take(measured[near])
        low = np.array([*corner, cells["index"][:, 2].min() - 1])
        places = cells["index"] - low + _MARGIN
        rows = np.full((_TILE + 2 * _MARGIN, _TILE + 2 * _MARGIN, places[:, 2].max() + 2 + _MARGIN), -1, np.int32)
        rows[tuple(places.T)] = np.arange(len(cells))
        statistics = tuple(np.ascontiguousarray(cells[name]) for name in ("returns", "mean", "covariance", "view"))
        distances, wanted, classes = _distance_field(rows, places, statistics, cells["label"].copy())
        if wanted.any():
            points, triangles, *_ = marching_cubes(distances, 0, mask=wanted, allow_degenerate=False)
            vertices.append((points + low) * voxel_map.voxel_size)
            faces.append(triangles.astype(np.int32) + count)
            labels.append(classes[tuple(np.rint(points).astype(int).T)])
            count += len(points)
    return Mesh(np.concatenate(vertices), np.concatenate(faces), np.concatenate(labels))


@float_kernel
def _gather(
    rows: Array, place: Array, reach: int, statistics: tuple[Array, ...], spread: Array
) -> tuple[float, Vector]:
    """Fill `spread` with a neighbourhood's covariance. Returns its returns, and its mean from the voxel's corner."""
    returns, means, covariances, _ = statistics
    total, x, y, z = 0.0, 0.0, 0.0, 0.0
    spread[:] = 0
    for i in range(-reach, reach + 1):
        for j in range(-reach, reach + 1):
            for k in range(-reach, reach + 1):
                row = rows[place[0] + i, place[1] + j, place[2] + k]
                if row < 0:
                    continue
                weight = min(returns[row], _FULL_RETURNS)
                u = i + means[row, 0]
                v = j + means[row, 1]
                w = k + means[row, 2]
                total, x, y, z = total + weight, x + weight * u, y + weight * v, z + weight * w
                for axis, product in enumerate((u * u, v * v, w * w, u * v, u * w, v * w)):
                    spread[axis] += weight * (covariances[row, axis] + product)
    x, y, z = x / total, y / total, z / total
    for axis, product in enumerate((x * x, y * y, z * z, x * y, x * z, y * z)):
        spread[axis] = spread[axis] / total - product
    return total, (x, y, z)


@float_kernel
def _distance_field(
    rows: Array, places: Array, statistics: tuple[Array, ...], labels: Array
) -> tuple[Array, Array, Array]:
    """Return, at the corners of a tile's voxels, the signed distance, which cubes to march, and the class."""
    shape = _TILE + 1, _TILE + 1, rows.shape[2] - 2 * _MARGIN + 1
    sums, support, strongest = np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    classes, spread, views = np.zeros(shape, np.uint8), np.empty(6), statistics[3]
    for row, place in enumerate(places):
        if min(place[0], place[1]) < _WIDEST or max(place[0], place[1]) >= len(rows) - _WIDEST:
            continue
        for reach in range(_WIDEST + 1):
            returns, mean = _gather(rows, place, reach, statistics, spread)
            thickness, width = smaller_eigenvalues(spread)
            if returns >= _FEWEST_RETURNS and width >= _LEAST_SPREAD:
                break
        else:
            continue
        if reach and thickness > 0.25 * width:  # Only a plane may be spread beyond the voxel that showed it
            continue
        normal = eigenvector(spread, thickness)
        side = 1 if dot(normal, (views[row, 0], views[row, 1], views[row, 2])) > 0 else -1
        inverse, determinant = adjugate(spread, _BLUR)
        x, y, z = place[0] - _MARGIN + mean[0], place[1] - _MARGIN + mean[1], place[2] - _MARGIN + mean[2]
        extent, trust = max(reach, _TRUNCATION), 1 / (1 + reach) ** 2
        for i in range(max(int(np.ceil(x - extent)), 0), min(int(x + extent) + 1, shape[0])):
            for j in range(max(int(np.ceil(y - extent)), 0), min(int(y + extent) + 1, shape[1])):
                for k in range(max(int(np.ceil(z - extent)), 0), min(int(z + extent) + 1, shape[2])):
                    distance = dot(normal, (i - x, j - y, k - z))
                    if abs(distance) < _TRUNCATION:
                        flat = i - x - distance * normal[0], j - y - distance * normal[1], k - z - distance * normal[2]
                        squared = dot(flat, times(inverse, flat)) / determinant + distance * distance
                        weight = trust * quick_exp(-squared / 2)
                        sums[i, j, k] += weight * side * distance
                        support[i, j, k] += weight
                        if weight > strongest[i, j, k]:
                            strongest[i, j, k], classes[i, j, k] = weight, labels[row]

    distances, wanted = sums / np.maximum(support, np.float32(1e-9)), np.zeros(shape, np.bool_)
    for i in range(1, shape[0]):
        for j in range(1, shape[1]):
            for k in range(1, shape[2]):
                # scikit-image masks a cube by its highest corner.
                if support[i, j, k] > _LEAST_SUPPORT:
                    cube = distances[i - 1 : i + 1, j - 1 : j + 1, k - 1 : k + 1]
                    weakest = support[i - 1 : i + 1, j - 1 : j + 1, k - 1 : k + 1].min()
                    wanted[i, j, k] = weakest > _LEAST_SUPPORT and cube.min() < 0 < cube.max()
    return distances, wanted, classes
