"""`run` and `eval` on many recordings."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roadscene.batches.cluster import spread
from roadscene.batches.plan import Job, plan_jobs
from roadscene.config import PATH_SETTINGS, Config
from roadscene.errors import RoadsceneError
from roadscene.evaluation.comparison import METRICS
from roadscene.evaluation.evaluate import evaluate, plan_sweeps
from roadscene.evaluation.metrics import FORMAT_VERSION, Scores
from roadscene.evaluation.scoring import pooled_scores
from roadscene.files import write_whole
from roadscene.outputs.result_folder import write_results
from roadscene.pipeline import Pipeline
from roadscene.processing import Processing
from roadscene.recordings import open_recording


@dataclass(frozen=True)
class Batch:
    sources: Sequence[Path]
    out: Path
    config: Config
    tasks: str | None
    sensors: str | None
    scheduler: str | None
    overwrite: bool


@dataclass(frozen=True)
class _Work:
    config: Config
    tasks: tuple[str, ...]
    sensors: tuple[str, ...]
    sweeps: tuple[list[str], list[str], bool] | None
    """None means to write results, and not to score them."""

    def __call__(self, job: Job, threads: int) -> Any:
        config = self.config.updated({"threads": self.config.threads or threads})
        recording = open_recording(job.source, config=config)
        pipeline = Pipeline(self.tasks, self.sensors, config=config)
        if self.sweeps is None:
            return write_results(Processing(recording, pipeline), job.out, overwrite=True)
        return evaluate(recording, pipeline, job.out, True, plan_sweeps(pipeline, *self.sweeps)).sums


def run_many(batch: Batch, report: Callable[[float], None]) -> None:
    if batch.out.suffix.lower() == ".mcap":
        raise RoadsceneError("several recordings need a folder as --out, not one bag")
    _finish(batch, None, report)


def evaluate_many(batch: Batch, sweeps: tuple[list[str], list[str], bool], report: Callable[[float], None]) -> Scores:
    """Each recording gets its own report. `metrics.json` beside them pools all frames."""
    jobs = _finish(batch, sweeps, report)
    metrics = pooled_scores([job.outcome() for job in jobs])
    metrics |= {"format_version": FORMAT_VERSION, "recordings": {job.out.name: str(job.source) for job in jobs}}
    write_whole(batch.out / METRICS, json.dumps(metrics, indent=2))
    return metrics


def _finish(
    batch: Batch, sweeps: tuple[list[str], list[str], bool] | None, report: Callable[[float], None]
) -> list[Job]:
    # Building it here checks the models once, and workers may have another working directory.
    pipeline, given = Pipeline(batch.tasks, batch.sensors, config=batch.config), batch.config.flat()
    paths = {
        name: str(Path(given[name]).resolve()) for name in PATH_SETTINGS if given[name] and Path(given[name]).exists()
    }
    work = _Work(batch.config.updated(paths), pipeline.tasks, pipeline.sensors, sweeps)
    jobs = plan_jobs(batch.sources, batch.out.resolve(), asdict(work) | {"config": work.config.flat()}, batch.overwrite)
    if failures := spread(work, jobs, batch.scheduler, report):
        listed = "".join(f"\n  {job.source}: {reason}" for job, reason in failures.items())
        raise RoadsceneError(f"{len(failures)} of {len(jobs)} recordings failed; the others are finished.{listed}")
    return jobs
