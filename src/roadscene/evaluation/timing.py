"""Judging a recording's rates, gaps and stamps."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from roadscene.arrays import Array
from roadscene.assembler import PAIR_TOLERANCE, SCAN_TOLERANCE
from roadscene.errors import BadFrameError
from roadscene.frame import NANOSECONDS
from roadscene.messages.header import stamp_of
from roadscene.recordings import Recording
from roadscene.recordings.bags.frames import BagFrames
from roadscene.recordings.frame_files import FrameFiles

_TITLES = {"left": "the left camera", "right": "the right camera", "scan": "the lidar", "depth": "depth"}
_TIMED_KINDS = "KITTI raw", "SemanticKITTI"
_MILLISECOND = NANOSECONDS / 1000


@dataclass(frozen=True)
class Finding:
    is_problem: bool
    text: str
    remedy: str = ""


def stream_stamps(recording: Recording) -> dict[str, tuple[str, Array]]:
    """Return the name and the stamps of each sensor, in the order recorded. Folders of unrelated frames have none."""
    stamps: dict[str, list[int]] = {stream: [] for stream in _TITLES}
    names = _TITLES
    if isinstance(frames := recording.entries, BagFrames):
        names = frames.topics
        streams = {topic: stream for stream, topic in names.items() if stream in stamps}
        for topic, _, data in frames.bag.records(streams):
            with suppress(BadFrameError):
                stamps[streams[topic]].append(stamp_of(frames.bag.decode(topic, data)))
    elif recording.kind in _TIMED_KINDS:
        for entry in frames:
            files = getattr(entry, "entry", entry)
            if isinstance(files, FrameFiles):
                for stream, stamp in vars(files.stamps).items():
                    stamps[stream] += [stamp] * bool(getattr(files, stream))
    return {stream: (names[stream], np.array(found)) for stream, found in stamps.items() if found}


def timing_findings(streams: Mapping[str, tuple[str, Array]]) -> Iterator[Finding]:
    for name, stamps in streams.values():
        yield from _rate_findings(name, stamps)
    if "left" not in streams:
        return
    left_name, left = streams["left"]
    remedies = {
        "right": (PAIR_TOLERANCE, "Trigger both cameras together, and have one driver stamp both."),
        "scan": (
            SCAN_TOLERANCE,
            "Have both drivers stamp with ROS time (Ouster: timestamp_mode:=TIME_FROM_ROS_TIME), or use PTP.",
        ),
    }
    for stream in remedies.keys() & streams.keys():
        (name, stamps), (tolerance, remedy), ordered = streams[stream], remedies[stream], np.sort(left)
        after = np.searchsorted(ordered, stamps).clip(0, len(left) - 1)
        offset = np.median(
            np.minimum(np.abs(ordered[after] - stamps), np.abs(ordered[np.maximum(after - 1, 0)] - stamps))
        )
        text = f"The stamps of {name} are typically {offset / _MILLISECOND:,.1f} ms from those of {left_name}."
        yield Finding(True, text, remedy) if offset > tolerance else Finding(False, text)


def _rate_findings(name: str, stamps: Array) -> Iterator[Finding]:
    if len(stamps) > 1 and not stamps.any():
        yield Finding(True, f"The stamps of {name} are all 0.", "Have the driver stamp each message.")
        return
    steps = np.diff(np.unique(stamps))
    period = np.median(steps) if len(steps) else 0
    yield Finding(
        False,
        f"There are {len(stamps)} messages from {name}" + (f", at {NANOSECONDS / period:.1f} Hz." if period else "."),
    )
    if len(gaps := steps[steps > 1.6 * period]):
        text = f"There are {len(gaps)} gaps in {name}; the longest is {gaps.max() / _MILLISECOND:,.0f} ms."
        yield Finding(True, text, "Record to a faster disk, compress the images, or use reliable QoS.")
    if backwards := np.count_nonzero(np.diff(stamps) < 0):
        text = f"The stamps of {name} go back {backwards} times."
        yield Finding(True, text, "If the recording does not loop, check the clock of the sensor's computer.")
