"""What `--rig` names: a rig file, or the YAML files of ROS's `camera_calibration`."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from roadscene.calibration import Calibration
from roadscene.config import read_yaml
from roadscene.errors import RoadsceneError
from roadscene.messages.frame_builder import GivenRig
from roadscene.recordings.rig_file import read_rig
from roadscene.rig import Rig


def read_given_rig(path: Path) -> GivenRig:
    """Take a rig file, one camera's file, or a folder of `left.yaml`, `right.yaml` and maybe `rig.yaml`."""
    if not path.exists():
        raise RoadsceneError(f"the rig {path} does not exist")
    if path.is_file() and b"camera_matrix" not in path.read_bytes():
        return GivenRig(read_rig(path))
    folder = path if path.is_dir() else path.parent
    sides = [folder / "left.yaml", folder / "right.yaml"] if path.is_dir() or path.name == "left.yaml" else [path]
    if not sides[0].is_file():
        raise RoadsceneError(f"{path} has no left.yaml, which camera_calibration writes")
    mounts = read_rig(folder / "rig.yaml") if (folder / "rig.yaml").is_file() else Rig()
    return GivenRig(mounts, tuple(read_calibration(side) for side in sides if side.is_file()))


class _OpenCvLoader(yaml.SafeLoader):
    """OpenCV tags its matrices."""


def _untagged(loader: yaml.SafeLoader, node: Any) -> Any:
    return loader.construct_mapping(node, deep=True)


_OpenCvLoader.add_constructor("tag:yaml.org,2002:opencv-matrix", _untagged)


def read_calibration(path: Path) -> Calibration:
    # OpenCV's first line is not YAML.
    content = read_yaml(path, _OpenCvLoader, path.read_bytes().replace(b"%YAML:", b"#"))

    def numbers(name: str, count: int | None, default: Any = None) -> tuple[float, ...]:
        try:
            values = np.array(content[name]["data"] if name in content or default is None else default, float).ravel()
        except (KeyError, TypeError, ValueError) as error:
            raise RoadsceneError(f"{path} must have `{name}`, with its numbers under `data`") from error
        if len(values) != (count or len(values)) or not np.isfinite(values).all():
            raise RoadsceneError(f"`{name}` in {path} must hold {count or 'only'} finite numbers")
        return tuple(values.tolist())

    width, height = (str(content.get(name)) for name in ("image_width", "image_height"))
    if not (width.isdecimal() and height.isdecimal() and int(width) and int(height)):
        raise RoadsceneError(f"{path} must have `image_width` and `image_height`, in whole pixels")
    k, d = numbers("camera_matrix", 9), numbers("distortion_coefficients", None)
    r, p = numbers("rectification_matrix", 9, np.eye(3)), numbers("projection_matrix", 12, np.zeros(12))
    return Calibration(int(width), int(height), k, d, r, p, str(content.get("distortion_model", "plumb_bob")))
