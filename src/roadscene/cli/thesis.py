from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar
from roadscene.errors import require_extra


def thesis(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Recordings with stereo, true depth and labels.")],
    out: options.Out,
    minutes: Annotated[float, Option(help="Training time for each of the four rows.")] = 20,
    steps: Annotated[int | None, Option(help="Stop each row after this many steps at most.")] = None,
    batch_size: Annotated[int, Option(help="Samples per step and process.")] = 8,
    channels: Annotated[str, Option(help="depth, or rgbd.")] = "depth",
    validation: Annotated[list[Path] | None, Option(help="A recording to test on, in place of --holdout.")] = None,
    holdout: Annotated[float, Option(help="The share of each input that is kept for testing.")] = 0.1,
    seed: options.Seed = 0,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Reproduce Righetto's table: segmentation trained and tested on true and on estimated depth."""
    given = {name: value for name, value in locals().items() if value is not None and name not in ("out", "overwrite")}
    require_extra("torch", "torch", "Training")
    from roadscene.config import validated
    from roadscene.training.settings import UNLIMITED_STEPS, TrainSettings
    from roadscene.training.thesis import as_markdown, reproduce

    # One checkpoint, at the end: the frames that are held out must not choose it.
    fixed = {"task": "segmentation", "steps": UNLIMITED_STEPS, "checkpoint_steps": UNLIMITED_STEPS}
    settings = validated(TrainSettings, fixed | given, "the options")
    with progress_bar("Training") as report:
        table = reproduce(settings, out, overwrite, report)
    print(as_markdown(table), end="")
