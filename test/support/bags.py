"""Writing frames into bags of every kind, with any quirk."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from roadscene.config import SENSORS, Config
from roadscene.messages import sensor_topics
from roadscene.messages.header import TF, time_fields
from roadscene.outputs.bag_writer import build_message

SECOND, MILLISECOND = 10**9, 10**6
START = 1_700_000_000 * SECOND
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
LEFT, RIGHT, POINTS = "left/image_rect", "right/image_rect", "points"
LEFT_INFO, RIGHT_INFO = "left/camera_info", "right/camera_info"


@dataclass
class Record:
    topic: str
    type: str
    fields: dict
    logged: int
    frame: int = 0

    def restamp(self, stamp):
        self.fields["header"]["stamp"] = time_fields(stamp)


def records_of(frames):
    """Return the messages of a clean recording of these frames at 10 Hz."""
    frames = [frame.checked(SENSORS) for frame in frames]
    records = [Record("tf_static", TF, {"transforms": sensor_topics.mount_transforms(frames[0], Config())}, START)]
    for number, frame in enumerate(frames):
        for topic, kind, fields in sensor_topics.sensor_messages(frame, Config()):
            records.append(record := Record(topic, kind, deepcopy(fields), START + number * SECOND // 10, number))
            record.restamp(record.logged)
    return records


def on(records, *topics):
    return [record for record in records if record.topic in topics]


def without(records, *topics):
    return [record for record in records if record.topic not in topics]


def as_object(kind, fields):
    return build_message(ROS2, kind, fields)


def _serialised(record, is_ros1):
    if not is_ros1:
        return bytes(ROS2.serialize_cdr(as_object(record.type, record.fields), record.type))
    fields = {name.upper() if name in "kdrp" else name: value for name, value in record.fields.items()}
    return bytes(ROS1.serialize_ros1(build_message(ROS1, record.type, fields), record.type))


def write_mcap(path, records, is_ros1=False, **options):
    with path.open("wb") as file:
        writer, channels = McapWriter(file, chunk_size=1 << 18, **options), {}
        writer.start("ros1" if is_ros1 else "ros2")
        for record in sorted(records, key=lambda record: record.logged):
            if record.topic not in channels:
                schema = writer.register_schema(
                    record.type.replace("/msg", "") if is_ros1 else record.type,
                    "ros1msg" if is_ros1 else "ros2msg",
                    b"",
                )
                channels[record.topic] = writer.register_channel(
                    f"/{record.topic}", "ros1" if is_ros1 else "cdr", schema
                )
            writer.add_message(channels[record.topic], record.logged, _serialised(record, is_ros1), record.logged)
        writer.finish()
    return path


def write_ros1(path, records):
    return _write(rosbag1.Writer(path), path, records, True)


def write_ros2(path, records, storage="SQLITE3", compression=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    return _write(writer, path, records, False)


def _write(writer, path, records, is_ros1):
    with writer:
        connections = {}
        for record in sorted(records, key=lambda record: record.logged):
            if record.topic not in connections:
                connections[record.topic] = writer.add_connection(
                    f"/{record.topic}", record.type, typestore=ROS1 if is_ros1 else ROS2
                )
            writer.write(connections[record.topic], record.logged, _serialised(record, is_ros1))
    return path


def assert_same_frames(found, expected):
    assert len(found) == len(expected)
    for got, wanted in zip(found, expected, strict=True):
        assert np.array_equal(got.left, wanted.left)
        assert np.array_equal(got.right, wanted.right)
        assert np.array_equal(got.scan[:, :3], wanted.scan[:, :3])
        assert np.allclose(got.rig.left.intrinsics, wanted.rig.left.intrinsics)
        assert np.isclose(got.rig.baseline, wanted.rig.baseline)
        assert np.allclose(got.rig.left_from_lidar, wanted.rig.left_from_lidar)
