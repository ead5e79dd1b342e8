from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say


def submit(
    sequences: Annotated[list[Path], Argument(metavar="SEQUENCE...", help="SemanticKITTI's test sequences, 11 to 21.")],
    out: Annotated[Path, Option(help="The ZIP file to write.")],
    sensors: options.Sensors = None,
    ssc_model: options.SscModel = None,
    config: options.ConfigFile = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a submission for SemanticKITTI's completion benchmark. Nothing is uploaded."""
    settings = options.settings(locals())
    from roadscene.evaluation.submission import write_submission
    from roadscene.files import claim_file
    from roadscene.pipeline import Pipeline
    from roadscene.recordings import open_recordings

    recordings = [recording for path in sequences for recording in open_recordings(path)]
    claim_file(out, overwrite)
    with progress_bar("Completing") as report:
        count = write_submission(recordings, Pipeline(["ssc"], sensors, config=settings), out, report)
    say(f"Wrote {count} frames to {out}")
