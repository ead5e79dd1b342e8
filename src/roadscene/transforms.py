"""Where frames are relative to one another, over time."""

import threading
from bisect import bisect_left

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.frame import NANOSECONDS
from roadscene.geometry import invert, pose

_KEPT = 10 * NANOSECONDS
_LONGEST_GAP = NANOSECONDS
_EXTRAPOLATED = NANOSECONDS // 6


class TransformBuffer:
    """A tree of frames, as TF has. It may be fed and read from different threads."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, Array] = {}
        self._moving: dict[str, list[tuple[int, Array]]] = {}
        self._lock = threading.Lock()

    def add(self, parent: str, child: str, parent_from_child: Array, stamp: int | None = None) -> None:
        """A transform without a stamp holds for all time."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        with self._lock:
            history = self._moving.setdefault(child, [])
            if self._parents.get(child) != parent or (
                history and stamp is not None and stamp < history[-1][0] - _LONGEST_GAP
            ):
                history.clear()
            self._parents[child] = parent
            if stamp is None:
                self._static[child] = parent_from_child
                return
            self._static.pop(child, None)
            at = bisect_left(history, stamp, key=_stamp)
            history[at : at + (at < len(history) and history[at][0] == stamp)] = [(stamp, parent_from_child)]
            del history[: bisect_left(history, history[-1][0] - _KEPT, key=_stamp)]

    def copy(self) -> "TransformBuffer":
        twin = TransformBuffer()
        with self._lock:
            twin._parents, twin._static = dict(self._parents), dict(self._static)
            twin._moving = {child: list(history) for child, history in self._moving.items()}
        return twin

    def lookup(self, target: str, source: str, stamp: int, rigid: bool = False) -> Array | None:
        """Return `target_from_source`, or None if unknown at that time. For `rigid` frames, any time will do."""
        with self._lock:
            up, down = self._ancestors(source.lstrip("/")), self._ancestors(target.lstrip("/"))
            common = next((frame for frame in up if frame in down), None)
            if common is None:
                return None
            chains = []
            for chain in (down, up):
                common_from_frame = np.eye(4)
                for frame in chain[: chain.index(common)]:
                    if (step := self._step(frame, stamp, rigid)) is None:
                        return None
                    common_from_frame = step @ common_from_frame
                chains.append(common_from_frame)
        target_from_source: Array = invert(chains[0]) @ chains[1]
        return target_from_source

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def _step(self, child: str, stamp: int, rigid: bool) -> Array | None:
        if child in self._static:
            return self._static[child]
        history = self._moving[child]
        after = min(max(bisect_left(history, stamp, key=_stamp), 1), len(history) - 1)
        (start, first), (end, second) = history[max(after - 1, 0)], history[after]
        nearest = first if abs(stamp - start) <= abs(stamp - end) else second
        if stamp in (start, end):
            return nearest
        if 0 < end - start <= _LONGEST_GAP and start - _EXTRAPOLATED <= stamp <= end + _EXTRAPOLATED:
            return interpolate(first, second, (stamp - start) / (end - start))
        return nearest if rigid else None


def _stamp(entry: tuple[int, Array]) -> int:
    return entry[0]


def interpolate(first: Array, second: Array, share: float) -> Array:
    between = pose(first[:3, 3] + share * (second[:3, 3] - first[:3, 3]))
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    between[:3, :3] = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return between
