"""Choosing what to train on and what to hold out, and preparing it on all cores."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from roadscene.config import SENSORS, VehicleConfig
from roadscene.frame import Frame, Truth
from roadscene.kernels import usable_cores
from roadscene.recordings import Entry, Recording, open_recordings
from roadscene.training.settings import TrainSettings

Outcome = TypeVar("Outcome")
VALIDATION = -1
"""The group of samples that are held out. The others are numbered by their input."""


@dataclass(frozen=True)
class Source:
    recording: Recording
    group: int
    holdout: float
    vehicle: VehicleConfig

    def group_of(self, index: int) -> int:
        """A recording's end is held out, because neighbouring frames are nearly the same."""
        return VALIDATION if index >= len(self.recording) - int(self.holdout * len(self.recording)) else self.group


@dataclass(frozen=True)
class _UnlabelledEntry:
    name: str
    entry: Entry

    def load(self, sensors: Collection[str] = SENSORS) -> Frame:
        return replace(self.entry.load(sensors), truth=Truth())


@dataclass(frozen=True)
class _WithoutTruth:
    entries: Iterable[Entry]

    def __iter__(self) -> Iterator[Entry]:
        return (_UnlabelledEntry(entry.name, entry) for entry in self.entries)


def open_sources(settings: TrainSettings) -> list[Source]:
    """Of a folder of several recordings, whole ones are held out: the last, or the publisher's validation set."""
    vehicle = settings.config.vehicle
    sources = [
        Source(found, VALIDATION, 0, vehicle)
        for path in settings.validation
        for found in open_recordings(path, settings.config)
    ]
    holdout = 0 if sources else settings.holdout
    for group, path in enumerate(settings.inputs):
        split = path / "leftImg8bit"
        if (split / "train").is_dir() and (split / "val").is_dir():
            training, held = (open_recordings(split / name, settings.config) for name in ("train", "val"))
        else:
            training, held = _split(open_recordings(path, settings.config), holdout)
        sources += [
            Source(recording, group, holdout if len(training) == 1 and not held else 0, vehicle)
            for recording in training
        ]
        sources += [Source(recording, VALIDATION, 0, vehicle) for recording in held if holdout]
    for source in sources if settings.unlabelled else ():
        source.recording.entries = _WithoutTruth(source.recording.entries)
    return sources


def _split(recordings: list[Recording], holdout: float) -> tuple[list[Recording], list[Recording]]:
    by_name = {recording.path.name: recording for recording in recordings if recording.kind == "SemanticKITTI"}
    if "08" in by_name and len(by_name) > 1:
        return [recording for name, recording in by_name.items() if name != "08" and name <= "10"], [by_name["08"]]
    kept = len(recordings) - (max(round(holdout * len(recordings)), 1) if holdout and len(recordings) > 1 else 0)
    return recordings[:kept], recordings[kept:]


def in_parallel(jobs: Iterable[Callable[[], Outcome]]) -> Iterator[Outcome]:
    """Run jobs on all cores and yield their outcomes in order. Only a few are taken ahead, so a bag is streamed."""
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(usable_cores()) as pool:
        for job in jobs:
            pending.append(pool.submit(job))
            if len(pending) > 2 * usable_cores():
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
