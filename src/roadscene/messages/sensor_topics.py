"""A frame's sensors as the messages that the nodes take."""

from collections.abc import Iterator

from roadscene.calibration import Calibration
from roadscene.config import Config
from roadscene.frame import Frame
from roadscene.geometry import pose
from roadscene.messages.camera_info import encode_camera_info
from roadscene.messages.cloud import encode_cloud, named
from roadscene.messages.header import CAMERA_INFO, CLOUD, IMAGE, ODOMETRY, Fields, header
from roadscene.messages.image import encode_depth, encode_image
from roadscene.messages.poses import encode_odometry, encode_transform

LEFT_FRAME, RIGHT_FRAME, LIDAR_FRAME = "left_camera_optical", "right_camera_optical", "lidar"
MOUNTS_TOPIC = "mounts"


def sensor_messages(frame: Frame, config: Config) -> Iterator[tuple[str, str, Fields]]:
    """Yield the topic, the type and the fields of each message of a checked frame."""
    topics, rig, stamps = config.topics, frame.rig, frame.stamps
    if frame.odom_from_base is not None:
        yield (
            topics.odometry,
            ODOMETRY,
            encode_odometry(frame.odom_from_base, header(frame.stamp, config.odom_frame), config.base_frame),
        )
    sides = [
        (frame.left, rig.left, 0.0, header(stamps.left, LEFT_FRAME), topics.left_image, topics.left_info),
        (
            frame.right,
            rig.right,
            rig.baseline or 0.0,
            header(stamps.right, RIGHT_FRAME),
            topics.right_image,
            topics.right_info,
        ),
    ]
    for image, camera, offset, head, image_topic, info_topic in sides:
        if image is not None:
            if camera:
                yield info_topic, CAMERA_INFO, encode_camera_info(Calibration.of_rectified(camera, offset), head)
            yield image_topic, IMAGE, encode_image(image, head)
    if frame.depth is not None and rig.left:
        head = header(stamps.left, LEFT_FRAME)
        yield topics.depth_info, CAMERA_INFO, encode_camera_info(Calibration.of_rectified(rig.left), head)
        yield topics.depth_image, IMAGE, encode_depth(frame.depth, head)
    if frame.scan is not None:
        points = named(frame.scan[:, :4], *("x", "y", "z", "intensity")[: frame.scan.shape[1]])
        yield topics.points, CLOUD, encode_cloud(points, header(stamps.scan, LIDAR_FRAME), dense=False)


def mount_transforms(frame: Frame, config: Config) -> list[Fields]:
    rig = frame.rig
    mounts = {LIDAR_FRAME: rig.base_from_lidar, LEFT_FRAME: rig.base_from_left}
    if rig.base_from_left is not None and rig.baseline:
        mounts[RIGHT_FRAME] = rig.base_from_left @ pose((rig.baseline, 0, 0))
    head = header(frame.stamp, config.base_frame)
    return [encode_transform(mount, head, name) for name, mount in mounts.items() if mount is not None]


def update_mounts(known: dict[str, Fields], frame: Frame, config: Config) -> list[Fields]:
    """Return the frame's mounts that are new or have moved, and bring `known`, by child frame, up to date."""
    mounts = {mount["child_frame_id"]: mount for mount in mount_transforms(frame, config)}
    changed = [mount for name, mount in mounts.items() if known.get(name, {}).get("transform") != mount["transform"]]
    if changed:
        known.update(mounts)
    return changed


def motion_transforms(frame: Frame, config: Config) -> list[Fields]:
    if frame.odom_from_base is None:
        return []
    return [encode_transform(frame.odom_from_base, header(frame.stamp, config.odom_frame), config.base_frame)]
