from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say
from roadscene.errors import RoadsceneError, require_extra


def adapt(
    source: options.Input,
    out: Annotated[Path, Option(help="The folder for the models and the report. Repeat a command to resume it.")],
    minutes: Annotated[float, Option(help="The time for everything.")] = 10,
    tasks: Annotated[str | None, Option(help="Any of segmentation,ssc,depth. Default: all that it allows.")] = None,
    teacher: Annotated[str, Option(help="The model that labels the images, or none to self-teach.")] = "accurate",
    cross_modal: Annotated[
        bool | None, Option(help="Let the image and 3D networks teach each other. Default: with --teacher none.")
    ] = None,
    labelled: Annotated[Path | None, Option(help="A few labelled images of the same vehicle.")] = None,
    seed: options.Seed = 0,
    preset: options.Preset = None,
    segmentation_model: options.SegmentationModel = None,
    ssc_model: options.SscModel = None,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    device: options.Device = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt the models to an unlabelled recording. --out then serves as --segmentation-model and --ssc-model."""
    shared = options.settings(locals())
    require_extra("torch", "torch", "Adapting")
    from roadscene.adaptation import run
    from roadscene.adaptation.settings import AdaptSettings
    from roadscene.config import chosen, validated

    values = {"input": source.resolve(), "config": shared, "tasks": chosen(tasks, tuple(run.SHARES), "task")}
    values |= {"minutes": minutes, "teacher": teacher, "cross_modal": cross_modal, "labelled": labelled, "seed": seed}
    with progress_bar("Adapting") as report:
        outcomes = run.adapt(validated(AdaptSettings, values, "the options"), out, overwrite, report).outcomes
    for task, outcome in outcomes.items():
        say(f"{task}: {outcome.verdict}")
    if not any(outcome.kept for outcome in outcomes.values()):
        raise RoadsceneError(f"no model was improved; see {out / 'report.html'}")
    say(f"Wrote {out / 'report.html'}")
