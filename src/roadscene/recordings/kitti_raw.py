"""A synced drive of KITTI raw, with the truth of KITTI depth completion where it lies in the same folder."""

from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.formats import read_map
from roadscene.frame import Stamps, Truth
from roadscene.geometry import invert, pose
from roadscene.recordings.frame_files import FrameFiles, files_by_name, in_order, loader, steady_stamps
from roadscene.recordings.kitti_files import CalibrationFile, read_cam_to_cam, read_truth_grid
from roadscene.recordings.text_files import parse_numbers, read_lines
from roadscene.rig import ASSUMED_BASE_FROM_LIDAR, KITTI_LIDAR_ALONE

KIND = "KITTI raw"
_SENSOR_FOLDERS = ("image_02", "image_03", "velodyne_points")
_EARTH_RADIUS = 6378137.0


def recognises(path: Path) -> bool:
    return any((path / folder / "data").is_dir() for folder in _SENSOR_FOLDERS)


def read(path: Path) -> list[FrameFiles]:
    lefts, rights = files_by_name(path / "image_02/data"), files_by_name(path / "image_03/data")
    scans = files_by_name(path / "velodyne_points/data", {".bin"})
    names = in_order(lefts.keys() | scans.keys())
    day = path if (path / "calib_cam_to_cam.txt").is_file() else path.resolve().parent
    rig = KITTI_LIDAR_ALONE
    if (day / "calib_cam_to_cam.txt").is_file():
        rig = read_cam_to_cam(day / "calib_cam_to_cam.txt", day / "calib_velo_to_cam.txt")
    times = [_read_times(path / folder / "timestamps.txt") for folder in _SENSOR_FOLDERS]
    poses = _read_poses(path / "oxts/data", day / "calib_imu_to_velo.txt")
    return [
        FrameFiles(
            name,
            rig,
            lefts.get(name),
            rights.get(name),
            scans.get(name),
            _stamps(times, int(name) if name.isdecimal() else index),
            poses.get(name),
            Truth(
                depth=loader(read_map, path / f"proj_depth/groundtruth/image_02/{name}.png"),
                voxels=loader(read_truth_grid, path / f"truth/{name}.npz"),
            ),
        )
        for index, name in enumerate(names)
    ]


def _read_times(path: Path) -> list[int | None]:
    """Return a stamp per line. KITTI leaves a line blank where a sensor lost a frame."""
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    try:
        return [int(np.datetime64(line.strip(), "ns").astype(np.int64)) if line.strip() else None for line in lines]
    except ValueError as error:
        raise RoadsceneError(f"{path} must hold a date and time on each line: {error}") from error


def _stamps(times: list[list[int | None]], number: int) -> Stamps:
    stamps = [sensor[number] if number < len(sensor) else None for sensor in times]
    known = next((stamp for stamp in stamps if stamp), None)
    return Stamps(*(stamp or known for stamp in stamps)) if known else steady_stamps(number)


def _read_poses(folder: Path, calibration: Path) -> dict[str, Array]:
    """Return each frame's pose from GPS and IMU, with x east and y north of the first."""
    files = files_by_name(folder, {".txt"})
    if not files or not calibration.is_file():
        return {}
    imu_from_base = invert(ASSUMED_BASE_FROM_LIDAR @ CalibrationFile(calibration).rigid())
    fixes = np.array([parse_numbers(" ".join(read_lines(file)), 30, str(file)) for file in files.values()])
    latitude, longitude = np.radians(fixes[:, :2].T)
    mercator = np.column_stack([longitude, np.log(np.tan(np.pi / 4 + latitude / 2))])
    positions = np.column_stack([mercator * _EARTH_RADIUS * np.cos(latitude[0]), fixes[:, 2]])
    poses = (
        np.array([pose(at - positions[0], fix[3:6]) for at, fix in zip(positions, fixes, strict=True)]) @ imu_from_base
    )
    poses[:, :3, 3] -= poses[0, :3, 3].copy()
    return dict(zip(files, poses, strict=True))
