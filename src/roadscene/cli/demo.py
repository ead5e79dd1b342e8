from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say


def demo(
    out: Annotated[Path, Option(help="The folder for the picture. Earlier pictures are kept.")] = Path("out"),
    frames: Annotated[int, Option(help="Frames to drive.")] = 10,
    seed: options.Seed = 11,
    fog: options.Fog = None,
    rain: options.Rain = 0,
    preset: options.Preset = None,
    segmentation_model: options.SegmentationModel = None,
    ssc_model: options.SscModel = None,
    config: options.ConfigFile = None,
    device: options.Device = None,
) -> None:
    """Drive a generated street through the nodes, and save a picture of the results."""
    settings = options.settings(locals()).for_replay()
    from roadscene.config import validated
    from roadscene.files import unused_path
    from roadscene.simulation import Drive, DriveSettings
    from roadscene_ros.demo import run_demo

    values = {"frames": frames, "seed": seed, "weather": {"fog": fog, "rain": rain}}
    drive, picture = Drive(validated(DriveSettings, values, "the options")), unused_path(out / "demo.png")
    with progress_bar("Driving") as report:
        run_demo(drive, settings, picture, report)
    say(f"Saved {picture}")
