"""The `roadscene` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import logging
import signal
import sys

import typer

from roadscene.cli import (
    adapt,
    demo,
    doctor,
    evaluate,
    map_drive,
    play,
    run,
    simulate,
    submit,
    thesis,
    train,
    tune,
    up,
    weather,
)
from roadscene.cli.console import ConsoleHandler, say
from roadscene.errors import RoadsceneError

app = typer.Typer(
    help="Disparity, depth, segmentation and a completed semantic voxel grid from a stereo pair and a lidar.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(run.run)
app.command("eval")(evaluate.evaluate)
app.command("map")(map_drive.map_drive)
app.command()(doctor.doctor)
app.command()(up.up)
app.command()(play.play)
app.command()(simulate.simulate)
app.command()(weather.weather)
app.command()(train.train)
app.command()(adapt.adapt)
app.command()(tune.tune)
app.command()(thesis.thesis)
app.command()(submit.submit)


def main() -> None:
    logger = logging.getLogger("roadscene")
    logger.addHandler(ConsoleHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Unwinding, as for Ctrl-C, removes partial files and stops child processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="roadscene")
    except RoadsceneError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
