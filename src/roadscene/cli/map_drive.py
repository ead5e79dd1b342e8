from roadscene.cli import options
from roadscene.cli.console import progress_bar, say


def map_drive(
    source: options.Input,
    out: options.Out,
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
    """Map a drive: voxels.npz, mesh.ply, Nav2's map.yaml with its image, and a picture."""
    settings = options.settings(locals())
    from roadscene.recordings import open_recording

    recording = open_recording(source, config=settings)
    from roadscene.outputs import drive_map
    from roadscene.pipeline import Pipeline
    from roadscene.processing import Processing

    pipeline = Pipeline(["ssc"], sensors, config=settings)
    with progress_bar("Mapping") as report:
        scans = drive_map.map_drive(Processing(recording, pipeline, report), out, overwrite)
    say(f"Mapped {sum(scans)} scans to {out}" + (f", in {len(scans)} parts" if len(scans) > 1 else ""))
