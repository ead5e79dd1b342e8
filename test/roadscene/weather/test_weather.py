import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene import open_recording
from roadscene.geometry import pose
from roadscene.rig import Camera
from roadscene.weather import Weather, haze, rain
from support.commands import refusal, roadscene

CAMERA = Camera(700, 700, 159.5, 59.5, 320, 120)
BOARD = np.zeros((120, 320, 3), np.uint8)
BOARD[:, 160:] = 255


def seen(weather, image, depth, seed=0):
    view = image, np.full(image.shape[:2], depth, np.float32)
    return weather.on_images([view, view], CAMERA, 0.1, pose((31.0 * seed, 0, 0)), np.random.default_rng(seed))


def contrast(image):
    return float(haze.LINEAR[image[60, 162]].mean() - haze.LINEAR[image[60, 157]].mean())


@given(st.floats(10, 2000))
def test_contrast_falls_to_five_percent_at_the_visibility(visibility):
    assert contrast(seen(Weather(fog=visibility, unevenness=0), BOARD, visibility)[0]) == pytest.approx(0.05, abs=0.008)


def test_uneven_fog_varies_about_that():
    contrasts = [contrast(seen(Weather(fog=50), BOARD, 50, seed)[0]) for seed in range(25)]
    assert np.median(contrasts) == pytest.approx(0.05, abs=0.015) and np.ptp(contrasts) > 0.02


def test_rain_attenuates_as_the_paper_states():
    expected = np.exp(-0.312 * 50**0.67 * 0.2)
    assert np.mean(
        [contrast(seen(Weather(rain=50, unevenness=0), BOARD, 200, seed)[0]) for seed in range(5)]
    ) == pytest.approx(expected, abs=0.02)


def test_drops_follow_marshall_palmer_and_fall_for_the_exposure():
    light, heavy = (rain.sample_drops(rate, CAMERA, 0, 0.01, np.random.default_rng(0)) for rate in (5, 100))
    assert len(heavy.diameters) > 5 * len(light.diameters) and heavy.diameters.mean() > light.diameters.mean()
    speeds = (heavy.ends - heavy.starts)[:, 1] / 0.01
    assert np.median(speeds[np.abs(heavy.diameters - 0.002) < 5e-5]) == pytest.approx(6.5, abs=0.15)


def test_a_streak_shifts_by_its_disparity_and_is_hidden_by_nearer_things():
    drop = rain.Drops(np.array([(0, -0.02, 1.0)]), np.array([(0, 0.02, 1.0)]), np.array([0.004]))

    def streak(offset, depth):
        return rain.add_streaks(
            0 * BOARD, np.full((120, 320), depth, np.float32), CAMERA, pose((-offset, 0, 0)), drop, np.ones(3)
        )[..., 0]

    assert np.count_nonzero(streak(0, 5).any(axis=1)) == pytest.approx(28, abs=1)
    assert np.array_equal(np.roll(streak(0, 5), -70, axis=1), streak(0.1, 5))
    assert not streak(0, 0.9).any()


def test_streaks_are_lit_by_the_scene():
    day, night = (seen(Weather(rain=150), BOARD // dimmed, 30)[0][:, :150].std() for dimmed in (1, 8))
    assert day > 3 * night > 0


def test_a_lidar_loses_range_and_gains_clutter(frames):
    scan, sources = Weather(fog=50).on_scan(frames[0].scan, np.random.default_rng(0))
    ranges = np.linalg.norm(scan[:, :3], axis=1)
    assert ranges.max() < 45 < np.linalg.norm(frames[0].scan[:, :3], axis=1).max()
    assert 0.005 < np.mean(sources < 0) < 0.1 and np.median(ranges[sources < 0]) < 6
    assert np.array_equal(scan[sources >= 0, :3], frames[0].scan[sources[sources >= 0], :3])


def test_the_command_fogs_a_recording_by_its_own_depth(drive_folder, frames, tmp_path):
    assert "--fog" in refusal("weather", drive_folder, "--out", tmp_path)
    roadscene("weather", drive_folder, "--out", tmp_path, "--fog", 40)
    foggy, depth = next(iter(open_recording(tmp_path))), frames[0].truth.depth()
    far, near = depth > 45, (depth > 0) & (depth < 7)
    assert (
        foggy.left[far].std() < 0.4 * frames[0].left[far].std()
        and foggy.left[near].mean() < foggy.left[far].mean() - 20
    )
    assert len(foggy.truth.point_labels()) == len(foggy.scan) < len(frames[0].scan)
    assert foggy.truth.voxels().any() and foggy.rig.baseline == frames[0].rig.baseline
