"""KITTI stereo 2015 and its semantic labels: unrelated frames, each with its own calibration or none."""

from pathlib import Path

from roadscene.formats import read_map
from roadscene.frame import Truth
from roadscene.recordings.frame_files import (
    FrameFiles,
    files_by_name,
    in_order,
    loader,
    read_cityscapes_labels,
    steady_stamps,
)
from roadscene.recordings.kitti_files import read_cam_to_cam
from roadscene.rig import Rig

KIND = "KITTI 2015"


def recognises(path: Path) -> bool:
    return (_split(path) / "image_2").is_dir()


def read(path: Path) -> list[FrameFiles]:
    split = _split(path)
    lefts, rights = files_by_name(split / "image_2"), files_by_name(split / "image_3")
    return [
        FrameFiles(
            name,
            _rig(split, name.partition("_")[0]),
            lefts[name],
            rights.get(name),
            stamps=steady_stamps(index),
            truth=Truth(
                disparity=loader(read_map, split / f"disp_noc_0/{name}.png"),
                labels=loader(read_cityscapes_labels, split / f"semantic/{name}.png"),
            ),
        )
        for index, name in enumerate(in_order(lefts))
    ]


def _split(path: Path) -> Path:
    return path / "training" if (path / "training").is_dir() else path


def _rig(split: Path, scene: str) -> Rig:
    cameras = split / f"calib_cam_to_cam/{scene}.txt"
    return read_cam_to_cam(cameras, split / f"calib_velo_to_cam/{scene}.txt") if cameras.is_file() else Rig()
