"""Depth truth for a drive that has none, made as KITTI's is: nearby scans, accumulated and checked against stereo."""

import numpy as np

from roadscene.arrays import Array
from roadscene.config import StereoConfig
from roadscene.depth.projection import project
from roadscene.frame import Frame
from roadscene.stereo import StereoMatcher
from roadscene.training.drives import Stretch

_NEIGHBOURS = 5


def accumulated_inverse_depth(stretch: Stretch, own: int, frame: Frame) -> Array:
    """Return [height, width] `float32`, 0 where unknown, for the checked `frame` of one of the stretch's scans.

    Other scans count only where stereo confirms them, which removes what moved or is hidden. OpenCV's matcher does
    that, so that the truth does not favour the errors of the matcher being refined.
    """
    camera, left_from_lidar = frame.rig.left, frame.rig.left_from_lidar
    assert camera and left_from_lidar is not None and frame.left is not None
    truth = project(stretch.scans[own].points, camera, left_from_lidar).as_map(camera)
    if frame.right is None or not frame.rig.has_stereo:
        return truth
    scale, offset = frame.rig.depth_from_disparity
    disparity = StereoMatcher(StereoConfig(matcher="opencv"), threads=1)(frame.left, frame.right).pixels
    matched = np.where(disparity > 0, (disparity - offset) / scale, 0)
    truth[matched > 1.25 * truth + 1 / scale] = 0
    for other in sorted(range(len(stretch.scans)), key=lambda other: abs(other - own))[1 : 2 * _NEIGHBOURS + 1]:
        more = project(stretch.scans[other].points, camera, left_from_lidar @ stretch.lidar_from(own, other)).as_map(
            camera
        )
        truth = np.where((truth == 0) & (np.abs(more - matched) < 0.04 * more + 1 / scale) & (matched > 0), more, truth)
    return truth
