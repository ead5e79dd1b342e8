"""Frames that are stored as a file per sensor."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import CITYSCAPES_FROM_TRAIN_ID, TRAIN_ID_FROM_CITYSCAPES
from roadscene.config import SENSORS
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.formats import IMAGE_SUFFIXES, read_image, read_scan, read_values
from roadscene.frame import NANOSECONDS, Frame, Loader, Stamps, Truth
from roadscene.rig import Rig


@dataclass(frozen=True, eq=False)
class FrameFiles:
    name: str
    rig: Rig = field(default_factory=Rig)
    left: Path | None = None
    right: Path | None = None
    scan: Path | None = None
    stamps: Stamps = field(default_factory=Stamps)
    odom_from_base: Array | None = None
    truth: Truth = field(default_factory=Truth)
    scan_reader: Callable[[Path], Array] = read_scan

    def load(self, sensors: Collection[str] = SENSORS) -> Frame:
        left = read_image(self.left) if self.left and "stereo" in sensors else None
        right = read_image(self.right) if self.right and left is not None else None
        scan = self.scan_reader(self.scan) if self.scan and "lidar" in sensors else None
        return Frame(self.name, self.rig, left, right, scan, self.stamps, self.odom_from_base, self.truth)


def files_by_name(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> dict[str, Path]:
    """Return the files of these kinds by their stems. A missing folder has none, and hidden files do not count."""
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and not path.is_dir():
            if path.stem in found:
                raise RoadsceneError(f"{found[path.stem]} and {path.name} would share a result's name; rename one")
            found[path.stem] = path
    return found


def in_order(names: Collection[str]) -> list[str]:
    """Sort as people count: 2 comes before 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(30), name), name))


def steady_stamps(index: int) -> Stamps:
    """Stamps at 10 Hz, for a recording that has none."""
    stamp = (index + 1) * NANOSECONDS // 10
    return Stamps(stamp, stamp, stamp)


def loader(read: Callable[[Path], Array], path: Path) -> Loader | None:
    return partial(read, path) if path.is_file() else None


def read_mask(path: Path) -> Array:
    """Return the ids in a label image."""
    ids = read_values(path)
    if ids.ndim == 3 and (ids[..., :3] == ids[..., :1]).all():
        ids = ids[..., 0]
    if ids.ndim != 2 or ids.max() > 255:
        raise BadFrameError(f"{path} is not a mask of class ids: it must have one 8-bit channel, not colours")
    return ids.astype(np.uint8)


def read_cityscapes_labels(path: Path) -> Array:
    """Return train ids from a mask of Cityscapes' label ids."""
    ids = read_mask(path)
    if unknown := np.unique(ids[(ids > CITYSCAPES_FROM_TRAIN_ID.max()) & (ids != 255)]).tolist():
        raise BadFrameError(f"{path} has ids that are not Cityscapes' label ids: {unknown}")
    labels: Array = TRAIN_ID_FROM_CITYSCAPES[ids]
    return labels
