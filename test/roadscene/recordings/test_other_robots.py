"""Bags and calibration files from other people's robots."""

import cv2
import numpy as np
import pytest

from roadscene import BadFrameError, Config, RoadsceneError, open_recording
from roadscene.formats import write_png
from roadscene.recordings.calibration_files import read_given_rig


def test_a_bag_without_sensors_lists_its_topics(data):
    with pytest.raises(RoadsceneError, match=r"no camera images and no point clouds.*/rosout"):
        open_recording(data / "bags/no-sensors-zstd")


def test_ousters_cloud_is_used_and_its_images_are_no_camera(data, pipeline):
    frames = list(open_recording(data / "bags/ouster-ros1.mcap"))
    assert [(frame.left, len(frame.scan)) for frame in frames] == [(None, 64 * 2048)] * 2
    assert pipeline(frames[0]).voxels.labels.any()


def test_a_cloud_in_a_fixed_frame_is_named(data, pipeline):
    (frame,) = open_recording(data / "bags/velodyne.bag")
    assert len(frame.scan) == 124914
    with pytest.raises(BadFrameError, match="in a fixed frame"):
        pipeline(frame)


def test_a_single_compressed_camera_gives_labels(data, pipeline):
    (frame,) = open_recording(data / "bags/raspicam.bag")
    assert frame.rig.left.width == 1280 and pipeline(frame).labels.shape == (960, 1280)


@pytest.mark.parametrize("camera", ["frontleft", "hand_color", "hand_mono"])
def test_spots_raw_and_compressed_images_agree(data, camera):
    with pytest.raises(RoadsceneError, match=f"--left-topic.*{camera}"):
        open_recording(data / "bags/spot-raw.bag")
    (raw,), (packed,) = (
        open_recording(
            data / f"bags/spot-{kind}.bag",
            config=Config().updated({"topics.left_image": f"/spot/camera/{camera}/image{ending}"}),
        )
        for kind, ending in (("raw", ""), ("compressed", "/compressed"))
    )
    assert cv2.absdiff(raw.left, packed.left).mean() < 6
    assert np.allclose(cv2.mean(raw.left), cv2.mean(packed.left), atol=1)


def test_opencvs_spelling_gives_the_same_calibration(data):
    assert (
        read_given_rig(data / "calibration/wide-opencv").calibrations
        == read_given_rig(data / "calibration/wide").calibrations
    )


@pytest.mark.parametrize("name", ["small", "wide"])
def test_a_point_seen_through_real_lenses_lands_on_one_row_at_its_depth(data, name, tmp_path):
    point = np.array([0.5, 0.3, 2.0])
    for side, lens in zip(("left", "right"), read_given_rig(data / "calibration" / name).calibrations, strict=True):
        in_lens = np.reshape(lens.r, (3, 3)).T @ (point - (lens.offset, 0, 0))
        pixel = cv2.projectPoints(
            in_lens[None], np.zeros(3), np.zeros(3), np.reshape(lens.k, (3, 3)), np.array(lens.d)
        )[0].ravel()
        image = cv2.circle(
            np.zeros((lens.height, lens.width), np.uint8),
            (16 * pixel).round().astype(int).tolist(),
            48,
            255,
            -1,
            cv2.LINE_AA,
            4,
        )
        write_png(tmp_path / side / "0.png", image)
    (frame,) = open_recording(tmp_path, rig=data / "calibration" / name)
    (left_x, left_y), (right_x, right_y) = (
        (m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in map(cv2.moments, (frame.left, frame.right))
    )
    assert abs(left_y - right_y) < 0.4
    assert frame.rig.to_depth(np.array([left_x - right_x]))[0] == pytest.approx(2.0, rel=0.04)
