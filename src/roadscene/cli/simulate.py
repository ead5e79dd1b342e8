from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import counted, say


def simulate(
    out: options.Out,
    frames: Annotated[int, Option(help="Frames per drive, at 10 Hz.")] = 20,
    seed: options.Seed = 0,
    fog: options.Fog = None,
    rain: options.Rain = 0,
    night: Annotated[bool, Option("--night", help="Drive after dark.")] = False,
    speed: Annotated[float, Option(help="Metres a second.")] = 10,
    beams: Annotated[int, Option(help="The lidar's beams, 16 to 128.")] = 64,
    grade: Annotated[float, Option(help="The steepest slope that the road may have, up to 0.4.")] = 0.08,
    rig: Annotated[Path | None, Option(help="A rig file. Default: KITTI's rig.")] = None,
    sensors: options.Sensors = None,
    voxels: Annotated[bool, Option(help="Write completion truth, which takes 4 MB a frame.")] = True,
    drives: Annotated[int, Option(min=1, max=10_000, help="Write this many drives, from successive seeds.")] = 1,
    vary: Annotated[bool, Option("--vary", help="Vary the rig, light and weather from drive to drive.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Generate a labelled drive, in SemanticKITTI's layout."""
    from roadscene.config import SENSORS, chosen, validated
    from roadscene.recordings.rig_file import read_rig
    from roadscene.recordings.sequence_writer import claim_sequence
    from roadscene.simulation import KITTI_RIG, Drive, DriveSettings, writing

    weather = {"fog": fog, "rain": rain}
    values = {"frames": frames, "speed": speed, "beams": beams, "grade": grade, "night": night, "weather": weather}
    used, base_rig = chosen(sensors, SENSORS, "sensor"), read_rig(rig) if rig else KITTI_RIG
    plans = [(validated(DriveSettings, values | {"seed": seed + n}, "the options"), base_rig) for n in range(drives)]
    plans = [writing.varied(*plan) for plan in plans] if vary else plans
    first = Drive(*plans[0])
    claim_sequence(out, overwrite)
    written = (
        writing.write_drive(first, out, used, voxels) if drives == 1 else writing.write_drives(plans, out, used, voxels)
    )
    for _ in counted(written, frames if drives == 1 else drives, "Simulating"):
        pass
    say(f"Wrote {drives * frames} frames to {out}")
