"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Input = Annotated[Path, Argument(metavar="INPUT", help="A bag, a dataset's folder, or a folder of images or scans.")]
Out = Annotated[Path, Option(help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in --out.")]
Tasks = Annotated[str | None, Option(help="Any of stereo,segmentation,ssc. Default: all that the input allows.")]
Sensors = Annotated[str | None, Option(help="Any of stereo,lidar. Default: all that there are.")]
Preset = Annotated[str | None, Option(help="fast (the default) or accurate.")]
SegmentationModel = Annotated[str | None, Option(help="A model folder, a shipped model's name, or a Hugging Face name.")]
SscModel = Annotated[str | None, Option(help="A model folder, or an LMSCNet checkpoint.")]
ConfigFile = Annotated[Path | None, Option("--config", help="A YAML file of settings.")]
RigFile = Annotated[Path | None, Option("--rig", help="A rig file, or a folder with left.yaml and right.yaml.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Fog = Annotated[float | None, Option(metavar="METRES", help="Visibility in fog.")]
Rain = Annotated[float, Option(metavar="MM_PER_HOUR", help="Rate of rainfall.")]
