import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene.messages.cloud import decode_cloud, encode_cloud, named, point_times
from roadscene.messages.header import as_message, header, stamp_of
from roadscene.messages.sweeps import SweepJoiner

SWEEP = 10**8


def arc(first, last, stamp):
    angles = np.radians(np.arange(first, last, 0.25))
    points = 10 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return as_message(encode_cloud(named(points, *"xyz"), header(round(stamp), "lidar")))


def sweeps(clouds):
    joiner = SweepJoiner()
    found = [whole for cloud in clouds for whole in joiner.add(cloud, stamp_of(cloud))] + joiner.flush()
    return [whole.message for whole in found]


def parts(count, start=0, turns=3):
    return [
        arc(start + 360 * n / count, start + 360 * (n + 1) / count, SWEEP * n / count) for n in range(turns * count)
    ]


@given(st.sampled_from([2, 3, 4, 5, 10, 20]), st.integers(0, 359))
def test_parts_become_whole_sweeps_whose_points_keep_their_times(count, start):
    found = sweeps(parts(count, start))
    assert [len(decode_cloud(sweep)) for sweep in found] == [1440] * 3
    assert point_times(found[1]).min() == pytest.approx(-0.1 * (count - 1) / count, abs=1e-6)


@pytest.mark.parametrize("degrees", [70, 180, 270, 360])
@pytest.mark.parametrize("count", [1, 4])
def test_a_lidar_that_always_looks_the_same_way_is_passed_on_as_it_is(degrees, count):
    clouds = [arc(-degrees / 2, degrees / 2, SWEEP * n) for n in range(count)]
    assert [id(sweep) for sweep in sweeps(clouds)] == [id(cloud) for cloud in clouds]


def test_a_lost_part_costs_only_itself_and_a_restart_mixes_nothing():
    clouds = parts(4)
    assert sum(sweep.width for sweep in sweeps(clouds[:5] + clouds[6:])) >= 2 * 1440 - 360
    assert [sweep.width for sweep in sweeps(clouds[:6] + clouds[:4])] == [1440] * 2
