"""Writing frames as a SemanticKITTI sequence, which `semantic_kitti` reads back."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import CITYSCAPES_FROM_TRAIN_ID, IGNORE, RAW_FROM_LEARNING_ID, UNCLASSIFIED
from roadscene.files import claim_folder, whole_file, write_whole
from roadscene.formats import write_map, write_png
from roadscene.frame import NANOSECONDS, Frame
from roadscene.geometry import BODY_FROM_OPTICAL, invert
from roadscene.recordings.rig_file import write_rig
from roadscene.rig import Camera, Rig

_OUTLIER = 1  # SemanticKITTI's raw id for a return from nothing solid


def claim_sequence(folder: Path, overwrite: bool) -> None:
    frames = (
        "image_[23]/*.png",
        "velodyne/*.bin",
        "labels/*.label",
        "disparity/*.png",
        "depth/*.png",
        "truth/*.npz",
        "semantic/*.png",
        "voxels/*.*",
    )
    claim_folder(folder, overwrite, (*frames, "poses.txt", *(f"sequences/*/{pattern}" for pattern in frames)))


def write_frame(folder: Path, name: str, frame: Frame) -> None:
    """Write the frame's sensors and its truth, all but the voxels."""
    for subfolder, image in (("image_2", frame.left), ("image_3", frame.right)):
        if image is not None:
            write_png(folder / f"{subfolder}/{name}.png", image)
    if frame.scan is not None:
        scan = np.zeros((len(frame.scan), 4), "<f4")
        scan[:, : frame.scan.shape[1]] = frame.scan[:, :4]
        write_whole(folder / f"velodyne/{name}.bin", scan.tobytes())
        if frame.truth.point_labels:
            write_whole(folder / f"labels/{name}.label", _raw(frame.truth.point_labels()).astype("<u4").tobytes())
    if frame.truth.disparity:
        write_map(folder / f"disparity/{name}.png", frame.truth.disparity())
    if frame.truth.depth:
        write_map(folder / f"depth/{name}.png", frame.truth.depth())
    if frame.truth.labels and frame.truth.from_train_id is None:
        write_png(folder / f"semantic/{name}.png", CITYSCAPES_FROM_TRAIN_ID[frame.truth.labels()])


def write_voxels(folder: Path, name: str, truth: Array, scanned: Array) -> None:
    """Write completion truth, and the grid of voxels that the frame's own scan hit."""
    write_whole(folder / f"voxels/{name}.label", _raw(truth).astype("<u2").tobytes())
    write_whole(folder / f"voxels/{name}.invalid", np.packbits(truth == IGNORE).tobytes())
    write_whole(folder / f"voxels/{name}.bin", np.packbits(scanned).tobytes())


def write_truth_grid(folder: Path, name: str, truth: Array) -> None:
    """Write completion truth that may have voxels of no class, which SemanticKITTI's files cannot hold."""
    with whole_file(folder / f"truth/{name}.npz") as partial, partial.open("wb") as file:
        np.savez_compressed(file, labels=truth)


def write_drive(folder: Path, rig: Rig, stamps: Iterable[int], poses: list[Array]) -> None:
    """Write the calibration, the times, and `odom_from_base` of each frame if given."""
    base_from_lidar = rig.lidar_mount
    base_from_left = base_from_lidar @ BODY_FROM_OPTICAL if rig.base_from_left is None else rig.base_from_left
    lines = {}
    if rig.left:
        left, right = _projection(rig.left, 0), _projection(rig.right or rig.left, rig.baseline or 0)
        lines = {"P0": left, "P1": right, "P2": left, "P3": right}
    lines["Tr"] = (invert(base_from_left) @ base_from_lidar)[:3]
    write_whole(folder / "calib.txt", "".join(f"{name}: {_row(matrix)}" for name, matrix in lines.items()))
    write_rig(folder / "rig.yaml", rig)
    write_whole(folder / "times.txt", "".join(f"{stamp / NANOSECONDS:.6f}\n" for stamp in stamps))
    if poses:
        first = invert(poses[0] @ base_from_left)
        write_whole(folder / "poses.txt", "".join(_row((first @ pose @ base_from_left)[:3]) for pose in poses))


def _raw(learning_ids: Array) -> Array:
    return np.where(learning_ids == UNCLASSIFIED, _OUTLIER, RAW_FROM_LEARNING_ID[learning_ids])


def _projection(camera: Camera, offset: float) -> Array:
    return np.array([(camera.fx, 0, camera.cx, -camera.fx * offset), (0, camera.fy, camera.cy, 0), (0, 0, 1, 0)])


def _row(matrix: Array) -> str:
    return " ".join(f"{value:.12e}" for value in matrix.ravel()) + "\n"
