"""Segmentation models that run in PyTorch: the project's own from their weights, and other people's from the hub."""

from pathlib import Path

import torch
from torch import Tensor, nn

from roadscene.config import validated
from roadscene.errors import RoadsceneError
from roadscene.models.card import WEIGHTS, Card
from roadscene.models.layers import download_error, load_own_state
from roadscene.segmentation.inputs import channel_count
from roadscene.segmentation.mobilenet import MobileNetDeepLab


def build_network(card: Card, folder: Path | None = None) -> nn.Module:
    """Build the card's architecture, with the weights in `folder` if one is given."""
    network: nn.Module
    if card.architecture == "mobilenet":
        network = MobileNetDeepLab(channel_count(card), len(card.classes))
    elif card.architecture == "dinov2":
        from roadscene.segmentation.dinov2 import Dinov2Segmenter  # Importing transformers takes seconds

        network = Dinov2Segmenter(len(card.classes))
    else:
        raise RoadsceneError(f"{folder} holds only an ONNX file, which cannot be trained or used as a teacher")
    if folder:
        load_own_state(network, folder / WEIGHTS)
    return network


class _Logits(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.model(pixel_values=images).logits
        return logits


def hub_model(name: str) -> tuple[Card, nn.Module]:
    """Load a Hugging Face model by name or from a folder. Neither its code nor pickled weights are accepted."""
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForSemanticSegmentation.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
        preprocessing, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    except Exception as error:
        raise download_error(f"the segmentation model {name}", error) from error
    values = {"task": "segmentation", "classes": [label for _, label in sorted(model.config.id2label.items())]}
    if preprocessing.get("do_normalize", "image_mean" in preprocessing):
        scaling = {key: preprocessing[f"image_{key}"] for key in ("mean", "std") if f"image_{key}" in preprocessing}
    else:
        scaling = {"mean": (0, 0, 0), "std": (1, 1, 1)}
    network = _Logits(model)
    if preprocessing.get("do_flip_channel_order"):
        network.register_forward_pre_hook(lambda _, inputs: inputs[0].flip(1))
    return validated(Card, {**values, **scaling, "pixels": 500_000}, name), network
