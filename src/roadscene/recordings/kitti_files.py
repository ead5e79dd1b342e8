"""The text and truth files that KITTI's layouts share."""

import zipfile
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.geometry import invert, pose, rigid
from roadscene.recordings.text_files import parse_numbers, read_lines
from roadscene.rig import ASSUMED_BASE_FROM_LIDAR, Camera, Rig


class CalibrationFile:
    """A file of `name: numbers` lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        pairs = (line.partition(":") for line in read_lines(path))
        self._lines = {name.strip(): numbers for name, _, numbers in pairs}

    def __contains__(self, name: str) -> bool:
        return name in self._lines

    def matrix(self, name: str, rows: int, columns: int) -> Array:
        if name not in self:
            raise RoadsceneError(f"{self.path} has no line `{name}:`; copy the file again from KITTI's calibration")
        return parse_numbers(self._lines[name], rows * columns, f"`{name}` in {self.path}").reshape(rows, columns)

    def rigid(self) -> Array:
        return rigid(np.hstack([self.matrix("R", 3, 3), self.matrix("T", 3, 1)]))

    def rig(self, left: str, right: str, reference_from_lidar: Array | None, size: tuple[int, int] = (0, 0)) -> Rig:
        """Build the rig from two named projections, which start from the rectified frame of KITTI's camera 0."""
        projections = self.matrix(left, 3, 4), self.matrix(right, 3, 4)
        if min(min(p[0, 0], p[1, 1], p[2, 2]) for p in projections) <= 0:
            raise RoadsceneError(f"`{left}` and `{right}` in {self.path} must have positive focal lengths")
        left_offset, right_offset = (np.linalg.solve(p[:, :3], p[:, 3]) for p in projections)
        baseline = float(left_offset[0] - right_offset[0])
        if baseline <= 0:
            raise RoadsceneError(f"in {self.path}, `{right}` is not to the right of `{left}`")
        cameras = [Camera.from_projection(projection, *size) for projection in projections]
        base_from_left = None
        if reference_from_lidar is not None:
            base_from_left = ASSUMED_BASE_FROM_LIDAR @ invert(pose(left_offset) @ reference_from_lidar)
        return Rig(cameras[0], cameras[1], baseline, base_from_left, ASSUMED_BASE_FROM_LIDAR, on_road=True)


def read_cam_to_cam(cameras: Path, lidar: Path) -> Rig:
    """Read the colour cameras from `calib_cam_to_cam.txt`, and the lidar if its file exists."""
    calibration = CalibrationFile(cameras)
    reference_from_lidar = None
    if lidar.is_file():
        rectify = rigid(np.hstack([calibration.matrix("R_rect_00", 3, 3), np.zeros((3, 1))]))
        reference_from_lidar = rectify @ CalibrationFile(lidar).rigid()
    width, height = map(round, calibration.matrix("S_rect_02", 1, 2)[0])
    return calibration.rig("P_rect_02", "P_rect_03", reference_from_lidar, (width, height))


def read_truth_grid(path: Path) -> Array:
    try:
        with np.load(path) as archive:
            labels: Array = archive["labels"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise BadFrameError(f"cannot read `labels` from {path}: {error}") from error
    return labels
