"""One contract, for the assembler alone and behind message_filters."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene.assembler import PAIR_TOLERANCE, SCAN_TOLERANCE, Assembler

MS = 10**6
TOLERANCES = {"left": PAIR_TOLERANCE, "right": PAIR_TOLERANCE, "scan": SCAN_TOLERANCE}
OFFSETS = {"left": 0, "right": 3, "scan": 20}


@pytest.fixture(params=["core", "message_filters"], scope="module")
def kind(request):
    if request.param == "core":
        return Assembler
    pytest.importorskip("message_filters")
    from roadscene_ros.pairing import FilteredAssembler

    return FilteredAssembler


def assemble(kind, events, hold=0):
    """Take (arrival, stream, stamp, frame) in ms. Return each moment's frames, and how long it waited."""
    assembler, found = kind(("left", "scan"), TOLERANCES, 500 * MS, hold * MS), []
    for arrival, stream, stamp, frame in [*sorted(events), (max(events)[0] + 1000, None, 0, 0)]:
        time = SimpleNamespace(sec=stamp // 1000, nanosec=stamp % 1000 * MS)
        if kind is not Assembler:
            from builtin_interfaces.msg import Time

            time = Time(**vars(time))
        message = SimpleNamespace(header=SimpleNamespace(stamp=time), frame=frame)
        moments = assembler.add(stream, stamp * MS, arrival * MS, message) if stream else assembler.poll(None)
        found += [
            ({name: part.frame for name, part in moment.messages.items()}, arrival - moment.arrival // MS)
            for moment in moments
        ]
    return [frames for frames, _ in found], [waited for _, waited in found], assembler


def steady(count, lost=(), start=0, period=100):
    return [
        (start + frame * period + offset, stream, 5000 + frame * period + offset, frame)
        for frame in range(count)
        for stream, offset in OFFSETS.items()
        if (stream, frame) not in lost
    ]


def whole(frames):
    return [dict.fromkeys(OFFSETS, frame) for frame in frames]


def test_stamps_a_few_milliseconds_apart_are_joined_at_once(kind):
    moments, waits, _ = assemble(kind, steady(5))
    assert moments == whole(range(5)) and max(waits) == 20


@given(st.sets(st.tuples(st.sampled_from(list(OFFSETS)), st.integers(0, 11)), max_size=12))
def test_a_lost_message_costs_only_itself(kind, lost):
    moments, _, _ = assemble(kind, steady(12, lost))
    assert all(len(set(moment.values())) == 1 for moment in moments)
    intact = [frame for frame in range(12) if not any((stream, frame) in lost for stream in OFFSETS)]
    paired = [moment["left"] for moment in moments if "right" in moment]
    assert set(intact) <= set(paired) and paired == sorted(set(paired))


def test_a_late_image_does_not_cost_the_pair_that_it_comes_between(kind):
    late = (401, "right", 5203, 2)
    moments, _, _ = assemble(kind, [*steady(6, {("right", 2)}), late])
    assert moments[3:] == whole(range(3, 6))


def test_the_others_go_on_without_a_sensor_and_take_it_back(kind):
    moments, waits, _ = assemble(kind, steady(30, {("scan", frame) for frame in range(5, 20)}))
    assert [moment["left"] for moment in moments] == list(range(30))
    assert max(waits[12:19]) <= 3 and moments[21:] == whole(range(21, 30))
    moments, _, _ = assemble(kind, steady(30, {(side, frame) for frame in range(5, 20) for side in ("left", "right")}))
    assert [moment["scan"] for moment in moments] == list(range(30))


@pytest.mark.parametrize("length", [1, 3, 12])
@pytest.mark.parametrize("hold", [0, 250])
def test_a_loop_starts_afresh(kind, length, hold):
    moments, _, assembler = assemble(
        kind, [event for lap in range(3) for event in steady(length, start=lap * length * 100)], hold
    )
    assert moments == 3 * whole(range(length)) and not assembler.foreign_clocks


def test_a_sensor_with_its_own_clock_is_aligned_by_arrival(kind):
    moments, _, assembler = assemble(
        kind, [(at, stream, stamp + 37_000 * (stream == "scan"), n) for at, stream, stamp, n in steady(8)]
    )
    assert moments == whole(range(8)) and assembler.foreign_clocks == ["scan"]


def test_holding_puts_late_messages_in_their_place():
    events = [
        (at + 130 * ((stream, n) in {("left", 2), ("right", 5)}), stream, stamp, n)
        for at, stream, stamp, n in steady(8)
    ]
    assert assemble(Assembler, events, hold=250)[0] == whole(range(8))


def test_a_fast_camera_is_never_paired_across_frames(kind):
    moments, _, _ = assemble(kind, [event for event in steady(20, {("right", 9)}, period=16) if event[1] != "scan"])
    assert [moment.get("right") for moment in moments] == [*range(9), None, *range(10, 20)]


def test_a_driver_that_does_not_stamp_is_paired_by_arrival():
    assert assemble(Assembler, [(10_000 + at, stream, 0, n) for at, stream, _, n in steady(6)])[0][2:] == whole(
        range(2, 6)
    )


def test_a_message_that_comes_twice_counts_once(kind):
    events = steady(5)
    assert assemble(kind, events + [(at + 1, *rest) for at, *rest in events])[0] == whole(range(5))
