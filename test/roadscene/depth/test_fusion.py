from dataclasses import replace

import cv2
import numpy as np
import pytest

from roadscene import Config, Pipeline
from roadscene.depth.projection import lidar_depth
from roadscene.formats import write_png
from roadscene.geometry import pose
from roadscene.maps import Source
from roadscene.simulation import KITTI_RIG, mesh
from support.scenes import CONCRETE, open_road


@pytest.fixture(scope="module")
def estimate():
    return Pipeline(["stereo"])


def mean_error(result, frame):
    """Over what the lidar can reach."""
    truth = frame.truth.depth()[90:]
    scored = (truth > 0) & (truth < 50) & (result.depth[90:] > 0)
    return np.abs(result.depth[90:] - truth)[scored].mean()


def test_the_lidar_improves_on_stereo(estimate, frames):
    fused, alone = estimate(frames[0]), estimate(replace(frames[0], scan=None))
    assert mean_error(fused, frames[0]) < 0.7 * mean_error(alone, frames[0])
    assert np.array_equal(fused.disparity, alone.disparity)
    assert set(np.unique(fused.depth_source)) == set(Source)
    assert np.array_equal(fused.depth > 0, fused.depth_source != Source.UNKNOWN)


def test_one_camera_and_a_lidar_give_dense_depth(estimate, frames):
    result = estimate(replace(frames[0], right=None))
    assert result.disparity is None
    assert (result.depth[90:] > 0).mean() > 0.97
    assert mean_error(result, frames[0]) < 0.5
    assert not result.depth[:40].any()


def test_uncertainty_covers_most_errors(estimate, frames):
    result, truth = estimate(frames[0]), frames[0].truth.depth()
    scored = (truth > 0) & (result.depth > 0)
    assert 0.85 < (np.abs(result.depth - truth) < 3 * result.depth_uncertainty)[scored].mean() < 0.999


@pytest.mark.parametrize("error", [{"baseline": 0.7}, {"base_from_lidar": pose((0, 0, 1.73), (0, 0.04, 0))}])
def test_a_wrong_calibration_stops_fusion_and_says_why(estimate, frames, error):
    wrong = replace(frames[0], rig=replace(frames[0].rig, **error))
    result = estimate(wrong)
    assert "disagrees with stereo" in result.notes[0]
    assert np.array_equal(result.depth, estimate(replace(wrong, scan=None)).depth)


def test_returns_that_the_camera_cannot_see_are_removed():
    pytest.importorskip("embreex")
    rig = replace(KITTI_RIG, base_from_lidar=pose((-0.5, 0, 2.3)))
    frame = open_road(
        mesh.box(CONCRETE, (9, 10), (-3, 3), (0, 1.5)), mesh.box(CONCRETE, (30, 31), (-15, 15), (0, 6)), rig=rig
    ).frame(0)
    sparse, truth = lidar_depth(frame.scan[:, :3].copy(), rig), frame.truth.depth()
    on_box = cv2.erode(((truth > 8) & (truth < 9)).astype(np.uint8), np.ones((13, 13))) > 0
    assert np.count_nonzero(sparse[on_box]) > 1000
    assert (sparse[on_box] > 12).sum() < 0.01 * np.count_nonzero(sparse[on_box])


def test_a_mask_hides_the_bonnet_from_every_result(frames, tmp_path):
    mask = np.full(frames[0].left.shape[:2], 255, np.uint8)
    mask[-20:] = 0
    write_png(tmp_path / "mask.png", mask)
    result = Pipeline(config=Config().updated({"vehicle.camera_mask": str(tmp_path / "mask.png")}))(frames[0])
    assert not result.depth[-20:].any() and not result.disparity[-20:].any()
    assert (result.labels[-20:] == 255).all()
    assert result.depth[-21].any()
