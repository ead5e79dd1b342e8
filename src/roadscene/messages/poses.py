"""Transforms and odometry."""

from typing import Any

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.geometry import pose
from roadscene.messages.header import Fields, frame_of, stamp_of
from roadscene.transforms import TransformBuffer


def decode_pose(position: Any, rotation: Any) -> Array | None:
    """Return None for values that are not a pose."""
    shift, axis = np.array([position.x, position.y, position.z]), np.array([rotation.x, rotation.y, rotation.z])
    sine = np.linalg.norm(axis)
    if not np.isfinite([*shift, sine, rotation.w]).all() or sine == rotation.w == 0:
        return None
    transform = pose(shift)
    if sine:
        transform[:3, :3] = cv2.Rodrigues(axis * (2 * np.arctan2(sine, rotation.w) / sine))[0]
    return transform


def encode_pose(transform: Array) -> tuple[Fields, Fields]:
    """Return the position and the quaternion."""
    from scipy.spatial.transform import Rotation

    quaternion = Rotation.from_matrix(transform[:3, :3]).as_quat()
    return dict(zip("xyz", transform[:3, 3].tolist(), strict=True)), dict(zip("xyzw", quaternion.tolist(), strict=True))


def encode_transform(parent_from_child: Array, header: Fields, child: str) -> Fields:
    translation, rotation = encode_pose(parent_from_child)
    return {"header": header, "child_frame_id": child, "transform": {"translation": translation, "rotation": rotation}}


def encode_odometry(odom_from_base: Array, header: Fields, base: str) -> Fields:
    position, orientation = encode_pose(odom_from_base)
    return {
        "header": header,
        "child_frame_id": base,
        "pose": {"pose": {"position": position, "orientation": orientation}},
    }


def feed_buffer(buffer: TransformBuffer, message: Any, static: bool = False) -> None:
    """Add a `TFMessage`, a `TransformStamped` or an `Odometry`."""
    for part in getattr(message, "transforms", [message]):
        if hasattr(part, "transform"):
            transform = decode_pose(part.transform.translation, part.transform.rotation)
        else:
            transform = decode_pose(part.pose.pose.position, part.pose.pose.orientation)
        if transform is not None and part.child_frame_id:
            buffer.add(frame_of(part), part.child_frame_id, transform, None if static else stamp_of(part))
