"""Scoring a recording, as it is and under harder conditions."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from roadscene.config import validated
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.evaluation.comparison import METRICS, Change, compare
from roadscene.evaluation.metrics import Scores
from roadscene.evaluation.report import render_report
from roadscene.evaluation.scoring import Scoring
from roadscene.files import claim_folder, write_whole
from roadscene.frame import Frame
from roadscene.pipeline import Pipeline
from roadscene.processing import Processing
from roadscene.progress import part_of
from roadscene.recorded_weather import RecordedWeather
from roadscene.recordings import Recording
from roadscene.scans import keep_beams
from roadscene.weather import Weather

Sweeps = dict[str, dict[str, Callable[[Frame], Frame]]]
"""By kind and level, how to change a frame."""


class Evaluation(NamedTuple):
    metrics: Scores
    changes: list[Change]
    sums: dict[str, Any]


def plan_sweeps(pipeline: Pipeline, fog: Sequence[str], rain: Sequence[str], beams: bool) -> Sweeps:
    def weathers(kind: str, levels: Sequence[str]) -> dict[str, Callable[[Frame], Frame]]:
        conditions = sorted(
            (validated(Weather, {kind: level}, "the options") for level in levels), key=lambda w: w.extinction
        )
        return {f"{getattr(weather, kind):g}": RecordedWeather(weather, pipeline.config) for weather in conditions}

    sweeps: Sweeps = {"fog": weathers("fog", fog), "rain": weathers("rain", rain)}
    sweeps["beams"] = {f"1/{every}": partial(_with_fewer_beams, every) for every in (2, 4, 8) if beams}
    return {kind: levels for kind, levels in sweeps.items() if levels}


def _with_fewer_beams(every: int, frame: Frame) -> Frame:
    return frame if frame.scan is None else replace(frame, scan=keep_beams(frame.scan, every))


def _keeping_truth(alter: Callable[[Frame], Frame], frame: Frame) -> Frame:
    return alter(replace(frame, truth=replace(frame.truth, clear_scan=frame.scan)))


def score(processing: Processing) -> Scoring:
    scoring = Scoring(processing.pipeline)
    for frame, result in processing:
        try:
            scoring.add(frame, result)
        except BadFrameError as error:
            processing.recording.skip(frame.name, str(error))
            processing.processed -= 1
    if not scoring.scores():
        raise RoadsceneError(
            f"{processing.recording.path} has no truth for these tasks, "
            "and no calibrated lidar to score stereo against; `roadscene run` gives results without scores"
        )
    return scoring


def evaluate(
    recording: Recording,
    pipeline: Pipeline,
    out: Path,
    overwrite: bool = False,
    sweeps: Sweeps | None = None,
    baseline: tuple[Scores, float] | None = None,
    report: Callable[[float], None] = lambda _: None,
) -> Evaluation:
    """Write `metrics.json` and `report.html`. `baseline` is an earlier run's scores, and the tolerance in percent."""
    claim_folder(out, overwrite)
    runs, done = 1 + sum(map(len, (sweeps or {}).values())), 0

    def processing() -> Processing:
        return Processing(recording, pipeline, part_of(report, done, runs))

    scoring = score(unchanged := processing())
    metrics = scoring.scores() | unchanged.summary()
    for kind, levels in (sweeps or {}).items():
        for level, alter in levels.items():
            done, changed = done + 1, processing()
            changed.alter = partial(_keeping_truth, alter)
            metrics.setdefault("sweeps", {}).setdefault(kind, {})[level] = score(changed).scores()
    changes = compare(baseline[0], metrics, baseline[1]) if baseline else []
    write_whole(out / METRICS, json.dumps(metrics, indent=2))
    write_whole(out / "report.html", render_report(metrics, scoring, changes))
    return Evaluation(metrics, changes, scoring.sums())
