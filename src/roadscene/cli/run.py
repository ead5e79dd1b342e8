from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say


def run(
    inputs: options.Inputs,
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
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Process recordings offline. Of several, each gets a folder, and a rerun skips the finished ones."""
    settings = options.settings(locals())
    from roadscene.recordings import find_recordings, open_recording

    sources = [found for path in inputs for found in find_recordings(path)]
    if len(sources) > 1 or scheduler:
        from roadscene.batches.commands import Batch, run_many

        with progress_bar("Processing") as report:
            run_many(Batch(sources, out, settings, tasks, sensors, scheduler, overwrite), report)
        say(f"Wrote the results of {len(sources)} recordings to {out}")
        return
    recording = open_recording(sources[0], config=settings)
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
