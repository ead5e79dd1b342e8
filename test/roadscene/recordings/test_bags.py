import sqlite3
import tracemalloc
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from roadscene import Config, RoadsceneError, open_recording
from roadscene.geometry import BODY_FROM_OPTICAL, invert, pose, transform_points
from roadscene.messages.cloud import encode_cloud
from roadscene.messages.header import COMPRESSED_IMAGE
from roadscene.messages.poses import encode_odometry, encode_transform
from support.bags import (
    LEFT,
    LEFT_INFO,
    MILLISECOND,
    POINTS,
    RIGHT,
    RIGHT_INFO,
    SECOND,
    START,
    Record,
    assert_same_frames,
    on,
    records_of,
    without,
    write_mcap,
    write_ros1,
    write_ros2,
)  # fmt: skip


@pytest.fixture
def records(frames):
    return records_of(frames[:3])


@pytest.fixture
def opened(tmp_path):
    return lambda records, **options: open_recording(write_mcap(tmp_path / "drive.mcap", records), **options)


def split(path, records):
    path.mkdir()
    for part, numbers in (("9", (0, 1)), ("10", (2,))):
        write_mcap(path / f"drive_{part}.mcap", [record for record in records if record.frame in numbers])
    return path


CONTAINERS = {
    "ros1": lambda path, records: write_ros1(path.with_suffix(".bag"), records),
    "sqlite3": write_ros2,
    "lone sqlite3": lambda path, records: next(write_ros2(path, records).glob("*.db3")),
    "compressed files": lambda path, records: write_ros2(path, records, compression="FILE"),
    "compressed messages": lambda path, records: write_ros2(path, records, compression="MESSAGE"),
    "mcap folder": lambda path, records: write_ros2(path, records, "MCAP", "STORAGE"),
    "mcap without a suffix": write_mcap,
    "mcap without chunks": lambda path, records: write_mcap(path, records, use_chunking=False),
    "mcap of ros1": lambda path, records: write_mcap(path, records, is_ros1=True),
    "split": split,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_frames(container, records, frames, tmp_path):
    found = list(open_recording(CONTAINERS[container](tmp_path / "drive", records)))
    assert_same_frames(found, frames[:3])
    assert [frame.name for frame in found] == ["000000", "000001", "000002"]
    assert np.allclose(found[2].odom_from_base, frames[2].odom_from_base)


def baseline_only_in_tf(records):
    for record in on(records, RIGHT_INFO):
        record.fields["p"][3] = 0.0


def baseline_of_the_wrong_sign(records):
    for record in on(records, RIGHT_INFO):
        record.fields["p"][3] *= -1


def binned_and_cropped(records):
    for fields in (record.fields for record in on(records, LEFT_INFO, RIGHT_INFO)):
        full = np.array([(2, 0, 40), (0, 2, 16), (0, 0, 1)])
        fields["k"], fields["p"] = ((full @ np.reshape(fields[name], (3, -1))).ravel().tolist() for name in "kp")
        region = {"x_offset": 40, "y_offset": 16, "width": 2 * fields["width"], "height": 2 * fields["height"]}
        fields.update(binning_x=2, binning_y=2, roi=region, width=1400, height=512)


def camera_info_once_late_and_unstamped(records):
    for record in on(records, LEFT_INFO, RIGHT_INFO):
        record.restamp(0)
        if record.frame != 2:
            records.remove(record)


def static_transforms_last(records):
    records[0].logged += 5 * SECOND


def right_camera_late(records):
    for record in on(records, RIGHT):
        record.restamp(record.logged + 4 * MILLISECOND)


def out_of_order(records):
    on(records, LEFT)[0].logged += 150 * MILLISECOND
    on(records, RIGHT)[1].logged += 120 * MILLISECOND


def lidar_on_its_own_clock(records):
    for record in on(records, POINTS):
        record.restamp(record.logged - START + 800 * SECOND)


def compressed_images(records):
    for record in on(records, LEFT, RIGHT):
        packed = cv2.imencode(".png", record.fields["data"][..., ::-1])[1]
        record.fields = {"header": record.fields["header"], "format": "rgb8; png compressed bgr8", "data": packed}
        record.topic, record.type = f"{record.topic}/compressed", COMPRESSED_IMAGE


def distortion_that_was_removed_already(records):
    for record in on(records, LEFT_INFO, RIGHT_INFO):
        record.fields["d"] = [-0.3, 0.1, 0, 0, 0]


def rectified_images_called_raw(records):
    for record in on(records, LEFT_INFO):
        record.fields["r"] = pose(roll_pitch_yaw=(0.02, 0, 0))[:3, :3].ravel().tolist()
    for record in on(records, LEFT, RIGHT):
        record.topic = record.topic.replace("rect", "raw")


def named(left, right):
    def rename(records):
        for record in records:
            record.topic = record.topic.replace("left", left).replace("right", right)

    return rename


def camera_frames_not_optical(records):
    from roadscene.messages.poses import decode_pose
    from support.bags import as_object

    for at, fields in enumerate(mounts := records[0].fields["transforms"]):
        if "camera" in fields["child_frame_id"]:
            old = as_object("geometry_msgs/msg/Transform", fields["transform"])
            body = decode_pose(old.translation, old.rotation) @ invert(BODY_FROM_OPTICAL)
            mounts[at] = encode_transform(body, fields["header"], fields["child_frame_id"])


def other_topics_beside(records):
    others = {LEFT: ["left/image_raw", "depth/image"], RIGHT: ["right/image_raw"], POINTS: ["stereo/points2"]}
    records += [replace(record, topic=topic) for record in records for topic in others.get(record.topic, ())]


QUIRKS = [baseline_only_in_tf, baseline_of_the_wrong_sign, binned_and_cropped, camera_info_once_late_and_unstamped]
QUIRKS += [static_transforms_last, right_camera_late, out_of_order, lidar_on_its_own_clock, compressed_images]
QUIRKS += [
    distortion_that_was_removed_already,
    rectified_images_called_raw,
    camera_frames_not_optical,
    other_topics_beside,
]
QUIRKS += [named("cam0", "cam1"), named("camera/infra1", "camera/infra2"), named("front_left/left", "front_left/right")]


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_quirk_gives_the_clean_frames(quirk, records, frames, opened):
    quirk(records)
    assert_same_frames(list(opened(records)), frames[:3])


def test_kitti_with_many_quirks_gives_the_results_of_its_folder(kitti_drive, pipeline, opened):
    clean = list(open_recording(kitti_drive))
    records = records_of(clean)
    for quirk in (
        baseline_only_in_tf,
        binned_and_cropped,
        static_transforms_last,
        out_of_order,
        lidar_on_its_own_clock,
        compressed_images,
    ):
        quirk(records)
    recording = opened(records)
    for found, expected in zip(map(pipeline, recording), map(pipeline, clean), strict=True):
        assert np.array_equal(found.depth, expected.depth) and np.array_equal(found.labels, expected.labels)
        assert np.array_equal(found.voxels.labels, expected.voxels.labels)
    assert any("TIME_FROM_ROS_TIME" in note for note in recording.notes)


def test_an_unknown_baseline_names_both_remedies_and_a_rig_gives_it(records, opened, tmp_path):
    baseline_only_in_tf(records)
    recording = opened(without(records, "tf_static"))
    assert not list(recording)
    assert "TF" in recording.skipped["000000"] and "--rig" in recording.skipped["000000"]
    (tmp_path / "rig.yaml").write_text("baseline: 0.3")
    assert next(iter(opened(without(records, "tf_static"), rig=tmp_path / "rig.yaml"))).rig.baseline == 0.3


def test_a_size_that_the_calibration_does_not_explain_is_refused(records, opened):
    for record in on(records, LEFT_INFO):
        record.fields["width"] = 1000
    recording = opened(records)
    assert not list(recording) and "1000 x 188" in recording.skipped["000000"]


def test_a_lost_image_costs_only_its_pair_and_a_loop_goes_on(records, opened):
    records.remove(on(records, RIGHT)[1])
    found = list(opened(records + [replace(record, logged=record.logged + 300 * MILLISECOND) for record in records]))
    assert [frame.right is not None for frame in found] == [True, False, True] * 2
    assert all(frame.scan is not None for frame in found)


@pytest.mark.parametrize("model", ["plumb_bob", "rational_polynomial", "equidistant"])
def test_raw_images_are_rectified(model, records, frames, opened):
    camera = frames[0].rig.left
    k = np.array([(camera.fx * 0.9, 0, camera.cx), (0, camera.fy * 0.9, camera.cy), (0, 0, 1)])
    d = {
        "plumb_bob": [-0.1, 0.02, 0.001, 0, 0],
        "rational_polynomial": [0.1, 0, 0, 0, 0, 0.2, 0, 0],
        "equidistant": [0.05, 0, 0, 0],
    }[model]
    pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height))).reshape(-1, 1, 2).astype(float)
    for image, info, tilt in ((LEFT, LEFT_INFO, 0.01), (RIGHT, RIGHT_INFO, -0.01)):
        r, p = pose(roll_pitch_yaw=(tilt, 0, tilt))[:3, :3], np.reshape(on(records, info)[0].fields["k"], (3, 3))
        source = (cv2.fisheye if model == "equidistant" else cv2).undistortPoints(pixels, k, np.array(d), R=r, P=p)
        for record in on(records, image):
            raw = cv2.remap(
                record.fields["data"], source.reshape(camera.height, -1, 2).astype(np.float32), None, cv2.INTER_CUBIC
            )
            record.topic, record.fields["data"] = image.replace("rect", "raw"), raw
        for record in on(records, info):
            record.fields.update(distortion_model=model, k=k.ravel().tolist(), d=d, r=r.ravel().tolist())
    found = next(iter(opened(records)))
    for got, expected in ((found.left, frames[0].left), (found.right, frames[0].right)):
        assert cv2.absdiff(got, expected)[12:-12, 12:-12].mean() < 5


