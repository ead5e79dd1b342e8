"""One scene of Middlebury 2014."""

from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.formats import read_values
from roadscene.frame import Truth
from roadscene.recordings.frame_files import FrameFiles, loader, steady_stamps
from roadscene.recordings.text_files import parse_numbers, read_lines
from roadscene.rig import Camera, Rig

KIND = "Middlebury"
_SEEN_BY_BOTH = 255


def recognises(path: Path) -> bool:
    return (path / "im0.png").is_file() and (path / "im1.png").is_file()


def read(path: Path) -> list[FrameFiles]:
    rig = _read_rig(path / "calib.txt") if (path / "calib.txt").is_file() else Rig()
    truth = Truth(
        disparity=loader(_read_disparity, path / "disp0GT.pfm") or loader(_read_disparity, path / "disp0.pfm")
    )
    return [FrameFiles("im0", rig, path / "im0.png", path / "im1.png", stamps=steady_stamps(0), truth=truth)]


def _read_rig(path: Path) -> Rig:
    lines = {name.strip(): value for name, _, value in (line.partition("=") for line in read_lines(path))}

    def numbers(name: str, count: int) -> Array:
        return parse_numbers(lines.get(name, "").translate(str.maketrans("[;]", "   ")), count, f"`{name}` in {path}")

    left, right = (Camera.from_projection(numbers(name, 9).reshape(3, 3)) for name in ("cam0", "cam1"))
    baseline = float(numbers("baseline", 1)[0]) / 1000
    if min(left.fx, left.fy, baseline) <= 0:
        raise RoadsceneError(f"the focal length and the baseline in {path} must be positive")
    return Rig(left, right, baseline)


def _read_disparity(path: Path) -> Array:
    disparity, mask = read_values(path), path.with_name("mask0nocc.png")
    known = np.isfinite(disparity) & (read_values(mask) == _SEEN_BY_BOTH if mask.is_file() else True)
    return np.where(known, disparity, np.float32(0))
