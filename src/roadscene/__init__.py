"""Disparity, depth, segmentation and a completed semantic voxel grid from a stereo pair and a lidar."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadscene.config import Config
    from roadscene.errors import BadFrameError, RoadsceneError
    from roadscene.frame import Frame
    from roadscene.outputs.map_file import read_voxel_map
    from roadscene.outputs.voxel_file import read_voxels
    from roadscene.pipeline import Pipeline, Result
    from roadscene.recordings import open_recording
    from roadscene.rig import Camera, Rig

# Unless told otherwise before they are imported, ONNX Runtime and the hub's client report usage to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "BadFrameError",
    "Camera",
    "Config",
    "Frame",
    "Pipeline",
    "Result",
    "Rig",
    "RoadsceneError",
    "open_recording",
    "read_voxel_map",
    "read_voxels",
]

# Each name is imported on first use, so that `roadscene --help` does not wait for Numba.
_MODULES = {
    "config": ("Config",),
    "errors": ("BadFrameError", "RoadsceneError"),
    "frame": ("Frame",),
    "outputs.map_file": ("read_voxel_map",),
    "outputs.voxel_file": ("read_voxels",),
    "pipeline": ("Pipeline", "Result"),
    "recordings": ("open_recording",),
    "rig": ("Camera", "Rig"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"roadscene.{module}"), name)
    raise AttributeError(f"module 'roadscene' has no attribute {name!r}")
