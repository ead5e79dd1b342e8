"""The map from above, for a planner: blocked, drivable or unknown."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roadscene.arrays import Array
from roadscene.classes import IS_GROUND, UNCLASSIFIED
from roadscene.kernels import inline, kernel
from roadscene.mapping.voxel_map import VoxelMap, tiles
from roadscene.ssc.obstacles import BLOCKED, DRIVABLE, STEEPEST, UNKNOWN, limit_slope

_TILE, _MARGIN = 256, 32
_MOST_CELLS = 1 << 26
_SIDE = _TILE + 2 * _MARGIN
_CLEARANCE_METRES = 0.3
_PATCH, _STEP_REACH = 8, 3
_NOTHING = np.float32(1e9)


@dataclass(frozen=True, eq=False)
class FloorPlan:
    cells: Array
    """[x, y] `int8`: UNKNOWN, DRIVABLE or BLOCKED."""
    origin: tuple[float, float, float]
    """Metres: the lowest corner, at the usual height of the ground."""
    resolution: float


def floor_plan(voxel_map: VoxelMap, vehicle_height: float) -> FloorPlan:
    """A drive whose extent would need over 67 million cells gets coarser ones, of which an obstacle blocks all."""
    cells, size = voxel_map.cells, voxel_map.voxel_size
    if not len(cells):
        return FloorPlan(np.full((1, 1), UNKNOWN, np.int8), (0, 0, 0), size)
    x, y = (np.ascontiguousarray(cells["index"][:, axis]) for axis in range(2))
    z = (cells["index"][:, 2] + cells["mean"][:, 2]).astype(np.float32)
    returns, labels = cells["returns"].copy(), cells["label"].copy()
    low, high = np.array([x.min(), y.min()], int), np.array([x.max(), y.max()], int)
    factor = int(np.ceil(np.sqrt(np.prod(high - low + 1.0) / _MOST_CELLS)))
    plan, heights = np.full((high - low) // factor + 1, UNKNOWN, np.int8), [0.0]
    inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    for corner, rows in tiles(x, y, _TILE, _MARGIN):
        columns = x[rows] - corner[0] + _MARGIN, y[rows] - corner[1] + _MARGIN, z[rows], returns[rows], labels[rows]
        floor, floor_labels = _floors(columns, _CLEARANCE_METRES / size)
        limit_slope(ground := floor.copy())
        states = _judge(columns, floor, floor_labels, ground, _CLEARANCE_METRES / size, vehicle_height / size)[inner]
        _draw(plan, states, tuple((corner - low).tolist()), factor)
        heights += floor[inner][states == DRIVABLE][::100].tolist()
    return FloorPlan(plan, (low[0] * size, low[1] * size, float(np.median(heights)) * size), size * factor)


@kernel
def _draw(plan: Array, states: Array, offset: tuple[int, ...], factor: int) -> None:
    for x in range(_TILE):
        for y in range(_TILE):
            if states[x, y] != UNKNOWN:
                at = (x + offset[0]) // factor, (y + offset[1]) // factor
                plan[at] = max(plan[at], states[x, y])


@kernel
def _lowest(columns: tuple[Array, ...], limits: Array) -> Array:
    xs, ys, zs, returns, _ = columns
    lowest: Array = np.full((_SIDE, _SIDE), _NOTHING)
    for row, z in enumerate(zs):
        if returns[row] and z >= limits[xs[row] // _PATCH, ys[row] // _PATCH]:
            lowest[xs[row], ys[row]] = min(lowest[xs[row], ys[row]], z)
    return lowest


def _floors(columns: tuple[Array, ...], clearance: float) -> tuple[Array, Array]:
    """Return the height and the class of each column's floor: its best-measured voxel near the bottom.

    What lies well under the floors around it is a reflection, and poses that drift leave thin layers under the road.
    """
    patches = _SIDE // _PATCH
    lowest = np.pad(_lowest(columns, np.full((patches, patches), -_NOTHING)), _PATCH, constant_values=_NOTHING)
    around = sliding_window_view(lowest, (3 * _PATCH,) * 2)[::_PATCH, ::_PATCH, ::2, ::2].reshape(patches, patches, -1)
    usual = np.take_along_axis(np.sort(around), (around < _NOTHING).sum(axis=2, keepdims=True) // 3, 2)[..., 0]
    usual = np.where(usual < _NOTHING, usual, -_NOTHING)
    return _best_measured(columns, _lowest(columns, usual - np.float32(2 * clearance)), usual, 2 * clearance)


@kernel
def _best_measured(columns: tuple[Array, ...], lowest: Array, usual: Array, thickness: float) -> tuple[Array, Array]:
    most = np.zeros((_SIDE, _SIDE), np.float32)
    floor, labels = lowest.copy(), np.zeros((_SIDE, _SIDE), np.uint8)
    for x, y, z, returns, label in zip(*columns):  # noqa: B905  Numba's zip has no `strict`
        # A shallow reflection is the lowest of its column, and must not put the road over it out of reach.
        top = max(lowest[x, y], usual[x // _PATCH, y // _PATCH]) + thickness
        if lowest[x, y] <= z < top and returns > most[x, y]:
            floor[x, y], labels[x, y], most[x, y] = z, label, returns
    return floor, labels


@inline
def _step_and_level(floor: Array, x: int, y: int) -> tuple[float, int]:
    """Return how far a floor rises over those near it, beyond any slope, and how many beside it are level with it."""
    step, level = 0.0, -1
    for i in range(-_STEP_REACH, _STEP_REACH + 1):
        for j in range(-_STEP_REACH, _STEP_REACH + 1):
            rise = floor[x, y] - floor[x + i, y + j]
            step = max(step, rise - STEEPEST * max(abs(i), abs(j)))
            level += (abs(rise) < 0.5) & (max(abs(i), abs(j)) <= 1)
    return step, level


@kernel
def _judge(
    columns: tuple[Array, ...], floor: Array, labels: Array, ground: Array, clearance: float, overhead: float
) -> Array:
    """`ground` is the highest that a road could lie. A floor that looks like ground is believed above that too."""
    states: Array = np.full(floor.shape, UNKNOWN, np.int8)
    for x in range(_MARGIN, _SIDE - _MARGIN):
        for y in range(_MARGIN, _SIDE - _MARGIN):
            if floor[x, y] < _NOTHING:
                step, level = _step_and_level(floor, x, y)
                is_low, is_level = floor[x, y] - ground[x, y] <= clearance, level >= 5
                like_ground = IS_GROUND[labels[x, y]] or (labels[x, y] == UNCLASSIFIED and is_level)
                if step <= clearance and (like_ground or (is_level and is_low)):
                    states[x, y], ground[x, y] = DRIVABLE, floor[x, y]
    for x, y, z, returns, label in zip(*columns):  # noqa: B905
        if clearance < z - ground[x, y] <= overhead and states[x, y] != BLOCKED and (returns or not IS_GROUND[label]):
            states[x, y] = BLOCKED if returns else UNKNOWN
    return states