def test_a_sweep_is_deskewed_by_odometry(records, frames, opened):
    def odom_from_base(seconds):
        return pose((20 * seconds, 0, 0), (0, 0, 0.3 * seconds))

    true, mount = frames[1].scan[::50, :3], frames[1].rig.base_from_lidar
    times = np.linspace(-0.05, 0.05, len(true))
    skewed = [
        transform_points(invert(odom_from_base(0.1 + t) @ mount) @ odom_from_base(0.1) @ mount, point[None])[0]
        for point, t in zip(true, times, strict=True)
    ]
    cloud = (
        np.column_stack([skewed, times])
        .astype(np.float32)
        .view([(name, "f4") for name in ("x", "y", "z", "time")])[:, 0]
    )
    on(records, POINTS)[1].fields = encode_cloud(cloud, on(records, POINTS)[1].fields["header"])
    for record in on(records, "odom"):
        record.fields = encode_odometry(odom_from_base(record.frame / 10), record.fields["header"], "base_link")
    assert np.abs(np.subtract(skewed, true)).max() > 0.9
    assert np.abs(list(opened(records))[1].scan[:, :3] - true).max() < 0.03


@pytest.mark.parametrize(
    ("frame", "forward"), [("velodyne", (1, 0, 0)), ("os_lidar", (-1, 0, 0)), ("lidar_optical_frame", (0, 0, 1))]
)
def test_a_lidar_without_tf_is_placed_by_its_name(frame, forward, records, opened):
    for record in on(records, POINTS):
        record.fields["header"]["frame_id"] = frame
    recording = opened(on(records, POINTS))
    assert np.allclose(next(iter(recording)).rig.base_from_lidar[:3, :3] @ forward, (1, 0, 0))
    assert frame in recording.notes[0]


