"""One sequence of SemanticKITTI or KITTI odometry. The simulator writes this layout too."""

from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import FREE, IGNORE, LEARNING_ID_FROM_RAW, UNCLASSIFIED
from roadscene.formats import read_array, read_map, scan_length
from roadscene.frame import NANOSECONDS, Loader, Stamps, Truth
from roadscene.geometry import invert, rigid
from roadscene.grid import Grid
from roadscene.recordings.frame_files import (
    FrameFiles,
    files_by_name,
    in_order,
    loader,
    read_cityscapes_labels,
    steady_stamps,
)
from roadscene.recordings.kitti_files import CalibrationFile, read_truth_grid
from roadscene.recordings.rig_file import read_rig
from roadscene.recordings.text_files import parse_numbers, read_lines
from roadscene.rig import KITTI_LIDAR_ALONE

KIND = "SemanticKITTI"


def recognises(path: Path) -> bool:
    has_drive_files = (path / "calib.txt").is_file() or (path / "times.txt").is_file()
    return (path / "velodyne").is_dir() or (has_drive_files and (path / "image_2").is_dir())


def read(path: Path) -> list[FrameFiles]:
    lefts, rights = files_by_name(path / "image_2"), files_by_name(path / "image_3")
    scans = files_by_name(path / "velodyne", {".bin"})
    rig, reference_from_lidar = KITTI_LIDAR_ALONE, None
    if (path / "calib.txt").is_file():
        calibration = CalibrationFile(path / "calib.txt")
        reference_from_lidar = rigid(calibration.matrix("Tr", 3, 4)) if "Tr" in calibration else None
        if lefts and not (path / "rig.yaml").is_file():
            rig = calibration.rig("P2", "P3", reference_from_lidar)
    if (path / "rig.yaml").is_file():
        rig = read_rig(path / "rig.yaml")
    times = [round(row[0] * NANOSECONDS) for row in _read_table(path / "times.txt", 1)]
    poses = []
    if reference_from_lidar is not None:
        base_from_lidar = rig.lidar_mount
        base_from_reference = base_from_lidar @ invert(reference_from_lidar)
        rows = _read_table(path / "poses.txt", 12)
        poses = [base_from_reference @ rigid(row.reshape(3, 4)) @ invert(base_from_reference) for row in rows]

    frames = []
    for index, name in enumerate(in_order(lefts.keys() | scans.keys())):
        number = int(name) if name.isdecimal() else index
        truth = Truth(
            disparity=loader(read_map, path / f"disparity/{name}.png"),
            depth=loader(read_map, path / f"depth/{name}.png"),
            labels=loader(read_cityscapes_labels, path / f"semantic/{name}.png"),
            point_labels=loader(
                partial(_read_point_labels, path / f"velodyne/{name}.bin"), path / f"labels/{name}.label"
            ),
            voxels=_voxel_truth(path, name),
            is_benchmark=not (path / f"truth/{name}.npz").is_file(),
        )
        stamps = Stamps(*[times[number]] * 3) if number < len(times) else steady_stamps(number)
        pose = poses[number] if number < len(poses) else None
        frames.append(FrameFiles(name, rig, lefts.get(name), rights.get(name), scans.get(name), stamps, pose, truth))
    return frames


def _read_table(path: Path, columns: int) -> list[Array]:
    lines = read_lines(path) if path.is_file() else []
    return [parse_numbers(line, columns, f"line {number} of {path}") for number, line in enumerate(lines, 1)]


def _read_point_labels(scan: Path, path: Path) -> Array:
    labels: Array = LEARNING_ID_FROM_RAW[read_array(path, "<u4", scan_length(scan)) & 0xFFFF]
    return labels


def _voxel_truth(path: Path, name: str) -> Loader | None:
    return loader(read_truth_grid, path / f"truth/{name}.npz") or loader(_read_voxels, path / f"voxels/{name}.label")


def _read_voxels(path: Path) -> Array:
    """As in SemanticKITTI's own evaluation, invalid voxels and those of no learning class are not scored."""
    shape = Grid().shape
    raw = read_array(path, "<u2", prod(shape))
    labels = np.where(raw == 0, FREE, LEARNING_ID_FROM_RAW[raw]).astype(np.uint8)
    invalid = np.unpackbits(read_array(path.with_suffix(".invalid"), "u1", prod(shape) // 8))
    labels[(invalid == 1) | (labels == UNCLASSIFIED)] = IGNORE
    return labels.reshape(shape)
