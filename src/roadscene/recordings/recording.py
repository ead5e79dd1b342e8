"""What every reader returns."""

import logging
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from roadscene.config import SENSORS
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.frame import Frame

log = logging.getLogger("roadscene")


class Entry(Protocol):
    """A frame that is not decoded yet."""

    @property
    def name(self) -> str: ...

    def load(self, sensors: Collection[str] = SENSORS) -> Frame:
        """Decode what these sensors recorded, or raise `BadFrameError`."""


@dataclass
class Recording:
    """Iterate over it for its frames. One that cannot be read is logged, noted in `skipped` and passed over."""

    path: Path
    kind: str
    entries: Iterable[Entry]
    length: int
    """The number of frames. For a bag it is an estimate."""
    notes: list[str] = field(default_factory=list)
    """What the reader assumed or left out."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason, by the frame's name."""
    _unreported: list[str] = field(default_factory=list, repr=False)
    _reported: set[str] = field(default_factory=set, repr=False)

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def __len__(self) -> int:
        return self.length

    def frames(self, sensors: Collection[str] = SENSORS) -> Iterator[Frame]:
        for entry in self.entries:
            try:
                yield entry.load(sensors)
            except BadFrameError as error:
                self.skip(entry.name, str(error))
                self.report_skipped()

    def numbered_frames(
        self, step: int = 1, only: Container[int] | None = None, sensors: Collection[str] = SENSORS
    ) -> Iterator[tuple[int, Frame]]:
        """Yield checked frames with their positions. The others are noted in `skipped`, and not yet logged."""
        for number, entry in enumerate(self.entries):
            if number % step == 0 and (only is None or number in only):
                try:
                    yield number, entry.load(sensors).checked(sensors)
                except BadFrameError as error:
                    self.skip(entry.name, str(error))

    def skip(self, name: str, reason: str) -> None:
        self.skipped[name] = reason
        self._unreported.append(name)

    def report_skipped(self) -> None:
        """Log the frames skipped since the last call. A reason is logged once, however many frames it costs."""
        for name in self._unreported:
            if (reason := self.skipped[name]) not in self._reported:
                self._reported.add(reason)
                log.warning("Skipped frame %s: %s", name, reason)
        self._unreported.clear()

    def unusable(self) -> RoadsceneError:
        """Return the error for a recording that gave no frame at all."""
        return RoadsceneError(
            f"no frame of {self.path} can be used: {next(iter(self.skipped.values()), 'it has none')}"
        )

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            log.warning("%s", text)