def test_several_candidates_are_listed_with_the_option_that_chooses(records, frames, opened):
    records += [replace(record, topic=f"rear/{record.topic}") for record in on(records, LEFT, RIGHT, POINTS)]
    with pytest.raises(RoadsceneError, match="--left-topic: /left/image_rect, /rear/left/image_rect"):
        opened(records)
    with pytest.raises(RoadsceneError, match="--lidar-topic: /points, /rear/points"):
        opened(records, config=Config().updated({"topics.left_image": "/left/image_rect"}))
    chosen = Config().updated({"topics": {"left_image": "/left/image_rect", "points": "/points"}})
    assert_same_frames(list(opened(records, config=chosen)), frames[:3])


@pytest.mark.parametrize(
    ("version", "pixels"),
    [
        ("0.9.14", [(1, 0, 0), (24, 0, 0), (12, 0, 0), (14, 0, 0), (0, 0, 0)]),
        ("0.9.13", [(7, 0, 0), (6, 0, 0), (4, 0, 0), (10, 0, 0), (0, 0, 0)]),
        ("0.9.13", [(128, 64, 128), (157, 234, 50), (220, 20, 60), (0, 0, 142), (55, 90, 80)]),
    ],
)
def test_carlas_classes_of_either_version_are_the_truth(version, pixels, records, opened):
    for record in on(records, LEFT):
        image = np.resize(np.array(pixels, np.uint8), record.fields["data"].shape)
        records.append(
            replace(record, topic="semantic_segmentation_front/image", fields=record.fields | {"data": image})
        )
    frame = next(iter(opened(records, config=Config(carla_tags=version))))
    assert frame.truth.labels()[0, :5].tolist() == [0, 0, 11, 13, 255]


