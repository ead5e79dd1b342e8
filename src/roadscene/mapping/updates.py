"""The statistical occupancy update. Positions are in voxels from the window's corner. docs/mapping.md has the formulas.

The window's `grid` is [z, x, y] `float32` and wraps round. A voxel holds 0 if it was never observed, its log-odds if
those are negative, or else its row of `cells` plus 1.
"""

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IS_GROUND, UNCLASSIFIED, VOXEL_CLASSES, lookup_table
from roadscene.geometry import apply
from roadscene.kernels import float_kernel, inline, kernel, quick_exp
from roadscene.mapping.gaussians import Vector, adjugate, dot, times
from roadscene.mapping.voxel_map import STORED_FIELDS

CELL = np.dtype(
    [*STORED_FIELDS, ("lead", "u1"), ("was_free", "?"), ("first", "f8"), ("last", "f8"), ("ray", "i4")], align=True
)
"""`lead` is its label's in the vote. `first` and `last` are the seconds at which it was hit, or else inferred."""
RAY = np.dtype([("end", "f4", 3), ("returns", "f4"), ("hit", "f4"), ("row", "i4")])
"""One for all of a scan's returns in a voxel."""
LEAST, MOST = np.float32(-2.0), np.float32(3.5)
_SURELY_FREE, _FAINT = -0.6, 0.02
_REMEMBERED_RETURNS = 1000
_TRACED_SHARE = 0.88  # Beyond it, a ray may be skimming the surface that it ends on
_LEAST_WEIGHT, _GOLDEN = np.float32(0.3), (5**0.5 - 1) / 2
_NEAR = 40  # Voxels from the sensor within which a ray that passes where returns were shows them gone
_NOISE = 0.02  # Variance, in voxels, added to a voxel's returns when a ray passes them
_LONGEST_LEAD = 8  # So that nearer, better views can overturn a class
_LEAST_INFERRED = 150
_FADE_SECONDS, _STAYED_SECONDS, _PARKED_SECONDS = 1.2, 1.5, 0.8
_MOVABLE = lookup_table(dict.fromkeys(range(1, VOXEL_CLASSES.index("road")), 1), 0)
_FIXED = IS_GROUND | lookup_table({VOXEL_CLASSES.index(n): 1 for n in ("building", "trunk", "pole", "traffic-sign")}, 0)
_TICKS = 1 << 20  # To a voxel along a ray. Stepping in integers is quicker.
Corner = tuple[int, int, int]


@inline
def _at(grid: Array, x: int, y: int, z: int) -> tuple[np.uintp, np.uintp, np.uintp]:
    return np.uintp(z & (grid.shape[0] - 1)), np.uintp(x & (grid.shape[1] - 1)), np.uintp(y & (grid.shape[2] - 1))


@inline
def _inside(grid: Array, x: float, y: float, z: float) -> bool:
    return 0 <= x < grid.shape[1] and 0 <= y < grid.shape[2] and 0 <= z < grid.shape[0]


@inline
def _start(cell: Array, x: int, y: int, z: int, now: float, log_odds: float) -> None:
    cell["index"][0], cell["index"][1], cell["index"][2] = x, y, z
    cell["was_free"], cell["log_odds"], cell["returns"] = log_odds < _SURELY_FREE, 0, 0
    cell["mean"][:], cell["covariance"][:], cell["view"][:] = 0.5, 0, 0
    cell["label"], cell["lead"], cell["first"], cell["last"], cell["ray"] = UNCLASSIFIED, 0, now, now, -1


@inline
def _add_return(cell: Array, point: Vector, view: Vector) -> None:
    cell["returns"] = min(cell["returns"] + 1, _REMEMBERED_RETURNS)
    share, mean, covariance = 1 / cell["returns"], cell["mean"], cell["covariance"]
    x, y, z = point[0] - mean[0], point[1] - mean[1], point[2] - mean[2]
    for axis, product in enumerate((x * x, y * y, z * z, x * y, x * z, y * z)):
        covariance[axis] = (1 - share) * (covariance[axis] + share * product)
    for axis in range(3):
        mean[axis] += share * (point[axis] - mean[axis])
        cell["view"][axis] += share * (view[axis] - cell["view"][axis])


