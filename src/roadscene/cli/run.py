from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say


def run(
    source: options.Input,
    out: Annotated[Path, Option(help="The folder to write, or FILE.mcap for a ROS 2 bag.")],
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
    overwrite: options.Overwrite = False,
) -> None:
    """Process a recording offline."""
    settings = options.settings(locals())
    from roadscene.recordings import open_recording

    recording = open_recording(source, config=settings)
    from roadscene.pipeline import Pipeline
    from roadscene.processing import Processing

    if out.suffix.lower() == ".mcap":
        from roadscene.outputs.result_bag import write_result_bag as write
    else:
        from roadscene.outputs.result_folder import write_results as write
    pipeline = Pipeline(tasks, sensors, config=settings)
    with progress_bar("Processing") as report:
        written = write(Processing(recording, pipeline, report), out, overwrite)
    skipped = f"; skipped {len(recording.skipped)}" if recording.skipped else ""
    say(f"Wrote {', '.join(f'{count} {kind}' for kind, count in written.items())} to {out}{skipped}")
