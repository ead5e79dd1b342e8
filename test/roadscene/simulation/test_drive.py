import os
import signal
import subprocess
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from roadscene import open_recording
from roadscene.classes import IGNORE, SHOWS_VOXEL_CLASS, VOXEL_CLASSES
from roadscene.config import StereoConfig
from roadscene.evaluation.metrics import StereoScore
from roadscene.geometry import pose, transform_points
from roadscene.grid import Grid
from roadscene.simulation import Drive, DriveSettings
from roadscene.simulation.street import build_street
from roadscene.stereo import StereoMatcher
from support.commands import command, refusal, roadscene
from support.scenes import SMALL_RIG

pytest.importorskip("embreex")


@pytest.fixture(scope="module", params=[1, 2])
def frame(request):
    return Drive(DriveSettings(seed=request.param)).frame(2)


def test_a_seed_repeats_in_any_order_and_with_any_threads(frames):
    again = Drive(DriveSettings(frames=5, seed=6), SMALL_RIG, threads=1).frame(3)
    assert np.array_equal(again.left, frames[3].left) and np.array_equal(again.scan, frames[3].scan)


def test_the_right_image_warps_onto_the_left(frame):
    disparity = frame.truth.disparity()
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in disparity.shape[::-1]))

    def error(shift):
        warped = cv2.remap(frame.right, x - disparity - shift, y, cv2.INTER_LINEAR)
        return np.median(
            cv2.absdiff(cv2.convertScaleAbs(warped, alpha=frame.left.mean() / frame.right.mean()), frame.left)[
                disparity > 0
            ]
        )

    assert error(0) <= 3 and error(0) < error(3)


def test_lidar_points_land_on_their_depth_and_class(frame):
    camera, points = frame.rig.left, transform_points(frame.rig.left_from_lidar, frame.scan)
    u, v = np.rint(points[:, :2] / points[:, 2:] * camera.fx + (camera.cx, camera.cy)).astype(int).T
    seen = (points[:, 2] > 1) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
    assert (np.abs(frame.truth.depth()[v[seen], u[seen]] / points[seen, 2] - 1) < 0.03).mean() > 0.88
    assert SHOWS_VOXEL_CLASS[frame.truth.labels()[v[seen], u[seen]], frame.truth.point_labels()[seen]].mean() > 0.95


def test_opencv_can_match_it(frame):
    assert (
        StereoScore().add(
            StereoMatcher(StereoConfig(matcher="opencv"))(frame.left, frame.right).pixels, frame.truth.disparity()
        )
        < 10
    )


def test_completion_truth_agrees_with_the_scan_and_is_far_denser(drive_folder):
    frame = list(open_recording(drive_folder))[2]
    truth, cells = frame.truth.voxels(), np.floor((frame.scan[:, :3] - Grid().origin) / 0.2).astype(int)
    inside = ((cells >= 0) & (cells < truth.shape)).all(axis=1)
    at_points = truth[tuple(cells[inside].T)]
    assert (at_points == frame.truth.point_labels()[inside])[at_points != IGNORE].mean() > 0.93
    assert np.count_nonzero((truth > 0) & (truth < IGNORE)) > 3 * len(np.unique(cells[inside], axis=0))


@pytest.mark.parametrize("beams", [16, 128])
def test_a_lidar_has_its_beams_and_its_height(beams):
    frame = Drive(DriveSettings(frames=1, beams=beams), replace(SMALL_RIG, base_from_lidar=pose((0, 0, 0.8)))).frame(
        0, ["lidar"]
    )
    elevations = np.degrees(np.arctan2(frame.scan[:, 2], np.hypot(*frame.scan[:, :2].T)))
    assert 1 + np.count_nonzero(np.diff(np.sort(elevations)) > 0.1) == beams
    assert np.median(frame.scan[frame.truth.point_labels() == VOXEL_CLASSES.index("road"), 2]) == pytest.approx(
        -0.8, abs=0.08
    )


def test_streets_hold_every_class():
    streets = [build_street(np.random.default_rng(seed), 10, 10, 0.08) for seed in range(14)]
    meshes = [mesh for street in streets for mesh in (street.fixed, *(mover.mesh for mover in street.movers))]
    assert set(np.concatenate([np.unique(mesh.surfaces[:, 0]) for mesh in meshes])) == set(range(1, 20))


def test_the_command_writes_the_documented_layout(tmp_path):
    roadscene("simulate", "--out", tmp_path, "--frames", 1, "--seed", 3, "--fog", 80, "--rain", 20)
    files = [
        "image_2/000000.png",
        "image_3/000000.png",
        "velodyne/000000.bin",
        "labels/000000.label",
        "voxels/000000.label",
    ]
    files += [
        "voxels/000000.invalid",
        "voxels/000000.bin",
        "disparity/000000.png",
        "semantic/000000.png",
        "calib.txt",
        "poses.txt",
        "times.txt",
    ]
    assert all((tmp_path / file).is_file() for file in files)
    assert "not empty" in refusal("simulate", "--out", tmp_path)


@pytest.mark.parametrize("stop", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)])
def test_many_drives_stop_when_told_and_leave_only_whole_files(stop, tmp_path):
    arguments = command("simulate", "--out", tmp_path, "--drives", 5, "--frames", 500, "--sensors", "lidar")
    process = subprocess.Popen([*arguments, "--no-voxels"], stderr=subprocess.PIPE, text=True, start_new_session=True)
    while process.poll() is None and not (tmp_path / "sequences/000000/velodyne/000001.bin").exists():
        time.sleep(0.01)
    stop(process.pid)
    assert "Traceback" not in process.communicate()[1] and process.returncode != 0
    assert len(list(tmp_path.rglob("*.bin"))) < 250 and not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("option", "value"), [("frames", 0), ("fog", -5), ("rain", "nan"), ("beams", 3), ("frames", 50_000)]
)
def test_a_bad_setting_is_refused_by_name(option, value, tmp_path):
    assert option in refusal("simulate", "--out", tmp_path / "out", f"--{option}", value)
    assert not (tmp_path / "out").exists()
