"""Finding the reader for a path."""

from pathlib import Path
from types import ModuleType

from roadscene.config import Config
from roadscene.errors import RoadsceneError
from roadscene.recordings import (
    camvid,
    cityscapes,
    kitti2015,
    kitti_raw,
    middlebury,
    plain_folder,
    selma,
    semantic_kitti,
)
from roadscene.recordings.bags.bag import bag_files
from roadscene.recordings.bags.frames import open_bag
from roadscene.recordings.calibration_files import read_given_rig
from roadscene.recordings.recalibration import RecalibratedEntry
from roadscene.recordings.recording import Recording
from roadscene.stereo.alignment import RectificationCheck

# From the most particular layout to the least.
_LAYOUTS = kitti_raw, semantic_kitti, kitti2015, cityscapes, selma, middlebury, camvid, plain_folder
_DEEPEST = 3


def open_recording(path: str | Path, rig: str | Path | None = None, config: Config | None = None) -> Recording:
    """Open a bag, a dataset's folder, or a folder above it that holds only one recording.

    `rig` is a rig file or a folder of calibration files. `config` chooses a bag's topics and frames.
    """
    found = find_recordings(Path(path))
    if len(found) > 1:
        listed = ", ".join(str(other) for other in found[:5]) + (", ..." if len(found) > 5 else "")
        raise RoadsceneError(f"{path} holds {len(found)} recordings; name one of them: {listed}")
    config = config or Config()
    given = read_given_rig(Path(rig or config.rig)) if rig or config.rig else None
    if not (layout := _layout(found[0])):
        return open_bag(found[0], config, given)
    entries = layout.read(found[0])
    if not entries:
        raise RoadsceneError(f"{found[0]} has the folders of {layout.KIND}, but no images or scans in them")
    recording = Recording(found[0], layout.KIND, entries, len(entries))
    if given:
        check = RectificationCheck(recording.note)
        recording.entries = [RecalibratedEntry(entry.name, entry, given, check) for entry in entries]
    return recording


def open_recordings(path: str | Path, config: Config | None = None) -> list[Recording]:
    """Open every recording at or below a path."""
    return [open_recording(found, config=config) for found in find_recordings(Path(path))]


def find_recordings(path: Path) -> list[Path]:
    if not path.exists():
        raise RoadsceneError(f"{path} does not exist")
    if found := _search(path, _DEEPEST):
        return found
    problem = "is empty" if path.is_dir() and not any(path.iterdir()) else "holds no recording that roadscene knows"
    kinds = ", ".join(layout.KIND for layout in _LAYOUTS[:-1])
    raise RoadsceneError(
        f"{path} {problem}. Give a ROS bag; a folder of images, pairs or .bin scans; or one of: {kinds}"
    )


def _layout(path: Path) -> ModuleType | None:
    if bag_files(path):
        return None
    return next((layout for layout in _LAYOUTS if layout.recognises(path)), None)


def _search(path: Path, depth: int) -> list[Path]:
    if bag_files(path) or _layout(path):
        return [path]
    if depth == 0 or not path.is_dir():
        return []
    children = [child for child in sorted(path.iterdir()) if not child.name.startswith(".")]
    return [found for child in children if child.is_dir() or bag_files(child) for found in _search(child, depth - 1)]
