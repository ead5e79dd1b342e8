"""Semi-global matching along three paths (down, right, left), with one vector lane per disparity.

Only two rows of costs exist at a time. The image is cut into strips by its height alone, so the result does not
depend on how many threads share them.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import Workers, inline, kernel, split_rows
from roadscene.stereo import census, lanes
from roadscene.stereo.census import RADIUS
from roadscene.stereo.lanes import Shape, Vector

SUBPIXELS = 16
STRIP_ROWS = 192  # An even number of strips of at most half this height
LEAD_IN = 12  # Rows above a strip on which its downward path settles
RIVAL_OFFSET = 5  # How far from the winner the disparities lie that its margin is measured against
MARGIN_LAG = 2  # Rows
NO_MARGIN = 128
MEDIAN_WINDOW, MARGIN_WINDOW, COST_WINDOW = 3, 15, 5  # Over which each part of `Matches` is then smoothed


class Matches(NamedTuple):
    winners: Array
    """`int16` disparities in 1 / SUBPIXELS of a pixel, 0 where rejected."""
    totals: Array
    """`uint8`: each winner's cost over the three paths."""
    margins: Array
    """`uint8`: NO_MARGIN plus how much more than the winner of MARGIN_LAG rows above its two rivals cost here."""


def strips(height: int) -> list[tuple[int, int]]:
    return split_rows(height, 2 * -(-height // STRIP_ROWS))


def jump_penalties(penalty: int) -> Array:
    """Return the penalty for a jump in disparity, by the step in brightness there: edges make it cheaper."""
    return np.maximum(16 * penalty // (16 + np.arange(256)), penalty // 5).astype(np.uint8)


def match(
    left: Array, right: Array, disparities: int, step_penalties: tuple[int, int], jump_penalty: int, workers: Workers
) -> Matches:
    """Match a grey pair over disparities 0 to `disparities` - 1.

    `step_penalties` are for a change of one pixel between columns and between rows.
    """
    shape = lanes.shape(disparities)
    count = len(shape) * lanes.BLOCK
    # A key is a cost above its disparity, so that one minimum finds both. All ones bars a spare lane.
    keys: Array = np.arange(count, dtype=np.uint16 if count <= 256 else np.uint32)
    keys[disparities:] = np.iinfo(keys.dtype).max
    prepared = census.prepare(left), census.prepare(cv2.flip(right, 1))
    matches = Matches(*(np.empty(left.shape, dtype) for dtype in (np.int16, np.uint8, np.uint8)))
    penalties = *step_penalties, jump_penalties(jump_penalty)
    arguments: tuple[Any, ...] = *prepared, shape, keys, disparities, *penalties, *matches
    workers.map(lambda rows: _match_strip(*rows, *arguments), strips(len(left)))
    return matches


@inline
def _aligned_zeros(size: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to move."""
    memory = np.zeros(size + 64, np.uint8)
    start = -np.intp(memory.ctypes.data) % 64
    return memory[start : start + size]


@inline
def _extend(path: Vector, cost: Vector, step_penalty: int, jump_penalty: int) -> Vector:
    neighbour = lanes.minimum(lanes.previous(path, 255), lanes.following(path, 255))
    best = lanes.minimum(path, lanes.saturating_add(neighbour, step_penalty))
    return cost + lanes.minimum(best - lanes.smallest(path), jump_penalty)


@kernel
def _match_strip(
    first: int,
    stop: int,
    left: Array,
    mirrored_right: Array,
    shape: Shape,
    lane_keys: Array,
    disparities: int,
    column_penalty: int,
    row_penalty: int,
    jumps: Array,
    winners: Array,
    totals: Array,
    margins: Array,
) -> None:
    width, count = winners.shape[1], len(shape) * lanes.BLOCK
    key_bits = 4 * lane_keys.itemsize
    key_mask = (1 << key_bits) - 1
    lane = lanes.load(lane_keys, 0, shape)
    down = _aligned_zeros(width * count)
    costs, sums = _aligned_zeros(width * count), _aligned_zeros(width * count)
    last_costs, last_sums = _aligned_zeros(width * count), _aligned_zeros(width * count)
    left_planes = np.zeros((census.PLANES, width + count), np.uint8)
    right_planes = np.zeros_like(left_planes)
    recent_best, right_best = np.empty((MARGIN_LAG + 1, width), np.int16), np.empty(width, np.int16)

    # A horizontal path is one long chain of dependent steps. Running this row's rightward path beside the last
    # row's leftward one gives the processor two chains to overlap.
    for y in range(max(first - LEAD_IN, 0), stop + 1):
        census.describe_row(left, min(y, stop - 1), 1, left_planes)
        census.describe_row(mirrored_right, min(y, stop - 1), -1, right_planes)
        row, above = left[y + RADIUS, RADIUS - 1 :], left[y + RADIUS - 1, RADIUS - 1 :]
        rightward = leftward = lanes.splat(np.uint8(0), shape)
        right_keys, best = lane | -1, recent_best[(y - 1) % (MARGIN_LAG + 1)]
        for x in range(width):
            at, back, grey = x * count, width - 1 - x, _at(row, x + 1)
            cost = census.matching_costs(left_planes, x, right_planes, back, shape)
            vertical = _extend(lanes.load(down, at, shape), cost, row_penalty, jumps[abs(grey - _at(above, x + 1))])
            lanes.store(down, at, vertical)
            if y < first:
                continue
            rightward = _extend(rightward, cost, column_penalty, jumps[abs(grey - _at(row, x))])
            lanes.store(costs, at, cost)
            lanes.store(sums, at, lanes.saturating_add(vertical, rightward))

            at, jump = back * count, jumps[abs(_at(above, back + 1) - _at(above, back + 2))]
            leftward = _extend(leftward, lanes.load(last_costs, at, shape), column_penalty, jump)
            total = lanes.saturating_add(lanes.load(last_sums, at, shape), leftward)
            lanes.store(last_sums, at, total)
            keys = (lanes.widen(total, lane) << key_bits) | lane
            best[np.uintp(back)] = lanes.smallest(keys) & key_mask
            # Lane d holds the best so far for right pixel back - d, so the first lane's has met all its candidates.
            right_keys = lanes.minimum(lanes.following(right_keys, -1), keys)
            right_best[np.uintp(back)] = lanes.first_lane(right_keys) & key_mask
        if y > first:
            _refine_row(best, right_best, last_sums, count, disparities, winners[y - 1], totals[y - 1])
            _test_row(recent_best[max(y - 1 - MARGIN_LAG, first) % (MARGIN_LAG + 1)], last_costs, count, margins[y - 1])
        costs, sums, last_costs, last_sums = last_costs, last_sums, costs, sums


@inline
def _test_row(earlier_best: Array, costs: Array, count: int, margins: Array) -> None:
    """Try an earlier row's winners on this row's costs. Its own would fit even noise, having been chosen by it."""
    for x in range(len(margins)):
        d = np.intp(earlier_best[x])
        at = x * count + d
        lower = at - RIVAL_OFFSET if d >= RIVAL_OFFSET else at + RIVAL_OFFSET
        upper = at + RIVAL_OFFSET if d + RIVAL_OFFSET < count else at - RIVAL_OFFSET
        margins[x] = NO_MARGIN + _at(costs, lower) + _at(costs, upper) - 2 * _at(costs, at)


@inline
def _refine_row(
    best: Array, right_best: Array, sums: Array, count: int, disparities: int, winners: Array, totals: Array
) -> None:
    """Keep the winners that the right view agrees with, and place them between pixels."""
    for x in range(len(best)):
        d = np.intp(best[x])
        at = x * count + d
        winners[x], totals[x] = 0, _at(sums, at)
        # A winner at either end of the range may stand for anything beyond it.
        if 0 < d < disparities - 1 and d <= x and abs(_at(right_best, x - d) - d) <= 1:
            before, here, after = _at(sums, at - 1), _at(sums, at), _at(sums, at + 1)
            slope = max(before, after) - here
            offset = np.uint32(SUBPIXELS * (before - after + slope) + slope) // np.uint32(2 * slope)
            winners[x] = SUBPIXELS * d - SUBPIXELS // 2 + offset


@inline
def _at(values: Array, index: int | np.intp) -> np.intp:
    """An unsigned index spares Numba's test for a negative one."""
    return np.intp(values[np.uintp(index)])