@inline
def _depth_share(point: Vector, direction: Vector) -> float:
    """Return the share of a ray's path through a voxel that lies behind its return there."""
    before, behind = np.inf, np.inf
    for axis in range(3):
        ahead, pace = 1 - point[axis] if direction[axis] > 0 else point[axis], 1 / (abs(direction[axis]) + 1e-9)
        before, behind = min(before, (1 - ahead) * pace), min(behind, ahead * pace)
    return behind / (before + behind + 1e-9)


@kernel
def add_returns(
    grid: Array, corner: Corner, cells: Array, count: int, points: Array, matrix: Array, reach: float, now: float
) -> tuple[int, Array]:
    """Add points to their voxels' statistics. Returns the new number of cells, and the rays to trace."""
    rays, traced = np.empty(len(points), RAY), 0
    for index in range(len(points)):
        x, y, z = apply(matrix, points[index, 0], points[index, 1], points[index, 2])
        towards = matrix[0, 3] - x, matrix[1, 3] - y, matrix[2, 3] - z
        length, row = np.sqrt(dot(towards, towards)), -1
        if not length > 0:
            continue
        if length <= reach and _inside(grid, x, y, z):
            i, j, k = int(x) + corner[0], int(y) + corner[1], int(z) + corner[2]
            value = grid[_at(grid, i, j, k)]
            if value <= 0:
                _start(cells[count], i, j, k, now, value)
                count += 1
                grid[_at(grid, i, j, k)] = count
            row = int(grid[_at(grid, i, j, k)]) - 1
            cell = cells[row]
            is_first = not 0 <= cell["ray"] < traced or rays[cell["ray"]]["row"] != row
            if cell["log_odds"] < 0 or (cell["log_odds"] > 0 and not cell["returns"]):
                _start(cell, i, j, k, now, cell["log_odds"])  # It had become free, or was only inferred
            point = x - int(x), y - int(y), z - int(z)
            view = towards[0] / length, towards[1] / length, towards[2] / length
            _add_return(cell, point, view)
            hit = 0.5 + _depth_share(point, (-view[0], -view[1], -view[2]))
            if not is_first:
                rays[cell["ray"]]["returns"] += 1
                rays[cell["ray"]]["hit"] += hit
                continue
            cell["ray"], cell["last"], rays[traced]["hit"] = traced, now, hit
        ray, traced = rays[traced], traced + 1
        ray["end"][0], ray["end"][1], ray["end"][2], ray["returns"], ray["row"] = x, y, z, 1, row
    return count, rays[:traced]


@kernel
def returns_per_steradian(rays: Array, origin: Vector) -> float:
    """Estimate the sensor's density from the directions that it covers. Over r squared, it is rays per voxel."""
    columns, rows = 120, 40  # Cells of equal solid angle, about 3 degrees a side
    seen, total = np.zeros((columns + 1, rows + 1), np.bool_), 0.0
    for ray in rays:
        x, y, z = ray["end"][0] - origin[0], ray["end"][1] - origin[1], ray["end"][2] - origin[2]
        height = z / np.sqrt(x * x + y * y + z * z + 1e-9)
        seen[int((np.arctan2(y, x) / np.pi + 1) / 2 * columns), int((height + 1) / 2 * rows)] = True
        total += ray["returns"]
    return float(total / (max(seen.sum(), 1) * 4 * np.pi / (columns * rows)))


@float_kernel
def _cross(cell: Array, start: Vector, direction: Vector, change: float, now: float) -> None:
    """A ray counts fully if it goes through the middle of a voxel's returns, and not if it passes them by."""
    if not cell["returns"]:
        cell["log_odds"] = max(np.minimum(cell["log_odds"], 0) + change, LEAST)
    if not cell["returns"] or cell["last"] == now:
        return
    inverse, determinant = adjugate(cell["covariance"], _NOISE + 1 / 12 / cell["returns"])
    offset = start[0] - cell["mean"][0], start[1] - cell["mean"][1], start[2] - cell["mean"][2]
    along = times(inverse, direction)
    squared = dot(offset, times(inverse, offset)) - dot(offset, along) ** 2 / dot(direction, along)
    closeness = quick_exp(-max(squared / determinant, 0.0) / 2)
    cell["log_odds"] = max(cell["log_odds"] + change * closeness, LEAST)
    cell["was_free"] |= closeness > 0.1 and dot(offset, offset) < _NEAR**2


