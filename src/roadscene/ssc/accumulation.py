"""Completion truth from any drive: many scans, accumulated in one frame's grid."""

from collections.abc import Iterable, Sequence

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import FREE, IGNORE, UNCLASSIFIED
from roadscene.grid import Grid
from roadscene.kernels import Workers, kernel
from roadscene.ssc import rays

MOST_SCANS = 32
BEHIND_METRES, AHEAD_METRES = 8.0, 55.0


def scans_to_accumulate(travelled: Sequence[float] | Array, own: int, behind: float = BEHIND_METRES) -> list[int]:
    """Choose the scans for one frame's truth, given how far the vehicle had come at each scan of the drive."""
    first, stop = np.searchsorted(travelled, [travelled[own] - behind, travelled[own] + AHEAD_METRES])
    # Counting from the drive's start makes neighbouring frames choose the same scans.
    step = -(-int(stop - first) // MOST_SCANS)
    return sorted({own, *range(-(-int(first) // step) * step, int(stop), step)})


def accumulate(scans: Iterable[tuple[Array, Array | None, Array]], grid: Grid, threads: int = 1) -> Array:
    """Return [x, y, z] `uint8` truth from (points, their learning ids if known, `model_from_lidar`) of each scan.

    A voxel is free if rays crossed both it and the one below, and none ever hit it. It is occupied if at least a third
    as many scans hit it as so crossed it, and then has the class of most of its points. The rest is IGNORE.
    """
    hits, crossed, hit_counts, cross_counts = (np.zeros(grid.shape, np.uint8) for _ in range(4))
    classes, leads = np.full(hits.size, UNCLASSIFIED, np.uint8), np.zeros(hits.size, np.int32)
    workers = Workers(threads)
    for points, labels, model_from_lidar in scans:
        matrix = grid.index_from(model_from_lidar)
        ends, voxels = rays.mark_hits(points, matrix, hits)
        workers.over_rows(rays.trace, len(ends), ends, rays.origin_of(matrix), hits, crossed)
        _count_and_clear(hits.ravel(), hit_counts.ravel())
        _count_and_clear(crossed.ravel(), cross_counts.ravel())
        if labels is not None:
            _vote(voxels, labels, classes, leads)
    return _judge(hit_counts, cross_counts, classes.reshape(grid.shape))


@kernel
def _count_and_clear(marks: Array, counts: Array) -> None:
    for at in range(len(marks)):
        counts[at] += (marks[at] != 0) & (counts[at] != 255)
        marks[at] = 0


@kernel
def _vote(voxels: Array, labels: Array, classes: Array, leads: Array) -> None:
    """Boyer and Moore's majority vote, which needs no count per class."""
    for point, voxel in enumerate(voxels):
        if voxel >= 0 and labels[point] != UNCLASSIFIED:
            if leads[voxel] == 0:
                classes[voxel] = labels[point]
            leads[voxel] += 1 if classes[voxel] == labels[point] else -1


@kernel
def _judge(hit_counts: Array, cross_counts: Array, classes: Array) -> Array:
    truth: Array = np.full(classes.shape, IGNORE, np.uint8)
    for x in range(truth.shape[0]):
        for y in range(truth.shape[1]):
            for z in range(truth.shape[2]):
                crossings = min(cross_counts[x, y, z], cross_counts[x, y, z - 1]) if z else 0
                if hit_counts[x, y, z] == 0:
                    truth[x, y, z] = FREE if crossings else IGNORE
                elif 3 * hit_counts[x, y, z] >= crossings:
                    truth[x, y, z] = classes[x, y, z]
    return truth
