"""Poses for a drive that has none, from its scans alone."""

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import require_extra
from roadscene.geometry import transform_points


class LidarOdometry:
    """KISS-ICP. The first scan's frame is the fixed one."""

    def __init__(self) -> None:
        require_extra("odometry", "kiss_icp", "A recording without poses")
        from kiss_icp.config import KISSConfig
        from kiss_icp.kiss_icp import KissICP

        config = KISSConfig()
        config.data.deskew, config.data.min_range, config.mapping.voxel_size = False, 3.0, 0.7
        config.registration.max_num_threads = 1  # Several threads sum in a varying order
        self._icp = KissICP(config)

    def __call__(self, points: Array) -> Array:
        """Return `odom_from_lidar` for the next scan's [n, 3] points."""
        self._icp.register_frame(points.astype(np.float64), np.empty(0))
        return np.array(self._icp.last_pose)

    def base_pose(self, points: Array, base_from_sensor: Array) -> Array:
        """Return `odom_from_base`. Matching in the base's frame lets a lidar and a camera take turns."""
        return self(transform_points(base_from_sensor, points))
