"""Stamps and headers."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from roadscene.frame import NANOSECONDS

Fields = dict[str, Any]
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
TF, TRANSFORM = "tf2_msgs/msg/TFMessage", "geometry_msgs/msg/TransformStamped"
ODOMETRY, OCCUPANCY = "nav_msgs/msg/Odometry", "nav_msgs/msg/OccupancyGrid"
DISPARITY = "stereo_msgs/msg/DisparityImage"


def as_message(fields: Fields) -> Any:
    """Return an object that reads as the message with these fields would. Its arrays are not copied."""

    def converted(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        if isinstance(value, list):
            return [converted(item) for item in value]
        return as_message(value) if isinstance(value, dict) else value

    return SimpleNamespace(**{name: converted(value) for name, value in fields.items()})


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
