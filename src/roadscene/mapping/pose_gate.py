"""Letting through only poses that a vehicle could have had."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from roadscene.arrays import Array
from roadscene.frame import NANOSECONDS
from roadscene.geometry import invert
from roadscene.transforms import interpolate

Item = TypeVar("Item")
_FASTEST, _FARTHEST = 80.0, 1e7
_NOISE_METRES, _NOISE_RADIANS = 0.3, np.radians(3)
_HALF_ACCELERATION, _HALF_TURN_ACCELERATION = 3.0, np.radians(40)


@dataclass(frozen=True, eq=False)
class Posed(Generic[Item]):
    stamp: int
    pose: Array
    item: Item


class PoseGate(Generic[Item]):
    """A pose must follow from the two before it. Three that follow only from one another start a new run."""

    def __init__(self) -> None:
        self._track: list[Posed[Item]] = []
        self._doubted: list[Posed[Item]] = []

    @property
    def is_in_doubt(self) -> bool:
        return len(self._track) == 2 and bool(self._doubted)

    def add(self, new: Posed[Item]) -> tuple[list[Posed[Item]], bool]:
        """Return what can now be trusted, and whether it starts a run that does not fit the earlier one."""
        track, doubted = self._track, self._doubted
        if not np.abs(new.pose).max() < _FARTHEST or (track and new.stamp == track[-1].stamp):
            return [], False
        if not track or new.stamp < track[-1].stamp:
            trusted, restarts = [new], bool(track)
        elif len(track) == 2 and _follows(track[0], track[1], new):
            trusted, restarts = [new], False
        elif len(track) == 1 and doubted and _follows(track[0], doubted[-1], new):
            trusted, restarts = [doubted[-1], new], False
        elif len(doubted) == 2 and _follows(doubted[0], doubted[1], new):
            trusted, restarts = [*doubted, new], True
        else:
            self._doubted = [*doubted[-1:], new]
            return [], False
        self._track, self._doubted = (trusted if restarts else track + trusted)[-2:], []
        return trusted, restarts


def _follows(first: Posed[Item], second: Posed[Item], third: Posed[Item]) -> bool:
    earlier, later = (second.stamp - first.stamp) / NANOSECONDS, (third.stamp - second.stamp) / NANOSECONDS
    step = invert(first.pose) @ second.pose
    if min(earlier, later) <= 0 or np.linalg.norm(step[:3, 3]) > _FASTEST * earlier + _NOISE_METRES:
        return False
    expected = interpolate(np.eye(4), step, later / earlier)
    error, freedom = invert(second.pose @ expected) @ third.pose, later * (earlier + later)
    # Stamps jitter, so a tenth of the way travelled is allowed too.
    metres = _NOISE_METRES + _HALF_ACCELERATION * freedom + 0.1 * np.linalg.norm(expected[:3, 3])
    angle = np.arccos(np.clip((np.trace(error[:3, :3]) - 1) / 2, -1, 1))
    return bool(np.linalg.norm(error[:3, 3]) <= metres and angle <= _NOISE_RADIANS + _HALF_TURN_ACCELERATION * freedom)
