"""Cityscapes: its root, or one split or city under `leftImg8bit/`."""

import json
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.formats import read_values
from roadscene.frame import Truth
from roadscene.geometry import BODY_FROM_OPTICAL, pose
from roadscene.recordings.frame_files import FrameFiles, loader, read_cityscapes_labels, steady_stamps
from roadscene.rig import Camera, Rig

KIND = "Cityscapes"
_LEFT = "leftImg8bit"


def _root(path: Path) -> Path | None:
    """Return the `leftImg8bit` folder that holds the path or lies in it."""
    path = path.absolute()
    return next(
        (folder for folder in (path / _LEFT, path, *path.parents[:2]) if folder.name == _LEFT and folder.is_dir()), None
    )


def recognises(path: Path) -> bool:
    return path.is_dir() and _root(path) is not None


def read(path: Path) -> list[FrameFiles]:
    lefts = _root(path) or path
    within = lefts if lefts.parent == path.absolute() else path.absolute()
    return [_frame(lefts, image, index) for index, image in enumerate(sorted(within.rglob(f"[!.]*_{_LEFT}.png")))]


def _frame(lefts: Path, image: Path, index: int) -> FrameFiles:
    def beside(kind: str, suffix: str) -> Path:
        return lefts.with_name(kind) / image.relative_to(lefts).with_name(
            image.stem.removesuffix(_LEFT) + kind + suffix
        )

    right, camera = beside("rightImg8bit", ".png"), beside("camera", ".json")
    rig = _read_rig(camera) if camera.is_file() else Rig()
    truth = Truth(
        disparity=loader(_read_disparity, beside("disparity", ".png")),
        labels=loader(read_cityscapes_labels, beside("gtFine", "_labelIds.png")),
    )
    return FrameFiles(
        image.stem, rig, image, right if right.is_file() else None, stamps=steady_stamps(index), truth=truth
    )


def _read_rig(path: Path) -> Rig:
    try:
        content = json.loads(path.read_bytes())
        fx, fy, cx, cy = (float(content["intrinsic"][name]) for name in ("fx", "fy", "u0", "v0"))
        *mount, baseline = (
            float(content["extrinsic"][name]) for name in ("x", "y", "z", "roll", "pitch", "yaw", "baseline")
        )
    except (ValueError, KeyError, TypeError) as error:
        raise RoadsceneError(f"{path} is not a Cityscapes camera file: {error!r}") from error
    camera = Camera(fx, fy, cx, cy)
    return Rig(camera, camera, baseline, pose(mount[:3], mount[3:]) @ BODY_FROM_OPTICAL, on_road=True)


def _read_disparity(path: Path) -> Array:
    """A value p above 0 stands for (p - 1) / 256 pixels."""
    return np.maximum(read_values(path).astype(np.float32) - 1, 0) / np.float32(256)
