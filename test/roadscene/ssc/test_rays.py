import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roadscene.classes import FREE, IGNORE, UNCLASSIFIED
from roadscene.geometry import pose
from roadscene.grid import Grid, occupied_indices
from roadscene.ssc import rays
from roadscene.ssc.accumulation import accumulate

GRID = Grid((32, 32, 32), (0, -3.2, -3.2))
places = st.tuples(*[st.floats(-60, 90)] * 3)


@given(places, places)
def test_a_ray_marks_only_voxels_on_its_way_and_stays_in_bounds(origin, end):
    memory = np.zeros((3, 32, 32, 32), np.uint8)
    rays.trace(0, 1, np.array([end], np.float32), origin, np.full(GRID.shape, 191, np.uint8), memory[1])
    assert not memory[[0, 2]].any()
    start, way = np.array(origin), np.subtract(end, origin)
    offsets = np.argwhere(memory[1]) + 0.5 - start
    along = offsets @ way / max(way @ way, 1e-9)
    assert (np.linalg.norm(offsets - along.clip(0, 1)[:, None] * way, axis=1) < 1.8).all()
    samples = start + np.linspace(0, 1, 500)[:, None] * way
    if ((samples > 1) & (samples < 31)).all(axis=1).mean() * np.abs(way).max() > 5:
        assert memory[1].any()


@given(st.integers(0, 1000))
def test_hits_equal_flooring_each_point(seed):
    points = np.random.default_rng(seed).uniform(-8, 8, (500, 3)).astype(np.float32)
    hits = np.zeros(GRID.shape, np.uint8)
    rays.mark_hits(points, GRID.index_from(np.eye(4)), hits)
    cells = np.floor((points - GRID.origin) / 0.2).astype(int)
    assert np.array_equal(occupied_indices(hits), np.unique(cells[((cells >= 0) & (cells < 32)).all(axis=1)], axis=0))


def wall(x):
    y, z = np.meshgrid(*[np.arange(-2.95, 3, 0.1)] * 2)
    return np.column_stack([np.full(y.size, x), y.ravel(), z.ravel()]).astype(np.float32)


def test_truth_is_free_before_a_wall_unknown_behind_it_and_unknown_where_something_passed():
    far, passing = wall(5.1), wall(2.1)
    scans = [(far, np.full(len(far), label, np.uint8), pose()) for label in (13, 13, 14, 13)]
    line = accumulate([*scans, (passing, None, pose())], GRID)[:, 16, 16]
    assert (line[5], line[10], line[20], line[25], line[28]) == (FREE, IGNORE, FREE, 13, IGNORE)
    assert accumulate([*scans[:3], (passing, None, pose())], GRID)[10, 16, 16] == UNCLASSIFIED
