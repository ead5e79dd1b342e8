"""Capping the rate of frames."""

from roadscene.assembler import Moment
from roadscene.frame import NANOSECONDS


class RateCap:
    """Admits one moment in each slot of the stamps' clock, so that separate nodes choose the same frames."""

    def __init__(self) -> None:
        self._slot: int | None = None
        self._streams = 0

    def admits(self, moment: Moment, rate: float) -> bool:
        if not rate:
            return True
        slot = int(moment.stamps.get("depth", moment.stamps[moment.lead]) * rate // NANOSECONDS)
        # A scan that another node's results have not joined leaves the slot to one that they have.
        if slot == self._slot or (slot - 1 == self._slot and len(moment.messages) < self._streams):
            return False
        self._slot, self._streams = slot, len(moment.messages)
        return True
