"""Stamps and headers."""

from typing import Any

from roadscene.frame import NANOSECONDS

Fields = dict[str, Any]
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
TF, TRANSFORM = "tf2_msgs/msg/TFMessage", "geometry_msgs/msg/TransformStamped"
ODOMETRY, OCCUPANCY = "nav_msgs/msg/Odometry", "nav_msgs/msg/OccupancyGrid"
DISPARITY = "stereo_msgs/msg/DisparityImage"


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * NANOSECONDS + int(message.header.stamp.nanosec)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def time_fields(stamp: int) -> Fields:
    return {"sec": stamp // NANOSECONDS, "nanosec": stamp % NANOSECONDS}


def header_of(message: Any) -> Fields:
    return header(stamp_of(message), message.header.frame_id)


def header(stamp: int, frame: str) -> Fields:
    return {"stamp": time_fields(stamp), "frame_id": frame}
