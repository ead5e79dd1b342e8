from roadscene.cli import options
from roadscene.cli.console import progress_bar, say
from roadscene.errors import RoadsceneError


def weather(
    source: options.Input,
    out: options.Out,
    fog: options.Fog = None,
    rain: options.Rain = 0,
    seed: options.Seed = 0,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Add fog or rain to a real recording, and write it in SemanticKITTI's layout."""
    settings = options.settings(locals())
    from roadscene.config import validated
    from roadscene.files import refuse_writing_into
    from roadscene.recorded_weather import RecordedWeather, write_weathered
    from roadscene.recordings import open_recording
    from roadscene.recordings.sequence_writer import claim_sequence
    from roadscene.weather import Weather

    conditions = validated(Weather, {"fog": fog, "rain": rain}, "the options")
    if not conditions.extinction:
        raise RoadsceneError("give --fog METRES, --rain MM_PER_HOUR, or both")
    recording = open_recording(source, config=settings)
    refuse_writing_into(recording.path, out)
    claim_sequence(out, overwrite)
    with progress_bar("Adding weather") as report:
        count = write_weathered(recording, RecordedWeather(conditions, settings, seed), out, report)
    say(f"Wrote {count} frames to {out}")
