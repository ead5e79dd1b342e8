"""What rays say about a grid: the voxels they end in, and those they cross. Positions are in voxels."""

import numpy as np

from roadscene.arrays import Array
from roadscene.geometry import apply
from roadscene.kernels import inline, kernel

LOWEST_HIT, HIT_LEVELS = 128, 127
"""A hit voxel holds LOWEST_HIT, plus up to HIT_LEVELS for how high in it the highest return lies."""
_STOP_SHORT = 1.5  # A ray says nothing about the last voxels before the surface that it meets


@inline
def inside(shape: tuple[int, ...], x: float, y: float, z: float) -> bool:
    return 0 <= x < shape[0] and 0 <= y < shape[1] and 0 <= z < shape[2]


@inline
def _clip(start: float, change: float, side: int, first: float, last: float) -> tuple[float, float]:
    """Narrow a span of a ray to where one of its coordinates is within the grid."""
    low, high = 0.01, side - 0.01
    if change == 0:
        return (first, last) if low <= start <= high else (1.0, 0.0)
    a, b = (low - start) / change, (high - start) / change
    return max(first, min(a, b)), min(last, max(a, b))


@inline
def cross(crossed: Array, origin: tuple[float, float, float], x: float, y: float, z: float) -> None:
    """Mark the voxels from the origin to a point, one for each step along the ray's longest axis."""
    size_x, size_y, size_z = crossed.shape
    dx, dy, dz = x - origin[0], y - origin[1], z - origin[2]
    steps = max(abs(dx), abs(dy), abs(dz), 1.0)
    dx, dy, dz = dx / steps, dy / steps, dz / steps
    first, last = _clip(origin[0], dx, size_x, 0.0, steps - _STOP_SHORT)
    first, last = _clip(origin[1], dy, size_y, first, last)
    first, last = _clip(origin[2], dz, size_z, first, last)
    if first > last:
        return
    # Positions are fixed point, with 32 bits of fraction.
    one = float(1 << 32)
    at_x, at_y = int((origin[0] + first * dx) * one), int((origin[1] + first * dy) * one)
    at_z, step_x, step_y, step_z = int((origin[2] + first * dz) * one), int(dx * one), int(dy * one), int(dz * one)
    for _ in range(int(last - first) + 1):
        crossed[np.uintp(at_x >> 32), np.uintp(at_y >> 32), np.uintp(at_z >> 32)] = 1
        at_x, at_y, at_z = at_x + step_x, at_y + step_y, at_z + step_z


@kernel
def mark_hits(points: Array, index_from_sensor: Array, hits: Array) -> tuple[Array, Array]:
    """Fill the zeroed grid `hits` from finite [n, 3] points.

    Returns the ends of the rays worth tracing, one per hit voxel and one per point outside, and each point's flat
    index in the grid, or -1.
    """
    ends, voxels = np.empty((len(points), 3), np.float32), np.full(len(points), -1, np.int32)
    origin_x, count = index_from_sensor[0, 3], 0
    for index in range(len(points)):
        x, y, z = apply(index_from_sensor, points[index, 0], points[index, 1], points[index, 2])
        if inside(hits.shape, x, y, z):
            i, j, k = np.uintp(x), np.uintp(y), np.uintp(z)
            voxels[index] = (int(x) * hits.shape[1] + int(y)) * hits.shape[2] + int(z)
            before = hits[i, j, k]
            hits[i, j, k] = max(before, np.uint8(LOWEST_HIT + (z - int(z)) * HIT_LEVELS))
            if before:
                continue
        elif x < 0 and origin_x <= 0:
            continue
        ends[count, 0], ends[count, 1], ends[count, 2] = x, y, z
        count += 1
    return ends[:count], voxels


@kernel
def trace(first: int, stop: int, ends: Array, origin: tuple[float, float, float], hits: Array, crossed: Array) -> None:
    """Mark what some of the rays cross. One that ends in the grid aims at its voxel, so the points' order is moot."""
    for ray in range(first, stop):
        x, y, z = float(ends[ray, 0]), float(ends[ray, 1]), float(ends[ray, 2])
        if inside(hits.shape, x, y, z):
            height = (hits[int(x), int(y), int(z)] - LOWEST_HIT + 0.5) / HIT_LEVELS
            x, y, z = int(x) + 0.5, int(y) + 0.5, int(z) + height
        cross(crossed, origin, x, y, z)


def origin_of(index_from_sensor: Array) -> tuple[float, float, float]:
    x, y, z = index_from_sensor[:, 3].tolist()
    return x, y, z
