"""A folder of images, of `left/` and `right/` images, or of KITTI scans; or one such file.

Masks in `masks/`, beside `images/` or `left/`, are the truth. `classes.txt` names their ids, one to a line from 0;
without it they are Cityscapes' train ids.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IGNORE, IMAGE_CLASSES, lookup_table
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.formats import IMAGE_SUFFIXES
from roadscene.frame import Truth
from roadscene.recordings.frame_files import FrameFiles, files_by_name, in_order, read_mask, steady_stamps
from roadscene.recordings.rig_file import read_rig
from roadscene.recordings.text_files import read_lines
from roadscene.rig import KITTI_LIDAR_ALONE, Rig
from roadscene.segmentation.class_names import label_ids

KIND = "plain folder"


def recognises(path: Path) -> bool:
    return any(_find(path))


def _find(path: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the left images and the scans."""
    if path.is_file():
        only, suffix = {path.stem: path}, path.suffix.lower()
        return only if suffix in IMAGE_SUFFIXES else {}, only if suffix == ".bin" else {}
    lefts = files_by_name(path / "left") or files_by_name(path / "images") or files_by_name(path)
    return lefts, files_by_name(path / "scans", {".bin"}) or files_by_name(path, {".bin"})


def read(path: Path) -> list[FrameFiles]:
    lefts, scans = _find(path)
    rights, masks = files_by_name(path / "right"), files_by_name(path / "masks")
    if rights and not rights.keys() & lefts.keys():
        raise RoadsceneError(f"no image in {path / 'right'} has the name of one in {path / 'left'}; pairs go by name")
    rig = read_rig(path / "rig.yaml") if (path / "rig.yaml").is_file() else KITTI_LIDAR_ALONE if scans else Rig()
    listed = read_classes(path)
    ids, names = label_ids(listed)

    def truth(name: str) -> Truth:
        return Truth(labels=partial(_read_labels, masks[name], ids), class_names=names) if name in masks else Truth()

    return [
        FrameFiles(
            name, rig, lefts.get(name), rights.get(name), scans.get(name), steady_stamps(index), truth=truth(name)
        )
        for index, name in enumerate(in_order(lefts.keys() | scans.keys()))
    ]


def read_classes(folder: Path) -> Sequence[str]:
    path = folder / "classes.txt"
    classes = read_lines(path) if path.is_file() else IMAGE_CLASSES
    if not 2 <= len(classes) <= 200:
        raise RoadsceneError(f"{path} must name between 2 and 200 classes, one to a line")
    return classes


def _read_labels(path: Path, ids: list[int]) -> Array:
    mask = read_mask(path)
    if unknown := np.unique(mask[(mask >= len(ids)) & (mask != IGNORE)]).tolist():
        raise BadFrameError(
            f"{path} has the unknown ids {unknown}. The classes are 0 to {len(ids) - 1}, and {IGNORE} is ignored; "
            "name more of them in classes.txt"
        )
    labels: Array = lookup_table(dict(enumerate(ids)), IGNORE)[mask]
    return labels
