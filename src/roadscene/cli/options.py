"""Options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from roadscene.config import Config

Input = Annotated[Path, Argument(metavar="INPUT", help="A bag, a dataset's folder, or a folder of images or scans.")]
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Bags, datasets, or folders of images or scans.")]
Scheduler = Annotated[str | None, Option(help="A Dask cluster for the recordings. Default: this machine's cores.")]
Out = Annotated[Path, Option(help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in --out.")]
Tasks = Annotated[str | None, Option(help="Any of stereo,segmentation,ssc. Default: all that the input allows.")]
Sensors = Annotated[str | None, Option(help="Any of stereo,lidar. Default: all that there are.")]
Preset = Annotated[str | None, Option(help="fast (the default) or accurate.")]
SegmentationModel = Annotated[
    str | None, Option(help="A model folder, a shipped model's name, or a Hugging Face name.")
]
SscModel = Annotated[str | None, Option(help="A model folder, or an LMSCNet checkpoint.")]
ConfigFile = Annotated[Path | None, Option("--config", help="A YAML file of settings.")]
RigFile = Annotated[Path | None, Option("--rig", help="A rig file, or a folder with left.yaml and right.yaml.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu, cuda, onnx-cuda or onnx-tensorrt.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Fog = Annotated[float | None, Option(metavar="METRES", help="Visibility in fog.")]
Rain = Annotated[float, Option(metavar="MM_PER_HOUR", help="Rate of rainfall.")]
LeftTopic = Annotated[str | None, Option(help="A bag's left or only camera.")]
RightTopic = Annotated[str | None, Option(help="A bag's right camera.")]
LidarTopic = Annotated[str | None, Option(help="A bag's lidar.")]
DepthTopic = Annotated[str | None, Option(help="A bag's depth image, to use in place of stereo.")]
Namespace = Annotated[str, Option(help="The ROS namespace of every topic.")]

_SETTINGS = {
    "preset": "preset",
    "device": "device",
    "rig": "rig",
    "segmentation_model": "segmentation.model",
    "ssc_model": "ssc.model",
    "left_topic": "topics.left_image",
    "right_topic": "topics.right_image",
    "lidar_topic": "topics.points",
    "depth_topic": "topics.depth_image",
}


def settings(arguments: Mapping[str, Any]) -> "Config":
    """Return the settings of a command's `--config`, changed by whichever of the other shared options it was given."""
    from roadscene.config import load_config

    given = {setting: str(arguments[name]) for name, setting in _SETTINGS.items() if arguments.get(name) is not None}
    return load_config(arguments.get("config")).updated(given, "the options")


def listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