@inline
def _first_crossing(start: float, direction: float) -> tuple[int, int, int]:
    """Return the ticks to an axis's first voxel face, the ticks between faces, and the step of the index."""
    pace, gap = _TICKS / max(abs(direction), 1e-9), int(start) + 1 - start if direction > 0 else start - int(start)
    return int(gap * pace), int(pace), 1 if direction > 0 else -1


@float_kernel
def trace(
    grid: Array, corner: Corner, cells: Array, rays: Array, origin: Vector, reach: float, odds: Vector, now: float
) -> None:
    """Weigh each ray's hit, and its path through other voxels. `odds` are of a hit and a miss, and the density."""
    hit, miss, density = odds
    lot = now % 1
    for ray in rays:
        dx, dy, dz = ray["end"][0] - origin[0], ray["end"][1] - origin[1], ray["end"][2] - origin[2]
        length = max(np.sqrt(dx * dx + dy * dy + dz * dz), 1e-3)
        direction = dx / length, dy / length, dz / length
        if ray["row"] >= 0:
            cell = cells[ray["row"]]
            cell["log_odds"] = min(cell["log_odds"] + hit * min(ray["hit"] * min(length**2 / density, 1), 1), MOST)
        # Near the sensor, hundreds of rays share a voxel. A few, drawn by lot, stand for them all.
        lot += _GOLDEN if lot < 1 - _GOLDEN else _GOLDEN - 1
        begin = np.sqrt(_LEAST_WEIGHT * lot * density / ray["returns"])
        stop = min(_TRACED_SHARE * length, length - 2, reach)
        for axis, side in enumerate((grid.shape[1], grid.shape[2], grid.shape[0])):
            room = side - origin[axis] if direction[axis] > 0 else origin[axis]
            stop = min(stop, (room - 0.01) / max(abs(direction[axis]), 1e-9))
        if begin >= stop:
            continue

        u, v, w = origin[0] + begin * direction[0], origin[1] + begin * direction[1], origin[2] + begin * direction[2]
        next_x, pace_x, step_x = _first_crossing(u, direction[0])
        next_y, pace_y, step_y = _first_crossing(v, direction[1])
        next_z, pace_z, step_z = _first_crossing(w, direction[2])
        x, y, z = int(u) + corner[0], int(v) + corner[1], int(w) + corner[2]
        entered, skipped, last = 0, int(begin * _TICKS), int((stop - begin) * _TICKS)
        per_tick, per_square = np.float32(miss / _TICKS), np.float32(ray["returns"] / density / _TICKS**2)
        while entered < last:
            left, at = min(next_x, next_y, next_z), _at(grid, x, y, z)
            weight = min(max(per_square * np.float32(skipped + left) ** 2, _LEAST_WEIGHT), np.float32(1))
            change, value = per_tick * np.float32(left - entered) * weight, grid[at]
            if value <= 0:
                grid[at] = max(value + change, LEAST)
            else:
                start = origin[0] + corner[0] - x, origin[1] + corner[1] - y, origin[2] + corner[2] - z
                _cross(cells[int(value) - 1], start, direction, float(change), now)
            # Choosing by arithmetic, because which axis comes next cannot be predicted.
            in_x, in_y, in_z = next_x == left, next_y == left, next_z == left
            x, y, z = x + in_x * step_x, y + in_y * step_y, z + in_z * step_z
            next_x, next_y, next_z = next_x + in_x * pace_x, next_y + in_y * pace_y, next_z + in_z * pace_z
            entered = left


@inline
def _apart(first: Array, second: Array) -> float:
    return float(abs(first[0] - second[0]) + abs(first[1] - second[1]) + abs(first[2] - second[2]))


