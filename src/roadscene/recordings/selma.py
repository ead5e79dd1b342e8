"""SELMA: its root, one scene, or one of its split files, which lies in the root or one folder below."""

import csv
import json
from functools import cache, partial
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyParseError

from roadscene import carla
from roadscene.arrays import Array
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.formats import read_image, read_values
from roadscene.frame import Truth
from roadscene.geometry import BODY_FROM_OPTICAL
from roadscene.recordings.frame_files import FrameFiles, files_by_name, loader, steady_stamps
from roadscene.recordings.text_files import read_lines
from roadscene.rig import Camera, Rig

KIND = "SELMA"
_LEFT = "CAM_FRONT_LEFT"
_CAMERA = Camera(640, 640, 639.5, 319.5, 1280, 640)
_SPLIT_COLUMNS = ["Town", "Time-of-Day", "Weather", "PositionID"]


def recognises(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".csv" and next(csv.reader(read_lines(path)), []) == _SPLIT_COLUMNS
    return (path / _LEFT).is_dir() or any(path.glob(f"*/{_LEFT}"))


def read(path: Path) -> list[FrameFiles]:
    if path.is_file():
        images = _images_of_split(path)
    else:
        folders = [path / _LEFT] if (path / _LEFT).is_dir() else sorted(path.glob(f"*/{_LEFT}"))
        images = [image for folder in folders for image in files_by_name(folder).values()]
    read_rig = cache(_read_rig)
    return [
        _frame(image, read_rig(image.parents[1] / "calibrated_sensor.json"), index)
        for index, image in enumerate(images)
    ]


def _images_of_split(path: Path) -> list[Path]:
    folder = path.absolute().parent
    root = folder if any(folder.glob(f"*/{_LEFT}")) else folder.parent
    images = []
    for row in csv.DictReader(read_lines(path)):
        town, time_of_day, weather, position = (row[column] for column in _SPLIT_COLUMNS)
        scene = f"{town}_{weather}{time_of_day}"
        images.append(root / scene / _LEFT / f"{scene}_{position}.jpg")
    return images


def _frame(left: Path, rig: Rig, index: int) -> FrameFiles:
    scene, name = left.parents[1], left.stem
    right, scan = scene / "CAM_FRONT_RIGHT" / left.name, scene / f"LIDAR_TOP/{name}.ply"
    depth = scene / f"DEPTH{_LEFT}/{name}.png"
    truth = Truth(
        disparity=loader(partial(_read_disparity, rig), depth),
        depth=loader(_read_depth, depth),
        labels=loader(_read_labels, scene / f"SEG{_LEFT}/{name}.png"),
    )
    files = left, right if right.is_file() else None, scan if scan.is_file() else None
    return FrameFiles(name, rig, *files, steady_stamps(index), truth=truth, scan_reader=_read_scan)


def _read_rig(path: Path) -> Rig:
    try:
        mounts = {
            sensor["sensor_name"]: carla.mount(
                sensor["translation"], *(sensor["rotation"].get(angle, 0) for angle in ("roll", "pitch", "yaw"))
            )
            for sensor in json.loads(path.read_bytes())
        }
        left, right, lidar = mounts[_LEFT], mounts["CAM_FRONT_RIGHT"], mounts["LIDAR_TOP"]
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise RoadsceneError(f"cannot read SELMA's calibration {path}: {error!r}") from error
    baseline = float(np.linalg.norm(left[:3, 3] - right[:3, 3]))
    return Rig(_CAMERA, _CAMERA, baseline, left @ BODY_FROM_OPTICAL, lidar, on_road=True)


def _read_depth(path: Path) -> Array:
    return carla.unpack_depth(read_image(path))


def _read_disparity(rig: Rig, path: Path) -> Array:
    return rig.to_disparity(_read_depth(path))


def _read_labels(path: Path) -> Array:
    labels: Array = carla.TRAIN_ID_FROM_SELMA[np.atleast_3d(read_values(path))[..., 0]]
    return labels


def _read_scan(path: Path) -> Array:
    try:
        points = PlyData.read(path)["vertex"]
        return np.column_stack([points["x"], -points["y"], points["z"]]).astype(np.float32)
    except (OSError, PlyParseError, ValueError, KeyError) as error:
        raise BadFrameError(f"cannot read {path}: {error}") from error
