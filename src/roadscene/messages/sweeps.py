"""Joining clouds that each hold a part of a lidar's sweep."""

from typing import Any, NamedTuple

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.formats import MAX_POINTS
from roadscene.frame import NANOSECONDS
from roadscene.messages.cloud import cloud_field, decode_cloud, encode_cloud, named, point_times
from roadscene.messages.header import as_message, frame_of, header_of, stamp_of

_DEGREES = 360
_WHOLE_DEGREES, _SEAM_DEGREES = 300, 20
_REPEATED = 0.7  # The share of an arc that, seen again, means that the lidar has come round
_LONGEST_SWEEP = 3 * NANOSECONDS // 10
# Evenly spread, and in step with no lidar's rows or columns.
_SAMPLED = np.sort(np.arange(1500) * (np.sqrt(5) - 1) / 2 % 1)


class Arrived(NamedTuple):
    message: Any
    arrival: int


class SweepJoiner:
    """A narrow cloud is a part if the next one looks elsewhere. If that looks the same way, the lidar is narrow."""

    def __init__(self) -> None:
        self._parts: list[Arrived] = []
        self._covered = self._previous = np.zeros(_DEGREES, bool)
        self._comes_in_parts: bool = False

    def add(self, message: Any, arrival: int) -> list[Arrived]:
        """Return the sweeps that are now whole."""
        try:
            arc = _arc(message)
        except BadFrameError:
            return [Arrived(message, arrival)]  # Whoever decodes it says what is wrong
        if not arc.any():
            return [] if self._comes_in_parts else [Arrived(message, arrival)]
        previous, self._previous = self._previous, arc
        if arc.sum() >= _WHOLE_DEGREES or (
            not self._comes_in_parts and _repeats(arc, previous) and _repeats(previous, arc)
        ):
            held, self._comes_in_parts = self.flush(), False
            return [*held, Arrived(message, arrival)]

        sweeps = []
        if self._parts and not self._follows(message):
            sweeps = self.flush()
        elif self._parts:
            self._comes_in_parts = len(self._parts) > 1 or not _repeats(arc, self._covered)
            # A part was lost, or something blocks a sector.
            if _repeats(arc, self._covered) or sum(_size(part.message) for part in self._parts) > MAX_POINTS:
                sweeps = [_joined(self._take())]
        self._parts.append(Arrived(message, arrival))
        self._covered = self._covered | arc
        if _widest_gap(np.flatnonzero(self._covered))[1] <= min(_SEAM_DEGREES, arc.sum() // 2):
            sweeps.append(_joined(self._take()))
        return sweeps

    def flush(self, now: int | None = None) -> list[Arrived]:
        """Give out a lone cloud that nothing followed, and forget an unfinished sweep. None means: no more come."""
        if not self._parts or (now is not None and now - self._parts[-1].arrival < _LONGEST_SWEEP):
            return []
        held = self._take()
        return [] if self._comes_in_parts else held

    def _follows(self, message: Any) -> bool:
        first, last = self._parts[0].message, self._parts[-1].message
        in_time = stamp_of(last) <= stamp_of(message) < stamp_of(first) + _LONGEST_SWEEP
        return in_time and frame_of(message) == frame_of(last)

    def _take(self) -> list[Arrived]:
        parts, self._parts, self._covered = self._parts, [], np.zeros(_DEGREES, bool)
        return parts


def _size(message: Any) -> int:
    return int(message.height * message.width)


def _repeats(arc: Array, earlier: Array) -> bool:
    return bool((arc & earlier).sum() > _REPEATED * arc.sum())


def _widest_gap(degrees: Array) -> tuple[int, int]:
    """Return the start and the width of the widest gap between sorted directions."""
    gaps = np.diff(degrees, append=degrees[0] + _DEGREES) - 1
    return int(degrees[gaps.argmax()]) + 1, int(gaps.max())


def _arc(message: Any) -> Array:
    """Return, for each degree of azimuth, whether it is in the narrowest arc that holds the cloud."""
    arc, fields = np.zeros(_DEGREES, bool), [cloud_field(message, name) for name in "xyz"]
    if any(field is None for field in fields):
        raise BadFrameError("no coordinates")
    if not _size(message):
        return arc
    at = np.divmod((_SAMPLED * _size(message)).astype(int), message.width)
    x, y = (field[at].astype(float) for field in fields[:2] if field is not None)
    real = np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))
    if real.any():
        start, width = _widest_gap(np.unique(np.floor(np.degrees(np.arctan2(y[real], x[real]))).astype(int) % _DEGREES))
        arc[np.arange(start + width, start + _DEGREES) % _DEGREES] = True
    return arc


def _joined(parts: list[Arrived]) -> Arrived:
    """The sweep takes its last part's stamp, and each point its time from then, so that it can be deskewed."""
    last, scans = parts[-1], []
    for message, _ in parts:
        scan, times = decode_cloud(message), point_times(message)
        start = (stamp_of(message) - stamp_of(last.message)) / NANOSECONDS
        scans.append(np.column_stack([scan, start + (np.zeros(len(scan), np.float32) if times is None else times)]))
    points = named(np.concatenate(scans), "x", "y", "z", "intensity", "time")
    return Arrived(as_message(encode_cloud(points, header_of(last.message), dense=False)), last.arrival)
