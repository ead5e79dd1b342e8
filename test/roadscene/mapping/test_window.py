import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene import RoadsceneError
from roadscene.classes import UNCLASSIFIED, VOXEL_CLASSES
from roadscene.config import MapConfig
from roadscene.geometry import pose, transform_points
from roadscene.mapping.window import Window

SMALL = MapConfig(range=6)
CAR, ROAD, BUILDING = map(VOXEL_CLASSES.index, ("car", "road", "building"))


def wall(x, half=2.0):
    y, z = np.mgrid[-half:half:0.04, -half:half:0.04].reshape(2, -1) + 0.01
    return np.column_stack([np.full_like(y, x), y, z]).astype(np.float32)


def occupied(voxel_map):
    return set(map(tuple, voxel_map.cells["index"].tolist()))


def complete(window, centres, label):
    labels, confidence = (np.full(len(centres), value, np.uint8) for value in (label, 240))
    window.complete(np.asarray(centres, np.float32), labels, confidence, np.eye(4))


@given(st.integers(0, 2**32 - 1), st.sampled_from([0.0, -37.3, 5e6]))
def test_every_return_is_occupied_and_its_statistics_are_numpys_wherever_the_map_lies(seed, offset):
    random = np.random.default_rng(seed)
    points, window = random.normal(0, 0.25, (400, 3)).astype(np.float32) + np.float32([3, 0, 0]), Window(SMALL, False)
    placed = pose(offset + random.normal(size=3), random.normal(size=3))
    window.insert(points, placed, 1.0)
    found, positions = window.snapshot(), (points @ placed[:3, :3].T + placed[:3, 3]) / 0.2
    assert occupied(found) == set(map(tuple, np.floor(positions).astype(int).tolist()))
    cell = found.cells[found.cells["returns"].argmax()]
    inside = positions[(np.floor(positions) == cell["index"]).all(axis=1)] - cell["index"]
    assert np.allclose(cell["mean"], inside.mean(axis=0), atol=1e-4)
    assert np.allclose(
        cell["covariance"], np.cov(inside.T, bias=True)[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)], atol=1e-4
    )


def test_space_is_free_before_a_wall_and_unknown_behind_it():
    window = Window(SMALL, False)
    window.insert(wall(5.1), np.eye(4), 0.0)
    free = window.snapshot(to_keep=True).free_centres()
    assert free[:, 0].min() > -0.2 and 4 < free[:, 0].max() < 5
    assert (np.abs(free[:, 1:]).max(axis=1) < 0.4 * free[:, 0] + 0.25).all()
    assert ((np.abs(free[:, 1:]).max(axis=1) < 1) & (np.abs(free[:, 0] - 3.1) < 0.05)).sum() >= 98


def test_rays_clear_what_has_gone_but_not_a_wire_that_they_pass():
    window, wire = Window(SMALL, False), np.float32([(3.1, y, 0.19) for y in np.arange(-0.5, 0.5, 0.01)])
    panel, behind = wall(2.1, 0.4), wall(5.9, 1.5)
    for number in range(20):
        window.insert(np.vstack([panel, wire]), np.eye(4), number / 10)
    passing = behind[np.abs(behind[:, 2] * 3.1 / 5.9 - 0.19) > 0.1]
    for number in range(20, 45):
        window.insert(passing, np.eye(4), number / 10)
    near = window.snapshot().centres
    assert (np.abs(near[:, 0] - 3.1) < 0.1).sum() >= 5 and (near[:, 0] < 2.5).sum() <= 4


def test_completion_fills_only_what_was_never_observed_and_stays_marked():
    window = Window(SMALL, False)
    window.insert(wall(4.1), np.eye(4), 0.0)
    complete(window, [(2.1, 0.1, 0.1), (4.1, 0.1, 0.1), (5.1, 0.1, 0.1)], BUILDING)
    complete(window, [(5.1, 1.1, 0.1)], CAR)
    found = window.snapshot()
    assert found.cells["index"][~found.measured].tolist() == [[25, 0, 0]]
    assert sorted(found.cells["index"][found.labels != UNCLASSIFIED].tolist()) == [[20, 0, 0], [25, 0, 0]]
    window.insert(wall(5.1, 0.5), np.eye(4), 0.1)
    assert window.snapshot().measured.all()


def test_classes_are_voted_for():
    window = Window(SMALL, False)
    window.insert(np.float32([(3.1, 0.1, 0.1)]), np.eye(4), 0.0)
    for label in (ROAD, BUILDING, BUILDING, BUILDING, CAR):
        complete(window, [(3.1, 0.1, 0.1)], label)
    assert window.snapshot().labels.tolist() == [BUILDING]


@pytest.mark.parametrize("keeps", [False, True])
def test_the_window_rolls_and_what_it_leaves_comes_back_only_if_it_is_kept(keeps):
    window, ring = Window(SMALL, keeps), transform_points(pose(roll_pitch_yaw=(0, 0, np.pi / 2)), wall(3.1, 1))
    window.insert(ring, np.eye(4), 0.0)
    before = window.snapshot(to_keep=True)
    for number, x in enumerate([*range(1, 60), *range(60, -1, -1)], 1):
        window.insert(ring[:0], pose((x, -x / 3, x / 4)), number / 10)
    after = window.snapshot(to_keep=True)
    assert occupied(after) == (occupied(before) if keeps else set())
    assert len(after.free_centres()) == (len(before.free_centres()) if keeps else 0)
    window.insert(ring, np.eye(4), 99.0)
    assert window.snapshot().cells["returns"].sum() == len(ring) * (1 + keeps)


def test_a_window_too_large_is_refused():
    with pytest.raises(RoadsceneError, match=r"25\.6 m at most"):
        Window(MapConfig(voxel_size=0.05), False)
