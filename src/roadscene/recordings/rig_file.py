"""A whole rig in one YAML file."""

from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from pydantic import Field, PositiveFloat, PositiveInt

from roadscene.arrays import Array
from roadscene.config import Section, read_yaml, validated
from roadscene.errors import RoadsceneError
from roadscene.files import write_whole
from roadscene.geometry import BODY_FROM_OPTICAL, invert, pose
from roadscene.rig import Camera, Rig


class _Mount(Section):
    position: tuple[float, float, float]
    roll_pitch_yaw_degrees: tuple[float, float, float] = (0, 0, 0)

    def matrix(self) -> Array:
        return pose(self.position, np.radians(self.roll_pitch_yaw_degrees))


class _Camera(Section):
    width: PositiveInt
    height: PositiveInt
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float


class _RigFile(Section):
    format_version: Literal[1] = 1
    left: _Camera | None = None
    right: _Camera | None = None
    baseline: float | None = Field(default=None, gt=0, le=10)
    camera_mount: _Mount | None = None
    lidar_mount: _Mount | None = None


def read_rig(path: Path) -> Rig:
    content = validated(_RigFile, read_yaml(path), str(path))
    if not content.model_dump(exclude_defaults=True):
        raise RoadsceneError(f"the rig file {path} is empty; it must state a camera, a baseline or a mount")
    left = Camera(**content.left.model_dump()) if content.left else None
    right = Camera(**content.right.model_dump()) if content.right else left if content.baseline else None
    return Rig(
        left,
        right,
        content.baseline,
        content.camera_mount.matrix() @ BODY_FROM_OPTICAL if content.camera_mount else None,
        content.lidar_mount.matrix() if content.lidar_mount else None,
        on_road=bool(content.lidar_mount or content.camera_mount),
    )


def write_rig(path: Path, rig: Rig) -> None:
    content = _RigFile(
        left=_Camera(**vars(rig.left)) if rig.left else None,
        right=_Camera(**vars(rig.right)) if rig.right else None,
        baseline=rig.baseline,
        camera_mount=None if rig.base_from_left is None else _mount(rig.base_from_left @ invert(BODY_FROM_OPTICAL)),
        lidar_mount=None if rig.base_from_lidar is None else _mount(rig.base_from_lidar),
    )
    values = content.model_dump(mode="json", exclude_none=True)
    write_whole(path, yaml.safe_dump(values, sort_keys=False, default_flow_style=None))


def _mount(transform: Array) -> _Mount:
    from scipy.spatial.transform import Rotation

    angles = Rotation.from_matrix(transform[:3, :3]).as_euler("xyz", degrees=True)
    return _Mount(position=transform[:3, 3].round(9).tolist(), roll_pitch_yaw_degrees=angles.round(9).tolist())
