import cv2
import numpy as np
import pytest

from roadscene import BadFrameError, Frame, Pipeline
from roadscene.config import StereoConfig
from roadscene.stereo import StereoMatcher


def texture(height, width, seed=0):
    return cv2.GaussianBlur(np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8), (3, 3), 0)


@pytest.mark.parametrize("matcher", ["fast", "opencv"])
@pytest.mark.parametrize(("shift", "disparities"), [(5, 64), (230, 256), (400, 448)])
def test_finds_a_known_shift_up_to_the_left_edge(matcher, shift, disparities):
    scene = texture(40, 700 + shift)
    found = StereoMatcher(StereoConfig(matcher=matcher, disparities=disparities))(
        scene[:, :700], scene[:, shift:]
    ).pixels
    assert (np.abs(found[:, shift + 8 : -8] - shift) < 0.5).mean() > 0.98


@pytest.mark.parametrize("matcher", ["fast", "opencv", "thesis"])
@pytest.mark.parametrize("size", [(1, 1), (1, 300), (300, 1), (7, 5)])
def test_takes_tiny_images(matcher, size):
    assert StereoMatcher(StereoConfig(matcher=matcher))(texture(*size), texture(*size, 1)).pixels.shape == size


def test_does_not_depend_on_the_thread_count(frames):
    found = [StereoMatcher(threads=threads)(frames[0].left, frames[0].right) for threads in (1, 2, 7)]
    assert all(np.array_equal(other.pixels, found[0].pixels) for other in found)


@pytest.mark.parametrize("kind", ["black", "saturated", "identical", "dark noise"])
def test_images_without_depth_give_unknown_not_a_wall(frames, kind):
    left, random = frames[0].left, np.random.default_rng(0)
    pair = {
        "black": (0 * left, 0 * left),
        "saturated": (0 * left + 255, 0 * left + 255),
        "identical": (left, left),
        "dark noise": tuple(random.integers(0, 6, left.shape, np.uint8) for _ in range(2)),
    }[kind]
    result = Pipeline(["stereo"])(Frame("", frames[0].rig, *pair))
    assert (result.depth > 0).mean() < (0.01 if kind == "dark noise" else 1e-9)


def test_a_blank_area_between_near_things_stays_unknown():
    scene, random = texture(120, 540), np.random.default_rng(1)
    scene[:, 170:380] = 180
    left, right = (
        cv2.add(side, random.integers(0, 4, side.shape, np.uint8)) for side in (scene[:, :500], scene[:, 40:])
    )
    found = StereoMatcher()(left, right).pixels
    assert (found[:, 190:360] > 0).mean() < 0.03
    assert (np.abs(found[:, 60:160] - 40) < 1).mean() > 0.98


def test_an_occlusion_is_filled_from_the_background_and_marked():
    far, near = texture(80, 330), texture(80, 80, 1)
    left, right = far[:, :320].copy(), far[:, 10:].copy()
    left[:, 180:260], right[:, 150:230] = near, near
    found = StereoMatcher()(left, right)
    assert (np.abs(found.pixels[:, 164:174] - 10) < 2).mean() > 0.9
    assert (found.confidence[:, 164:174] == 0).mean() > 0.8
    assert np.median(found.confidence[:, 40:140]) > 220


def test_swapped_cameras_are_named(frames):
    with pytest.raises(BadFrameError, match="swapped"):
        Pipeline(["stereo"])(Frame("", frames[0].rig, frames[0].right, frames[0].left))
