"""Choosing among the points of a lidar scan."""

import numpy as np

from roadscene.arrays import Array
from roadscene.config import VehicleConfig
from roadscene.errors import BadFrameError
from roadscene.formats import check_point_count
from roadscene.geometry import apply
from roadscene.kernels import kernel
from roadscene.rig import Rig

_MAX_RANGE = 1000.0
_FIXED_FRAME_METRES = 200.0


def usable_points(scan: Array, rig: Rig, vehicle: VehicleConfig) -> Array:
    """Return [n, 3] `float32` points, without missing returns (NaN or zero) and returns from the vehicle itself."""
    if scan.ndim != 2 or scan.shape[1] < 3:
        raise BadFrameError(f"a scan must have the shape [points, 3 or more], and this one has {list(scan.shape)}")
    check_point_count(len(scan))
    body = -vehicle.rear, vehicle.front, vehicle.width / 2, vehicle.height
    mount = rig.lidar_mount[:3].astype(np.float32)
    points = _usable(np.require(scan, np.float32, ["C", "W"]), mount, vehicle.min_range, body)
    some = scan[:: len(scan) // 200 + 1, :3]
    some = some[np.isfinite(some).all(axis=1) & some.any(axis=1)]
    if len(some) and (nearest := np.abs(some).max(axis=1).min()) > _FIXED_FRAME_METRES:
        raise BadFrameError(
            f"the scan's points lie {nearest:,.0f} m or more from its origin, so it is in a fixed frame "
            "or not in metres, and where the lidar stood is unknown; record the cloud in the lidar's own frame"
        )
    return points


@kernel
def _usable(scan: Array, base_from_lidar: Array, min_range: float, body: tuple[float, float, float, float]) -> Array:
    rear, front, side, top = body
    points, count = np.empty((len(scan), 3), np.float32), 0
    for index in range(len(scan)):
        x, y, z = scan[index, 0], scan[index, 1], scan[index, 2]
        if not min_range**2 <= x * x + y * y + z * z <= _MAX_RANGE**2:
            continue
        if side > 0:
            ahead, left, up = apply(base_from_lidar, x, y, z)
            if rear < ahead < front and abs(left) < side and up < top:
                continue
        points[count, 0], points[count, 1], points[count, 2] = x, y, z
        count += 1
    return points[:count]


def keep_beams(points: Array, every: int, first: int = 0) -> Array:
    """Keep every so many beams of a scan, as a coarser lidar would have seen it.

    KITTI's scans and the simulator's are stored beam after beam. Any other scan is cut into 64 bands of elevation.
    """
    if every == 1 or len(points) < 2:
        return points
    azimuth = np.arctan2(points[:, 1], points[:, 0]) % (2 * np.pi)
    beams = np.concatenate([[0], np.cumsum(np.diff(azimuth) < -np.pi)])
    if not 8 <= beams[-1] <= 256:
        elevation = np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1]))
        beams = ((elevation - elevation.min()) * 63.99 / max(np.ptp(elevation), 1e-6)).astype(int)
    kept: Array = points[beams % every == first % every]
    return kept
