"""Generated streets, seen through a stereo pair and a lidar, with exact truth."""

from roadscene.simulation.drive import KITTI_RIG, Drive, DriveSettings

__all__ = ["KITTI_RIG", "Drive", "DriveSettings"]
