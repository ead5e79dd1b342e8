from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from roadscene.cli import options


def doctor(
    source: options.Input,
    out: Annotated[Path, Option(help="The folder for the picture of the lidar. Earlier pictures are kept.")] = Path(
        "out"
    ),
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
) -> None:
    """Explain what is wrong with a recording. Exits with 1 if anything is."""
    settings = options.settings(locals())
    import logging

    from roadscene.evaluation.doctor import examine
    from roadscene.files import unused_path
    from roadscene.formats import write_png
    from roadscene.recordings import open_recording

    logging.getLogger("roadscene").setLevel(logging.ERROR)  # The reader's notes are among the findings
    recording = open_recording(source, config=settings)
    examination = examine(recording, settings)
    print(f"{recording.path}: {recording.kind}, {len(recording)} frames")
    for finding in examination.findings:
        print(
            f"{'PROBLEM' if finding.is_problem else '-':>7} {finding.text}"
            + (f"\n{'':>7} {finding.remedy}" if finding.remedy else "")
        )
    if examination.picture is not None:
        write_png(picture := unused_path(out / "lidar-over-image.png"), examination.picture)
        print(f"The lidar over the image: {picture}")
    problems = sum(finding.is_problem for finding in examination.findings)
    print(f"Problems found: {problems}" if problems else "No problem found.")
    raise Exit(1 if problems else 0)
