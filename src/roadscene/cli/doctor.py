from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from roadscene.cli import options

if TYPE_CHECKING:
    from roadscene.config import Config
    from roadscene.evaluation.doctor import Examination


def doctor(
    source: Annotated[Path | None, Argument(metavar="[INPUT]", help="A recording. Default: the live graph.")] = None,
    out: Annotated[Path, Option(help="The folder for the picture of the lidar. Earlier pictures are kept.")] = Path(
        "out"
    ),
    seconds: Annotated[float, Option(min=1, max=600, help="How long to listen to the live graph.")] = 4,
    namespace: options.Namespace = "",
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
    depth_topic: options.DepthTopic = None,
) -> None:
    """Explain what is wrong with a recording, or with the live graph. Exits with 1 if anything is."""
    settings = options.settings(locals())
    import logging

    from roadscene.evaluation.doctor import examine
    from roadscene.files import unused_path
    from roadscene.formats import write_png
    from roadscene.recordings import open_recording

    logging.getLogger("roadscene").setLevel(logging.ERROR)  # The reader's notes are among the findings
    if source:
        recording = open_recording(source, config=settings)
        examination = examine(recording, settings)
        print(f"{recording.path}: {recording.kind}, {len(recording)} frames")
    else:
        examination = _examine_live(settings, namespace, seconds)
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


def _examine_live(config: "Config", namespace: str, seconds: float) -> "Examination":
    from roadscene_ros.session import ros_session
    from roadscene_ros.stack import checked_namespace

    with ros_session([]):
        from roadscene_ros.doctor import examine_graph

        print(f"The live graph in {checked_namespace(namespace)}, over {seconds:g} s", flush=True)
        return examine_graph(config, checked_namespace(namespace), seconds)
    raise Exit(130)
