"""Grouping the stamped messages of several sensors into moments, live and offline alike.

Times are nanoseconds. A message's stamp is only ever compared with other stamps; how long to wait, and whether a
sensor has stopped, go by the times of arrival.
"""

from bisect import insort
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from statistics import median
from typing import Any

from roadscene.frame import NANOSECONDS

PAIR_TOLERANCE = NANOSECONDS // 80
SCAN_TOLERANCE = NANOSECONDS // 18
FOREIGN_CLOCK_ADVICE = (
    "is stamped by another clock than the other sensors, so it is aligned by its time of arrival. "
    "Have its driver stamp with ROS time (Ouster: timestamp_mode:=TIME_FROM_ROS_TIME)."
)
REORDERING = 35 * NANOSECONDS // 100  # A stamp further back than this is a new start, not a late message
_FOREIGN_CLOCK = 3 * NANOSECONDS
_MOST_QUEUED = 120


@dataclass(eq=False)
class Stamped:
    stamp: int
    arrival: int
    message: Any
    used: bool = False
    led: bool = False


@dataclass(frozen=True)
class Moment:
    lead: str
    messages: dict[str, Any]
    stamps: dict[str, int]
    """On the clock of the first leading stream."""
    arrival: int


@dataclass(eq=False)
class _Stream:
    tolerance: int
    queue: list[Stamped] = field(default_factory=list)
    recent: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=9))
    """(stamp, arrival) of the last messages."""
    shift: int = 0
    foreign_messages: int = 0
    silent: bool = False
    unstamped: bool = False
    restart_expected: bool = False
    newest_led: int | None = None

    @property
    def period(self) -> float | None:
        gaps = [later - earlier for earlier, later in pairwise(sorted(stamp for stamp, _ in self.recent))]
        return median(gaps) if gaps else None

    @property
    def clock_offset(self) -> int:
        """Stamp less arrival, of the message that was delayed least."""
        return max(stamp - arrival for stamp, arrival in list(self.recent)[-3:])

    def nearest(self, time: int) -> tuple[Stamped | None, float]:
        best = min(self.queue, key=lambda entry: abs(entry.stamp + self.shift - time), default=None)
        return best, abs(best.stamp + self.shift - time) if best else inf


