"""Everything needed to use a model's weights."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from roadscene.config import Section, read_yaml, validated
from roadscene.errors import RoadsceneError

SHIPPED = Path(__file__).parent / "shipped"
CARD, ONNX, WEIGHTS = "card.yaml", "model.onnx", "weights.safetensors"
QUANTISED, ADAPTATION = "model.int8.onnx", "adaptation.json"
ModelTask = Literal["segmentation", "ssc", "depth"]


class Card(Section):
    format_version: Literal[1] = 1
    task: ModelTask
    architecture: Literal["onnx", "mobilenet", "dinov2", "pillars", "lmscnet", "spaded"] = "onnx"
    inputs: tuple[Literal["rgb", "depth", "lidar", "stereo"], ...] = ("rgb",)
    classes: tuple[str, ...] = Field(default=(), max_length=254)
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)
    pixels: int = Field(default=290_000, ge=1024, le=4_200_000, description="Images are resized to about this area.")
    stride: int = Field(default=32, ge=1, le=256, description="Their sides are rounded to multiples of this.")
    training_data: tuple[str, ...] = ()
    command: str = ""
    licence: str = ""
    scores: dict[str, Any] = Field(default_factory=dict)


def task_folder(folder: Path, task: ModelTask) -> Path:
    """What `roadscene adapt` wrote holds a folder for each task that it adapted."""
    if not (folder / ADAPTATION).is_file():
        return folder
    if not (folder / task / CARD).is_file():
        raise RoadsceneError(f"{folder} holds no adapted model for {task}")
    return folder / task


def read_card(folder: Path, task: ModelTask) -> Card:
    if not (folder / CARD).is_file():
        raise RoadsceneError(f"{folder} is not a model folder: it has no {CARD}")
    card = validated(Card, read_yaml(folder / CARD), str(folder / CARD))
    if card.task != task:
        raise RoadsceneError(f"{folder} holds a model for {card.task}, not for {task}")
    return card
