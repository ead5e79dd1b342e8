"""What rays say about a grid: the voxels they end in, and those they cross. Positions are in voxels."""

import numpy as np

from roadscene.arrays import Array
from roadscene.formulas import Value, floor, formula, larger, smaller, where
from roadscene.geometry import apply
from roadscene.kernels import inline, kernel

LOWEST_HIT, HIT_LEVELS = 128, 127
"""A hit voxel holds LOWEST_HIT, plus up to HIT_LEVELS for how high in it the highest return lies."""
FRACTION = 32
"""Positions along a ray are fixed point, with this many bits of fraction."""
_ONE = float(1 << FRACTION)
_STOP_SHORT = 1.5  # A ray says nothing about the last voxels before the surface that it meets


@formula
def inside(shape: tuple[int, ...], x: Value, y: Value, z: Value) -> Value:
    return (x >= 0) & (x < shape[0]) & (y >= 0) & (y < shape[1]) & (z >= 0) & (z < shape[2])


@formula
def hit_level(z: Value) -> Value:
    return LOWEST_HIT + (z - floor(z)) * HIT_LEVELS


@formula
def aim(x: Value, y: Value, z: Value, level: Value) -> tuple[Value, Value, Value]:
    """A ray that ends in the grid aims at its voxel, so the points' order is moot."""
    return floor(x) + 0.5, floor(y) + 0.5, floor(z) + (level - LOWEST_HIT + 0.5) / HIT_LEVELS


@formula
def _clip(start: Value, change: Value, side: int, first: Value, last: Value) -> tuple[Value, Value]:
    """Narrow a span of a ray to where one of its coordinates is within the grid."""
    change = where(change == 0, 1e-30, change)
    a, b = (0.01 - start) / change, (side - 0.01 - start) / change
    return larger(first, smaller(a, b)), smaller(last, larger(a, b))


@formula
def path(shape: tuple[int, ...], origin: Value, x: Value, y: Value, z: Value) -> tuple[Value, Value, Value]:
    """Return a ray's number of steps in the grid, one per voxel along its longest axis, its start and its step."""
    dx, dy, dz = x - origin[0], y - origin[1], z - origin[2]
    steps = larger(larger(abs(dx), abs(dy)), larger(abs(dz), 1.0))
    dx, dy, dz = dx / steps, dy / steps, dz / steps
    first, last = _clip(origin[0], dx, shape[0], 0.0, steps - _STOP_SHORT)
    first, last = _clip(origin[1], dy, shape[1], first, last)
    first, last = _clip(origin[2], dz, shape[2], first, last)
    start = (origin[0] + first * dx) * _ONE, (origin[1] + first * dy) * _ONE, (origin[2] + first * dz) * _ONE
    return larger(floor(last - first) + 1, 0.0), start, (dx * _ONE, dy * _ONE, dz * _ONE)


@inline
def cross(crossed: Array, origin: tuple[float, float, float], x: float, y: float, z: float) -> None:
    """Mark the voxels from the origin to a point."""
    steps, start, step = path(crossed.shape, origin, x, y, z)
    at_x, at_y, at_z = int(start[0]), int(start[1]), int(start[2])
    for _ in range(int(steps)):
        crossed[np.uintp(at_x >> FRACTION), np.uintp(at_y >> FRACTION), np.uintp(at_z >> FRACTION)] = 1
        at_x, at_y, at_z = at_x + int(step[0]), at_y + int(step[1]), at_z + int(step[2])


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
            hits[i, j, k] = max(before, np.uint8(hit_level(z)))
            if before:
                continue
        elif x < 0 and origin_x <= 0:
            continue
        ends[count, 0], ends[count, 1], ends[count, 2] = x, y, z
        count += 1
    return ends[:count], voxels


@kernel
def trace(first: int, stop: int, ends: Array, origin: tuple[float, float, float], hits: Array, crossed: Array) -> None:
    """Mark what some of the rays cross."""
    for ray in range(first, stop):
        x, y, z = float(ends[ray, 0]), float(ends[ray, 1]), float(ends[ray, 2])
        if inside(hits.shape, x, y, z):
            x, y, z = aim(x, y, z, hits[int(x), int(y), int(z)])
        cross(crossed, origin, x, y, z)


def origin_of(index_from_sensor: Array) -> tuple[float, float, float]:
    x, y, z = index_from_sensor[:, 3].tolist()
    return x, y, z
