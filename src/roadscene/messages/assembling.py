"""The assembler, fed with messages as they come: a lidar's may each be a part of a sweep."""

from typing import Any

from roadscene.assembler import Assembler, Moment
from roadscene.messages.header import stamp_of
from roadscene.messages.sweeps import Arrived, SweepJoiner


class MessageAssembler:
    def __init__(self, stamped: Assembler) -> None:
        self.stamped, self._sweeps = stamped, SweepJoiner()

    def add(self, stream: str, message: Any, arrival: int) -> list[Moment]:
        if stream == "scan":
            return self._add_all(stream, self._sweeps.add(message, arrival))
        return self._add_all("scan", self._sweeps.flush(arrival)) + self._add_all(stream, [Arrived(message, arrival)])

    def poll(self, now: int | None) -> list[Moment]:
        return self._add_all("scan", self._sweeps.flush(now)) + self.stamped.poll(now)

    def _add_all(self, stream: str, arrivals: list[Arrived]) -> list[Moment]:
        added = (self.stamped.add(stream, stamp_of(message), arrival, message) for message, arrival in arrivals)
        return [moment for moments in added for moment in moments]
