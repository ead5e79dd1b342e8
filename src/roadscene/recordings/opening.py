"""Finding the reader for a path."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

from roadscene.errors import RoadsceneError
from roadscene.recordings import camvid, cityscapes, kitti2015, kitti_raw, middlebury, plain_folder, selma, semantic_kitti
from roadscene.recordings.recording import Recording
from roadscene.recordings.rig_file import read_rig

# From the most particular layout to the least.
_LAYOUTS = kitti_raw, semantic_kitti, kitti2015, cityscapes, selma, middlebury, camvid, plain_folder
_DEEPEST = 3


def open_recording(path: str | Path, rig: str | Path | None = None) -> Recording:
    """Open a dataset's folder, or a folder above it that holds only one recording. `rig` is a rig file."""
    found = find_recordings(Path(path))
    if len(found) > 1:
        listed = ", ".join(str(other) for other in found[:5]) + (", ..." if len(found) > 5 else "")
        raise RoadsceneError(f"{path} holds {len(found)} recordings; name one of them: {listed}")
    layout = _layout(found[0])
    assert layout
    entries = layout.read(found[0])
    if not entries:
        raise RoadsceneError(f"{found[0]} has the folders of {layout.KIND}, but no images or scans in them")
    if rig:
        given = read_rig(Path(rig))
        entries = [replace(entry, rig=given) for entry in entries]
    return Recording(found[0], layout.KIND, entries, len(entries))


def open_recordings(path: str | Path, rig: str | Path | None = None) -> list[Recording]:
    """Open every recording at or below a path."""
    return [open_recording(found, rig) for found in find_recordings(Path(path))]


def find_recordings(path: Path) -> list[Path]:
    if not path.exists():
        raise RoadsceneError(f"{path} does not exist")
    if found := _search(path, _DEEPEST):
        return found
    problem = "is empty" if path.is_dir() and not any(path.iterdir()) else "holds no recording that roadscene knows"
    kinds = ", ".join(layout.KIND for layout in _LAYOUTS[:-1])
    raise RoadsceneError(f"{path} {problem}. Give a ROS bag; a folder of images, pairs or .bin scans; or one of: {kinds}")


def _layout(path: Path) -> ModuleType | None:
    return next((layout for layout in _LAYOUTS if layout.recognises(path)), None)


def _search(path: Path, depth: int) -> list[Path]:
    if _layout(path):
        return [path]
    if depth == 0 or not path.is_dir():
        return []
    folders = (child for child in sorted(path.iterdir()) if child.is_dir() and not child.name.startswith("."))
    return [found for folder in folders for found in _search(folder, depth - 1)]