def test_raw_packets_are_recognised(records, tmp_path):
    bag = write_ros2(tmp_path / "packets", [Record("velodyne_packets", "std_msgs/msg/Empty", {}, START)])
    with sqlite3.connect(next(bag.glob("*.db3"))) as database:
        database.execute("UPDATE topics SET type = 'velodyne_msgs/msg/VelodyneScan'")
    with pytest.raises(RoadsceneError, match=r"raw lidar packets.*ros2 bag record /velodyne_points"):
        open_recording(bag)


def test_a_cut_off_mcap_gives_what_it_holds(records, frames, tmp_path):
    path = write_mcap(tmp_path / "drive.mcap", records)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    recording = open_recording(path)
    assert_same_frames(list(recording)[:2], frames[:2])
    assert any("cut off" in note for note in recording.notes)


@pytest.mark.parametrize("container", ["ros1", "lone sqlite3", "mcap without a suffix"])
@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_bag_gives_frames_or_a_clear_error(container, seed, records, tmp_path):
    path, random = CONTAINERS[container](tmp_path / "drive", records), np.random.default_rng(seed)
    content = bytearray(path.read_bytes())
    at = int(len(content) * random.random() ** 3)
    content[at : at + 3000 if seed % 2 else None] = random.bytes(3000)
    path.write_bytes(content)
    try:
        recording = open_recording(path)
        assert len(list(recording)) == 3 or recording.skipped or recording.notes
    except RoadsceneError as error:
        assert path.name in str(error)


def test_memory_does_not_grow_with_length(records, tmp_path):
    def peak(laps):
        longer = [
            replace(record, logged=record.logged + lap * 300 * MILLISECOND) for lap in range(laps) for record in records
        ]
        recording = open_recording(write_mcap(tmp_path / f"{laps}.mcap", longer))
        tracemalloc.start()
        assert sum(1 for _ in recording) == 3 * laps
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(30) < 1.3 * peak(3)


def depth_camera(records, frames):
    kept = without(records, RIGHT, RIGHT_INFO, POINTS)
    for record in on(records, LEFT):
        millimetres = (1000 * frames[record.frame].truth.depth()).clip(0, 65535).astype(np.uint16)
        fields = {"encoding": "16UC1", "step": 2 * millimetres.shape[1], "data": millimetres}
        kept.append(replace(record, topic="left/aligned_depth", fields=deepcopy(record.fields) | fields))
    return kept


@pytest.mark.parametrize("with_image", [True, False])
def test_a_cameras_own_depth_stands_in_for_stereo(records, frames, opened, pipeline, with_image):
    found = list(opened(without(depth_camera(records, frames), *[LEFT] * (not with_image))))
    result, truth = pipeline(found[0]), frames[0].truth.depth()
    assert len(found) == len(on(records, LEFT)) and np.abs(result.depth - truth)[truth < 60].max() < 0.002
    assert result.voxels.labels.any() and (result.labels is not None) == with_image


def test_depth_in_another_frame_is_left_out_or_refused(records, frames, opened):
    records = depth_camera(records, frames)
    for record in on(records, "left/aligned_depth"):
        record.fields["header"]["frame_id"] = "depth_optical"
    recording = opened(records)
    assert next(iter(recording)).depth is None and "not aligned" in recording.notes[0]
    with pytest.raises(RoadsceneError, match="not aligned"):
        opened(records, config=Config().updated({"topics.depth_image": "left/aligned_depth"}))


def test_a_capped_width_gives_the_same_depth_smaller(records, frames, opened, pipeline):
    frame = next(iter(opened(records, config=Config().updated({"inputs.max_width": 310}))))
    depth, truth = pipeline(replace(frame, scan=None)).depth, frames[0].truth.depth()[::2, ::2]
    assert depth.shape == (94, 310) and np.median(np.abs(depth - truth)[(depth > 0) & (truth < 15)]) < 0.2
