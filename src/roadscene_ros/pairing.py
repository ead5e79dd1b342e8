"""Pairing left with right through `message_filters`, where that is installed."""

import importlib.util
from typing import Any

from roadscene.assembler import PAIR_TOLERANCE, REORDERING, Assembler, Moment
from roadscene.frame import NANOSECONDS
from roadscene.messages.header import stamp_of

_QUEUED = 10


def message_filters_is_installed() -> bool:
    return importlib.util.find_spec("message_filters") is not None


class FilteredAssembler(Assembler):
    """A right image reaches the assembler only once the synchroniser has paired it, under its left image's stamp.

    Everything else goes straight in, because the synchroniser cannot go on without a sensor.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._pairs: list[tuple[Any, Any]] = []
        self._filters: dict[str, Any] = {}
        self._newest: dict[str, int] = {}

    def add(self, name: str, stamp: int, arrival: int, message: Any) -> list[Moment]:
        if name not in ("left", "right"):
            return super().add(name, stamp, arrival, message)
        # The synchroniser stalls once time has gone back, but takes a late message in its stride.
        if not self._filters or stamp < self._newest.get(name, stamp) - REORDERING:
            self._start_afresh()
        self._newest[name] = stamp
        self._filters[name].signalMessage(message)
        # The right image goes first, or a left one would not wait for a camera that has just come back.
        moments = []
        while self._pairs:
            left, right = self._pairs.pop(0)
            moments += super().add("right", stamp_of(left), arrival, right)
        return moments + (super().add(name, stamp, arrival, message) if name == "left" else [])

    def _start_afresh(self) -> None:
        import message_filters

        self._filters, self._newest = {side: message_filters.SimpleFilter() for side in ("left", "right")}, {}
        synchroniser = message_filters.ApproximateTimeSynchronizer(
            list(self._filters.values()), _QUEUED, PAIR_TOLERANCE / NANOSECONDS
        )
        synchroniser.registerCallback(lambda left, right: self._pairs.append((left, right)))