class Assembler:
    """Each message of the first stream in `leads` starts a moment, which the other streams' nearest messages join.

    A message of a later lead starts one only if no earlier lead has a message near it, so the others carry on when a
    sensor stops. A moment waits up to `patience` for a stream, and no longer waits for one that once let it down,
    until that stream returns. With `hold`, every moment waits that long, which lets late messages take their place.
    """

    def __init__(self, leads: Sequence[str], tolerances: Mapping[str, int], patience: int, hold: int = 0) -> None:
        self._streams = {name: _Stream(tolerance) for name, tolerance in tolerances.items()}
        self._leads, self.patience, self._hold = [name for name in leads if name in tolerances], patience, hold
        self._restarted = 0
        self.late = 0
        """How many messages came after a later one had been given out, and were dropped."""

    @property
    def foreign_clocks(self) -> list[str]:
        """The streams that stamp with a clock of their own, and are aligned by arrival."""
        return [name for name, stream in self._streams.items() if stream.foreign_messages >= 3]

    def add(self, name: str, stamp: int, arrival: int, message: Any) -> list[Moment]:
        """Take a message, and return the moments that are now complete."""
        stream, moments = self._streams[name], []
        stream.unstamped = stamp == 0 and (stream.unstamped or (len(stream.recent) == 1 and stream.recent[0][0] == 0))
        if stream.unstamped:
            stamp = arrival
        stamps = [earlier for earlier, _ in stream.recent]
        if stamps and stamp == stamps[-1] and arrival - stream.recent[-1][1] < PAIR_TOLERANCE:
            return []  # The same message twice, as from a relay
        if stamps and (stamp < stamps[-1] - REORDERING or stamp in stamps):
            moments = self._restart(stream, arrival)
        stream.recent.append((stamp, arrival))
        stream.silent = False
        stream.restart_expected &= arrival - self._restarted < _FOREIGN_CLOCK
        self._align_clocks(stream)
        entry = Stamped(stamp, arrival, message)
        if name in self._leads and stream.newest_led is not None and stamp < stream.newest_led:
            entry.led, self.late = True, self.late + 1
        # What is left of the run before a restart may join a moment, but not start one of its own.
        entry.led |= stream.restart_expected and name in self._leads[1:]
        insort(stream.queue, entry, key=lambda queued: queued.stamp)
        del stream.queue[:-_MOST_QUEUED]
        return moments + self.poll(arrival)

    def poll(self, now: int | None) -> list[Moment]:
        """Return the moments that have waited long enough. None means that no more messages will come."""
        moments = []
        while waiting := self._next_lead():
            name, entry = waiting
            if now is not None and not self._settled(name, entry, now):
                break
            moments += self._give_out(name, entry)
        return moments

    def _restart(self, stream: _Stream, arrival: int) -> list[Moment]:
        """Time went back: a bag looped, or a simulator was reset."""
        moments = []
        if not stream.restart_expected:
            # The first stream to go back ends the earlier run for all. Whatever the others still send of it is dropped
            # when they go back in turn.
            moments, self._restarted = self.poll(None), arrival
            for other in self._streams.values():
                other.restart_expected = bool(other.recent)
                other.queue.clear()
        stream.queue.clear()
        stream.recent.clear()
        stream.newest_led, stream.restart_expected = None, False
        return moments

    def _align_clocks(self, changed: _Stream) -> None:
        reference = next((self._streams[name] for name in self._leads if self._streams[name].recent), None)
        if reference is None:
            return
        for stream in self._streams.values():
            if stream.recent:
                difference = reference.clock_offset - stream.clock_offset
                # A pause in playback moves the offsets, and a sensor that stopped falls behind; neither does both.
                behind = reference.recent[-1][0] - stream.recent[-1][0]
                stream.shift = difference if min(abs(difference), abs(behind)) > _FOREIGN_CLOCK else 0
        changed.foreign_messages = changed.foreign_messages + 1 if changed.shift else 0

    def _time(self, name: str, entry: Stamped) -> int:
        return entry.stamp + self._streams[name].shift

    def _next_lead(self) -> tuple[str, Stamped] | None:
        firsts = [
            (name, next((entry for entry in self._streams[name].queue if not entry.led), None)) for name in self._leads
        ]
        return min(((name, entry) for name, entry in firsts if entry), key=lambda lead: self._time(*lead), default=None)

    def _settled(self, name: str, entry: Stamped, now: int) -> bool:
        waited, time = now - entry.arrival, self._time(name, entry)
        if waited < self._hold:
            return False
        awaited = []
        for stream in self._streams.values():
            # Within half a period, no later message can be nearer.
            is_nearest = stream.nearest(time)[1] <= min(stream.tolerance, (stream.period or inf) / 2)
            has_passed = (
                bool(stream.queue)
                and time < stream.queue[-1].stamp + stream.shift
                and stream.queue[-1].arrival >= entry.arrival
            )
            if not (is_nearest or has_passed or stream.silent):
                awaited.append(stream)
        if waited < self.patience:
            return not awaited
        for stream in awaited:
            stream.silent = True
        return True

    def _give_out(self, name: str, entry: Stamped) -> list[Moment]:
        time, entry.led = self._time(name, entry), True
        self._streams[name].newest_led = entry.stamp
        for earlier in self._leads[: self._leads.index(name)]:
            stream = self._streams[earlier]
            if stream.nearest(time)[1] <= max(
                stream.tolerance, self._streams[name].tolerance, 0.6 * (stream.period or 0)
            ):
                return []
        joined = {name: entry}
        for other, stream in self._streams.items():
            nearest, distance = stream.nearest(time)
            # Half a period apart, a pair would be of different frames.
            exact = stream.tolerance <= PAIR_TOLERANCE
            limit = min(stream.tolerance, (stream.period or inf) / 2) if exact else stream.tolerance
            if other != name and nearest and distance <= limit and not (exact and nearest.used):
                joined[other], nearest.used = nearest, True
            stream.queue = [kept for kept in stream.queue if kept.stamp + stream.shift > time - 2 * REORDERING]
        stamps = {other: self._time(other, found) for other, found in joined.items()}
        return [Moment(name, {other: found.message for other, found in joined.items()}, stamps, entry.arrival)]
