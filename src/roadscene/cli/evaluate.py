from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say
from roadscene.errors import RoadsceneError


def evaluate(
    inputs: options.Inputs,
    out: options.Out,
    tasks: options.Tasks = None,
    sensors: options.Sensors = None,
    preset: options.Preset = None,
    segmentation_model: options.SegmentationModel = None,
    ssc_model: options.SscModel = None,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    device: options.Device = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
    depth_topic: options.DepthTopic = None,
    compare: Annotated[
        Path | None, Option(help="An earlier run's folder. A worse score makes the command fail.")
    ] = None,
    tolerance: Annotated[float, Option(min=0, help="Percent of a score by which it may be worse.")] = 1.0,
    fog: Annotated[str, Option(metavar="METRES,...", help="Also score in fog of these visibilities.")] = "",
    rain: Annotated[str, Option(metavar="MM_PER_HOUR,...", help="Also score in rain of these rates.")] = "",
    beams: Annotated[
        bool, Option("--beams", help="Also score with a half, a quarter and an eighth of the beams.")
    ] = False,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score recordings against their truth: metrics.json and report.html."""
    settings = options.settings(locals())
    from roadscene.evaluation import comparison
    from roadscene.evaluation import evaluate as evaluation
    from roadscene.pipeline import Pipeline
    from roadscene.recordings import find_recordings, open_recording

    sources = [found for path in inputs for found in find_recordings(path)]
    baseline = (comparison.read_metrics(compare), tolerance) if compare else None
    conditions = options.listed(fog), options.listed(rain), beams
    with progress_bar("Scoring") as report:
        if len(sources) > 1 or scheduler:
            from roadscene.batches.commands import Batch, evaluate_many

            batch, written = Batch(sources, out, settings, tasks, sensors, scheduler, overwrite), comparison.METRICS
            metrics = evaluate_many(batch, conditions, report)
            changes = comparison.compare(baseline[0], metrics, tolerance) if baseline else []
        else:
            recording, pipeline = open_recording(sources[0], config=settings), Pipeline(tasks, sensors, config=settings)
            sweeps, written = evaluation.plan_sweeps(pipeline, *conditions), "report.html"
            metrics, changes, _ = evaluation.evaluate(recording, pipeline, out, overwrite, sweeps, baseline, report)
    for key, value in comparison.headlines(metrics).items():
        print(f"{comparison.HEADLINES[key][0]}: {value}")
    say(f"Wrote {out / written}")
    if regressions := [
        f"{change.title} from {change.before} to {change.after}" for change in changes if change.regressed
    ]:
        raise RoadsceneError(f"scores regressed: {'; '.join(regressions)}")
