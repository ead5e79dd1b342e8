"""Moving a scan's points to where they would have been seen at one instant."""

from collections.abc import Callable

import numpy as np

from roadscene.arrays import Array
from roadscene.frame import NANOSECONDS
from roadscene.geometry import apply, invert
from roadscene.kernels import kernel

_SIMULTANEOUS = NANOSECONDS // 50


def moved_to(
    target: int, scan: Array, stamp: int, times: Array | None, odom_from_lidar: Callable[[int], Array | None]
) -> Array | None:
    """Return the scan as seen at `target`, or None if the motion is unknown. `times` are seconds after `stamp`."""
    if times is None:
        if abs(target - stamp) < _SIMULTANEOUS:
            return scan
        times = np.zeros(len(scan), np.float32)
    first, last = float(times.min(initial=0)), float(times.max(initial=0))
    reference, start, end = (
        odom_from_lidar(at) for at in (target, *(stamp + round(t * NANOSECONDS) for t in (first, last)))
    )
    if reference is None or start is None or end is None:
        return None
    shares = (times - first) / max(last - first, 1e-9)
    return _blend(scan, shares, invert(reference) @ start, invert(reference) @ end)


@kernel
def _blend(scan: Array, shares: Array, start: Array, end: Array) -> Array:
    moved = scan.copy()
    for index in range(len(scan)):
        x, y, z = scan[index, 0], scan[index, 1], scan[index, 2]
        if x or y or z:  # A missing return must stay one
            early, late = apply(start, x, y, z), apply(end, x, y, z)
            for axis in range(3):
                moved[index, axis] = early[axis] + (late[axis] - early[axis]) * shares[index]
    return moved
