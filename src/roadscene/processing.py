"""Taking a whole recording through the pipeline."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.pipeline import Pipeline, Result
from roadscene.recordings import Entry, Recording


class Processing:
    """Iterate over it for each usable frame and its result. The others are listed in the recording's `skipped`."""

    def __init__(
        self, recording: Recording, pipeline: Pipeline, report: Callable[[float], None] = lambda _: None
    ) -> None:
        self.recording, self.pipeline, self._report = recording, pipeline, report
        self.alter: Callable[[Frame], Frame] = lambda frame: frame
        """Applied to each frame before the pipeline."""
        self.processed, self.finished = 0, False
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)
        self._started = time.perf_counter()

    def __iter__(self) -> Iterator[tuple[Frame, Result]]:
        recording = self.recording
        for seen, (name, loading) in enumerate(self._read_ahead(), 1):
            try:
                frame = self.alter(loading.result().checked(self.pipeline.sensors))
                result = self.pipeline(frame)
            except BadFrameError as error:
                recording.skip(name, str(error))
            else:
                self.processed += 1
                for task, seconds in result.seconds.items():
                    self._seconds[task].append(seconds)
                for note in result.notes:
                    recording.note(note)
                yield frame, result
            # If no frame at all can be used, the reason is given once, as the error.
            if self.processed:
                recording.report_skipped()
            self._report(seen / max(len(recording), seen))
        if not self.processed:
            raise recording.unusable()
        recording.report_skipped()
        self.finished = True

    def _read_ahead(self) -> Iterator[tuple[str, Future[Frame]]]:
        def load(entry: Entry) -> Frame:
            return entry.load(self.pipeline.sensors)

        with ThreadPoolExecutor(1) as reader:
            ahead = []
            for entry in self.recording.entries:
                ahead.append((entry.name, reader.submit(load, entry)))
                if len(ahead) > 2:
                    yield ahead.pop(0)
            yield from ahead

    def summary(self) -> dict[str, Any]:
        recording, pipeline = self.recording, self.pipeline
        return {
            "format_version": 1,
            "input": {"path": str(recording.path), "kind": recording.kind},
            "settings": {
                "tasks": pipeline.tasks,
                "sensors": pipeline.sensors,
                **pipeline.config.model_dump(mode="json"),
            },
            "finished": self.finished,
            "frames": {"processed": self.processed, "skipped": len(recording.skipped)},
            "skipped": [{"frame": name, "reason": reason} for name, reason in recording.skipped.items()],
            "notes": list(recording.notes),
            "timings": {
                "total_seconds": round(time.perf_counter() - self._started, 3),
                "median_ms": {
                    task: round(1000 * float(np.median(seconds)), 2) for task, seconds in self._seconds.items()
                },
            },
        }