@kernel
def add_completion(
    grid: Array, corner: Corner, cells: Array, count: int, voxels: tuple[Array, ...], matrix: Array, now: float
) -> int:
    """Vote for classes, and infer what was never observed. Returns the new number of cells."""
    centres, labels, confidence = voxels
    for index in range(len(centres)):
        x, y, z = apply(matrix, centres[index, 0], centres[index, 1], centres[index, 2])
        label = labels[index]
        if not (_inside(grid, x, y, z) and 0 < label < len(VOXEL_CLASSES)):
            continue
        i, j, k = int(x) + corner[0], int(y) + corner[1], int(z) + corner[2]
        value, after = grid[_at(grid, i, j, k)], centres[min(index + 1, len(centres) - 1)]
        # Columns come from the bottom up. Only the top of the ground is a surface.
        buried = IS_GROUND[label] and 0.1 < _apart(after, centres[index]) < 0.3
        inferable = confidence[index] >= _LEAST_INFERRED and not (_MOVABLE[label] or buried)
        if value == 0 and inferable:
            _start(cells[count], i, j, k, now, 0)
            count += 1
            grid[_at(grid, i, j, k)] = value = np.float32(count)
        if value <= 0:
            continue
        cell = cells[int(value) - 1]
        if not cell["returns"]:
            if not inferable or cell["log_odds"] < 0:
                continue
            cell["last"], cell["log_odds"] = now, min(np.log(confidence[index] / (256 - confidence[index])), 2)
        if cell["lead"] == 0:
            cell["label"] = label
        cell["lead"] = min(cell["lead"] + 1, _LONGEST_LEAD) if cell["label"] == label else cell["lead"] - 1
    return count


@inline
def _moved_in(cell: Array) -> bool:
    return bool(cell["was_free"] and not _FIXED[cell["label"]] and cell["last"] - cell["first"] < _STAYED_SECONDS)


@inline
def _has_faded(grid: Array, cell: Array, now: float) -> bool:
    """What came briefly and is no longer seen has moved on, even where no ray has passed since."""
    if now - cell["last"] < _FADE_SECONDS:
        return False
    stayed = cell["last"] - cell["first"]
    if not cell["returns"]:
        return bool(stayed < _PARKED_SECONDS / 2)
    if stayed >= _PARKED_SECONDS or _FIXED[cell["label"]]:
        return _moved_in(cell)
    # Rays over a car's roof meet nothing and so clear nothing, which leaves the roof floating.
    x, y, z = cell["index"][0], cell["index"][1], cell["index"][2]
    below = min(grid[_at(grid, x, y, z - 1)], grid[_at(grid, x, y, z - 2)], grid[_at(grid, x, y, z - 3)])
    return bool(cell["was_free"] or _MOVABLE[cell["label"]] or below < _SURELY_FREE or cell["log_odds"] < _FAINT)


@kernel
def occupied(cells: Array, settled: bool) -> Array:
    found, count = np.empty_like(cells), 0
    for cell in cells:
        if cell["log_odds"] > 0 and not (settled and _moved_in(cell)):
            found[count] = cell
            count += 1
    return found[:count]


@kernel
def tidy(grid: Array, corner: Corner, cells: Array, count: int, now: float) -> tuple[int, int]:
    """Drop cells that are free or have faded, and move those outside the window at `corner` behind the others.

    Returns how many are inside, and how many are inside or outside.
    """
    inside, spare = 0, np.empty(1, CELL)
    outside = count
    while inside < outside:
        cell = cells[inside]
        x, y, z = cell["index"][0], cell["index"][1], cell["index"][2]
        gone = cell["log_odds"] < _SURELY_FREE or _has_faded(grid, cell, now)
        if not gone and _inside(grid, x - corner[0], y - corner[1], z - corner[2]):
            inside += 1
            continue
        grid[_at(grid, x, y, z)], spare[0] = min(cell["log_odds"], 0), cell
        outside -= 1
        if inside < outside:
            cells[inside] = cells[outside]
            grid[_at(grid, cell["index"][0], cell["index"][1], cell["index"][2])] = inside + 1
        if gone:
            count -= 1
            cells[outside] = cells[count]
        else:
            cells[outside] = spare[0]
    return inside, count
