import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say
from roadscene.errors import require_extra

_OWN = "out", "overwrite", "config", "rig"


def train(
    task: Annotated[str, Argument(help="segmentation, ssc or depth.")],
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Recordings, or folders of them.")],
    out: Annotated[Path, Option(help="The model folder. Repeat a command to resume its run.")],
    steps: Annotated[int | None, Option(help="Optimiser steps. Default: 2000, or as many as --minutes allows.")] = None,
    minutes: Annotated[float | None, Option(help="Fit the schedule into this time.")] = None,
    batch_size: Annotated[int, Option(help="Samples per step and process.")] = 8,
    learning_rate: Annotated[float | None, Option(help="At its peak. Default: the task's own.")] = None,
    weights: Annotated[str, Option(help="Each input's share of the batches, such as 3,1.")] = "",
    validation: Annotated[list[Path] | None, Option(help="A recording to validate on, in place of --holdout.")] = None,
    holdout: Annotated[float, Option(help="The share of each input that is kept for validation.")] = 0.1,
    checkpoint_steps: Annotated[int, Option(help="Validate and save after every so many steps.")] = 200,
    start_from: Annotated[
        str | None, Option(help="Fine-tune this model folder, or a shipped model such as fast.")
    ] = None,
    teacher: Annotated[str | None, Option(help="segmentation: a model that labels the images without masks.")] = None,
    channels: Annotated[str, Option(help="segmentation: rgb, depth or rgbd.")] = "rgb",
    depth: Annotated[str, Option(help="segmentation: true, thesis, fast or either kind of depth.")] = "either",
    curriculum: Annotated[bool, Option("--curriculum", help="segmentation: ever heavier rain and fog.")] = False,
    architecture: Annotated[str, Option(help="ssc: pillars, or lmscnet.")] = "pillars",
    samples: Annotated[int | None, Option(help="ssc, depth: how many samples to prepare, of 5 MB each.")] = None,
    preset: options.Preset = None,
    seed: options.Seed = 0,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a network, and write a model folder."""
    given = {name: value for name, value in locals().items() if value is not None and name not in _OWN}
    given["config"] = options.settings({"config": config, "rig": rig})
    require_extra("torch", "torch", "Training")
    from roadscene.config import validated
    from roadscene.training.settings import UNLIMITED_STEPS, TrainSettings

    values = ({"steps": UNLIMITED_STEPS} if minutes else {}) | given | {"weights": options.listed(weights)}
    settings = validated(TrainSettings, values, "the options")
    from roadscene.training import run

    with progress_bar("Training") as report:
        run.train(settings, out, shlex.join(["roadscene", *sys.argv[1:]]), overwrite, report)
    say(f"Wrote the model to {out}")
