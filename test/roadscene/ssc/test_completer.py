from dataclasses import replace

import numpy as np
import pytest

from roadscene import BadFrameError, Config, Frame, Pipeline, Rig
from roadscene.classes import IMAGE_CLASSES, VOXEL_CLASSES
from roadscene.geometry import invert, pose, transform_points
from roadscene.grid import Measured
from roadscene.maps import Segmentation
from roadscene.rig import KITTI_LIDAR_ALONE
from roadscene.ssc import SceneCompleter


@pytest.fixture(scope="module")
def complete():
    pipeline = Pipeline(["ssc"], ["lidar"])
    return lambda scan, rig=KITTI_LIDAR_ALONE: pipeline(Frame("", rig, scan=scan)).voxels


def overlap(first, second):
    return np.sum((first.labels > 0) & (second.labels > 0)) / np.sum((first.labels > 0) | (second.labels > 0))


def test_a_voxel_with_a_return_is_measured_and_never_free(pipeline, frames):
    voxels = pipeline(frames[0]).voxels
    position = (frames[0].scan[:, :3] - voxels.grid.origin) / 0.2
    clear_of_edges = (np.abs(position - np.rint(position)) > 1e-3) & (position > 0) & (position < voxels.grid.shape)
    hit = tuple(position[clear_of_edges.all(axis=1)].astype(int).T)
    assert voxels.labels[hit].all() and (voxels.measured[hit] == Measured.OCCUPIED).all()
    assert not voxels.labels[voxels.measured == Measured.FREE].any()
    assert np.count_nonzero(voxels.labels[voxels.measured == Measured.NEITHER]) > len(hit[0]) / 2


def test_camera_classes_colour_what_the_camera_sees_and_nothing_else(frames):
    frame, completer = frames[0], SceneCompleter(Config())
    everywhere = np.ones(frame.left.shape[:2], np.uint8)
    plain, painted = (
        completer(frame.rig, frame.scan[:, :3].copy(), None, labels, []).labels
        for labels in (None, Segmentation(everywhere * IMAGE_CLASSES.index("terrain"), everywhere * 255))
    )
    changed = np.argwhere(plain != painted)
    assert len(changed) > 300 and (painted[plain != painted] == VOXEL_CLASSES.index("terrain")).all()
    assert (np.abs(changed[:, 1] - 127.5) < 0.9 * changed[:, 0] + 2).all()
    assert np.array_equal(plain > 0, painted > 0)


@pytest.mark.parametrize("turn", [90, 180])
def test_a_turned_and_raised_lidar_gives_the_same_grid_by_its_mount(complete, frames, turn):
    mount = pose((0, 0, 2.23), (0, 0, np.radians(turn)))
    scan = transform_points(invert(mount) @ KITTI_LIDAR_ALONE.base_from_lidar, frames[0].scan)
    assert overlap(complete(scan, Rig(base_from_lidar=mount, on_road=True)), complete(frames[0].scan)) > 0.85


@pytest.mark.parametrize(("lift", "pitch"), [(0.5, 0), (-1.0, 0), (0.3, 0.15)])
def test_an_unknown_mount_is_levelled_by_the_ground(complete, frames, lift, pitch):
    raised_from_usual = invert(pose((0, 0, lift), (0, pitch, 0)))
    voxels = complete(transform_points(raised_from_usual, frames[0].scan), Rig())
    lidar_from_model = invert(KITTI_LIDAR_ALONE.base_from_lidar) @ voxels.base_from_model
    assert np.abs(lidar_from_model - raised_from_usual)[:3, 3].max() < 0.1
    assert np.abs(lidar_from_model - raised_from_usual)[:3, :3].max() < 0.04


def test_the_grid_can_reach_all_round(frames):
    voxels = Pipeline(["ssc"], config=Config().updated({"ssc": {"ahead": 20, "behind": 20, "beside": 10}}))(
        frames[0]
    ).voxels
    assert voxels.labels.shape == (224, 112, 32) and np.allclose(voxels.grid.origin, (-22.4, -11.2, -2))
    assert (voxels.labels[60:100, 54:58, :4] == VOXEL_CLASSES.index("road")).any(axis=2).mean() > 0.8


def test_stereo_is_measured_only_as_far_as_its_baseline_resolves(pipeline, frames):
    voxels = pipeline(replace(frames[0], scan=None)).voxels
    assert 40 < np.argwhere(voxels.measured == Measured.OCCUPIED)[:, 0].max() < 90
    assert voxels.labels[100:].any()


def test_missing_returns_and_the_vehicles_own_change_nothing(complete, frames):
    junk = np.array(
        [(np.nan, 0, 0, 0), (0, 0, 0, 0), (np.inf, 1, 1, 0), (1e30, 0, 0, 0), (0.5, 0.2, -0.3, 0)], np.float32
    )
    assert np.array_equal(complete(np.vstack([junk, frames[0].scan])).labels, complete(frames[0].scan).labels)
    body = Config().updated({"vehicle": {"front": 2.5, "rear": 1.5, "width": 2}})
    bonnet = Frame("", KITTI_LIDAR_ALONE, scan=np.vstack([frames[0].scan, (2.1, 0.1, -0.9, 0)]))
    assert np.array_equal(Pipeline(["ssc"], config=body)(bonnet).voxels.labels, complete(frames[0].scan).labels)


@pytest.mark.parametrize("scan", [np.empty((0, 4)), np.full((99, 3), np.nan), np.zeros((99, 3))])
def test_a_cloud_without_returns_is_refused(complete, scan):
    with pytest.raises(BadFrameError, match="nothing to complete"):
        complete(scan)


def test_two_million_points_work_and_six_are_refused(complete, frames):
    assert np.array_equal(complete(np.resize(frames[0].scan, (2_000_000, 4))).labels, complete(frames[0].scan).labels)
    with pytest.raises(BadFrameError, match="over the limit"):
        complete(np.zeros((6_000_000, 3), np.float32))
