"""CamVid in SegNet's layout: `train/`, `val/` and `test/`, each beside its `...annot/` folder."""

from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IGNORE
from roadscene.frame import Truth
from roadscene.recordings.frame_files import FrameFiles, files_by_name, loader, read_mask, steady_stamps

KIND = "CamVid"
_CLASSES = ("sky", "building", "pole", "road", "pavement", "tree", "sign", "fence", "car", "pedestrian", "bicyclist")
_FROM_TRAIN_ID = (3, 4, 1, 1, 7, 2, 6, 6, 5, 5, 0, 9, 10, 8, 8, 8, 8, 10, 10)


def _splits(path: Path) -> list[Path]:
    folders = (path.resolve(), path / "train", path / "val", path / "test")
    return [folder for folder in folders if folder.is_dir() and Path(f"{folder}annot").is_dir()]


def recognises(path: Path) -> bool:
    return bool(_splits(path))


def read(path: Path) -> list[FrameFiles]:
    images = [(split, name, image) for split in _splits(path) for name, image in files_by_name(split).items()]
    return [
        FrameFiles(
            name,
            left=image,
            stamps=steady_stamps(index),
            truth=Truth(
                labels=loader(_read_labels, Path(f"{split}annot") / f"{name}.png"),
                class_names=_CLASSES,
                from_train_id=_FROM_TRAIN_ID,
            ),
        )
        for index, (split, name, image) in enumerate(images)
    ]


def _read_labels(path: Path) -> Array:
    ids = read_mask(path)
    return np.where(ids < len(_CLASSES), ids, np.uint8(IGNORE))
