"""Every setting, written once. YAML files, ROS parameters, options and the reference page all come from here."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from roadscene.errors import RoadsceneError

Task = Literal["stereo", "segmentation", "ssc"]
Sensor = Literal["stereo", "lidar"]
TASKS: tuple[Task, ...] = get_args(Task)
SENSORS: tuple[Sensor, ...] = get_args(Sensor)
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class StereoConfig(Section):
    matcher: Literal["fast", "opencv", "thesis"] = Field(
        default="fast", description="The census matcher; OpenCV's SGBM, tuned; or SGBM as Righetto ran it."
    )
    disparities: int = Field(
        default=128, ge=4, le=512, description="Search range in pixels. Nearer things than it allows are not seen."
    )
    speckle_size: int = Field(default=100, ge=0, le=10_000, description="Islands up to this many pixels are removed.")
    column_penalty: int = Field(default=20, ge=0, le=100, description="`fast`: cost of one pixel's change along a row.")
    row_penalty: int = Field(default=8, ge=0, le=100, description="`fast`: cost of one pixel's change between rows.")
    jump_penalty: int = Field(
        default=110, ge=0, le=200, description="`fast`: cost of a larger change, away from edges."
    )
    min_margin: int = Field(
        default=4, ge=0, le=40, description="`fast`: how distinct a match must be. Higher leaves more unknown."
    )
    block_size: int = Field(
        default=7, ge=1, le=15, description="`opencv`, `thesis`: side of the matching window in pixels."
    )


class DepthConfig(Section):
    fuse_lidar: bool = Field(default=True, description="Combine the lidar with stereo, or with a single camera.")
    model: str = Field(default="", description="A model folder that refines depth. Empty means the preset's, if any.")


class SegmentationConfig(Section):
    model: str = Field(default="", description="A model folder. Empty means the preset's model.")


class SscConfig(Section):
    model: str = Field(default="", description="A model folder. Empty means the shipped model.")
    ahead: float = Field(default=51.2, ge=3.2, le=102.4, description="Metres of grid in front of the sensor.")
    behind: float = Field(default=0.0, ge=0.0, le=102.4, description="Metres of grid behind the sensor.")
    beside: float = Field(default=25.6, ge=3.2, le=102.4, description="Metres of grid to each side.")


class VehicleConfig(Section):
    height: float = Field(default=2.0, ge=0.4, le=5.0, description="Metres. What is higher overhead is no obstacle.")
    front: float = Field(default=0.0, ge=0.0, le=30.0, description="Metres from `base_frame` to the body's front.")
    rear: float = Field(default=0.0, ge=0.0, le=30.0, description="Metres from `base_frame` to the body's rear.")
    width: float = Field(default=0.0, ge=0.0, le=10.0, description="Metres. Lidar returns inside the body are dropped.")
    min_range: float = Field(default=1.0, ge=0.05, le=10.0, description="Metres. Nearer lidar returns are dropped.")
    camera_mask: str = Field(default="", description="An image, black where the left camera sees the vehicle itself.")


class SyncConfig(Section):
    patience: float = Field(default=0.5, ge=0.0, le=30.0, description="Seconds that a frame waits for a late sensor.")


class InputConfig(Section):
    max_rate: float = Field(default=0.0, ge=0.0, le=1000.0, description="Frames a second that a node takes. 0: all.")
    max_width: int = Field(
        default=0, ge=0, le=16384, description="Wider images from topics and bags are shrunk to this. 0: never."
    )


class MapConfig(Section):
    voxel_size: float = Field(default=0.2, ge=0.05, le=1.0, description="Side of the map's voxels in metres.")
    range: float = Field(default=50.0, ge=2.0, le=100.0, description="Metres. The window reaches this far all round.")
    hit: float = Field(default=0.7, ge=0.51, le=0.99, description="Probability that a voxel with returns is occupied.")
    miss: float = Field(default=0.4, ge=0.01, le=0.49, description="The same for a voxel that rays pass through.")
    rate: float = Field(default=1.0, ge=0.01, le=100.0, description="How often a second `map_node` publishes.")
    folder: str = Field(default="out", description="Where `map/save` writes `map`, then `map-2`, and so on.")


class Topics(Section):
    left_image: str = Field(
        default="left/image_rect", description="Left image. Unless its name has `rect`, it is rectified."
    )
    left_color_image: str = Field(default="left/image_rect_color", description="Preferred for segmentation.")
    right_image: str = Field(default="right/image_rect", description="Right image.")
    left_info: str = Field(default="left/camera_info", description="Calibration of the left camera.")
    right_info: str = Field(default="right/camera_info", description="Calibration of the right camera.")
    points: str = Field(default="points", description="Lidar scans.")
    odometry: str = Field(default="odom", description="The vehicle's motion, where TF does not have it.")
    depth_image: str = Field(
        default="depth/image", description="The depth that the other nodes read. A camera's own replaces stereo."
    )
    depth_info: str = Field(default="depth/camera_info", description="Calibration of that depth image.")

    @property
    def has_own_depth(self) -> bool:
        return self.depth_image != Topics().depth_image


class Config(Section):
    format_version: Literal[1] = Field(default=1, description="Version of the configuration format.")
    preset: Literal["fast", "accurate"] = Field(default="fast", description="Speed or accuracy first.")
    threads: int = Field(default=0, ge=0, le=256, description="Threads per task. 0 means one per core.")
    device: Literal["auto", "cpu", "cuda", "onnx-cuda", "onnx-tensorrt"] = Field(
        default="auto", description="What runs on the GPU. `auto`: PyTorch models. `cuda`: all. `onnx-`: the networks."
    )
    rig: str = Field(default="", description="A rig file. It takes precedence over the input's own calibration.")
    base_frame: str = Field(default="base_link", description="The vehicle's frame: on the road, x forward, z up.")
    odom_frame: str = Field(default="odom", description="The fixed frame in which the vehicle moves without jumps.")
    carla_tags: Literal["0.9.14", "0.9.13"] = Field(
        default="0.9.14", description="The class ids of a bag's CARLA semantic camera: from 0.9.14, or up to 0.9.13."
    )
    stereo: StereoConfig = StereoConfig()
    depth: DepthConfig = DepthConfig()
    segmentation: SegmentationConfig = SegmentationConfig()
    ssc: SscConfig = SscConfig()
    map: MapConfig = MapConfig()
    vehicle: VehicleConfig = VehicleConfig()
    inputs: InputConfig = InputConfig()
    sync: SyncConfig = SyncConfig()
    topics: Topics = Topics()

    def updated(self, values: Mapping[str, Any], source: str = "the settings") -> "Config":
        """Return a validated copy with other values, given by dotted name. None keeps a value."""
        changes = {name: value for name, value in _flatten(values) if value is not None}
        nested: dict[str, Any] = {}
        for name, value in (self.flat() | changes).items():
            section, _, key = name.rpartition(".")
            if section and not isinstance(nested.get(section), dict):
                nested[section] = {}
            (nested[section] if section else nested)[key] = value
        return validated(Config, nested, source)

    def for_replay(self) -> "Config":
        """A replayed recording comes on the default topics, with its rig applied already."""
        return self.model_copy(update={"topics": Topics(), "rig": ""})

    def flat(self) -> dict[str, Any]:
        """Return every value by its dotted name, which is also its name as a ROS parameter."""
        return dict(_flatten(self.model_dump()))


def chosen(names: Collection[str] | None, known: tuple[str, ...], kind: str) -> tuple[str, ...]:
    """Check a list of tasks or sensors, which may also be one string with commas. None means all."""
    if names is None:
        return known
    given = {name.strip() for name in (names.split(",") if isinstance(names, str) else names)} - {""}
    if not given or given - set(known):
        problem = f"there is no {kind} {', '.join(sorted(given - set(known)))}" if given else f"no {kind} is named"
        raise RoadsceneError(f"{problem}; choose among {', '.join(known)}")
    return tuple(name for name in known if name in given)


def fields(model: type[BaseModel] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted name and the definition of every setting."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def limits(field: FieldInfo) -> tuple[float, float] | None:
    """Return the smallest and largest value of a numeric setting."""
    bounds = {name: getattr(rule, name) for rule in field.metadata for name in ("ge", "le") if hasattr(rule, name)}
    return (bounds["ge"], bounds["le"]) if bounds else None


def load_config(path: str | Path | None) -> Config:
    """Read settings from plain YAML, or from a ROS parameter file. Paths in it are relative to the file."""
    if not path:
        return Config()
    values = read_yaml(Path(path))
    if isinstance(values.get("/**"), dict) and len(values) == 1:
        values = values["/**"].get("ros__parameters") or {}
    if empty := [
        name for name, value in _flatten(values) if value is None and Config().flat().get(name) not in ("", None)
    ]:
        raise RoadsceneError(f"in {path}, {', '.join(empty)} has no value")
    config = Config().updated(values, str(path))
    given, folder = config.flat(), Path(path).resolve().parent
    paths = {name: folder / Path(given[name]).expanduser() for name in PATH_SETTINGS if given[name]}
    # A segmentation model may also be a name, of a shipped model or one on the hub.
    return config.updated(
        {name: str(path) for name, path in paths.items() if path.exists() or name != "segmentation.model"}
    )


PATH_SETTINGS = ("rig", "depth.model", "segmentation.model", "ssc.model", "vehicle.camera_mask")


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = yaml.SafeLoader, text: bytes | None = None) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes() if text is None else text, loader)
    except OSError as error:
        raise RoadsceneError(f"cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise RoadsceneError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise RoadsceneError(f"{path} must hold lines of the form `name: value`")
    return content or {}


def validated(model: type[Model], values: Mapping[str, Any], source: str) -> Model:
    """Build a pydantic model, or name each value that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].lower())
            for problem in error.errors()
        ]
        raise RoadsceneError(f"in {source}, {'; '.join(problems)}") from error


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
