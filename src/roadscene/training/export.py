"""Writing a trained network as a model folder."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import yaml
from safetensors.torch import save
from torch import nn

from roadscene.arrays import Array
from roadscene.depth.refinement import CHANNELS
from roadscene.files import write_whole
from roadscene.grid import LAYERS
from roadscene.models.card import CARD, ONNX, QUANTISED, WEIGHTS, Card
from roadscene.models.layers import own_state
from roadscene.segmentation.inputs import channel_count
from roadscene.ssc.evidence import PLANES
from roadscene.training.quantisation import quantised

_HALVED_FROM = 1024  # Smaller tensors keep their precision: they cost little, and batch statistics need it


def write_model(network: nn.Module, card: Card, folder: Path, examples: Sequence[Array] = ()) -> None:
    """Write the ONNX file to run, its 8-bit form if there are `examples` of its input, the weights and the card."""
    (folder / QUANTISED).unlink(missing_ok=True)
    if card.architecture != "dinov2":
        model = to_onnx(network.cpu().eval(), card)
        if examples:
            write_whole(folder / QUANTISED, quantised(model, examples))
        write_whole(folder / ONNX, _halved(model).SerializeToString())
    write_weights(network, card, folder)


def write_weights(network: nn.Module, card: Card, folder: Path) -> None:
    """Write what further training needs, and last the card."""
    network = network.cpu()
    state = {
        name: value.half() if value.numel() >= _HALVED_FROM else value for name, value in own_state(network).items()
    }
    write_whole(folder / WEIGHTS, save({name: value.contiguous() for name, value in state.items()}))
    write_card(card, folder)


def write_card(card: Card, folder: Path) -> None:
    unused = {"mean", "std", "pixels", "stride"} if card.task != "segmentation" else set()
    values = card.model_dump(mode="json", exclude=unused)
    write_whole(folder / CARD, yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=110))


def to_onnx(network: nn.Module, card: Card) -> onnx.ModelProto:
    if card.architecture == "lmscnet":
        example, axes = torch.zeros(1, LAYERS, 32, 48), (2, 3)
    elif card.task == "ssc":
        example, axes = torch.zeros(1, 32, 48, PLANES * LAYERS, dtype=torch.uint8), (1, 2)
    else:
        example, axes = torch.zeros(1, CHANNELS if card.task == "depth" else channel_count(card), 128, 192), (2, 3)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        shapes = (dict.fromkeys(axes, torch.export.Dim.DYNAMIC),)
        program = torch.onnx.export(
            network, (example,), dynamic_shapes=shapes, dynamo=True, opset_version=18, verbose=False
        )
    assert program
    return _plain(program.model_proto)


def _halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store weights in half precision, which ONNX Runtime widens when it loads them."""
    graph = model.graph
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _HALVED_FROM:
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model


def _plain(model: onnx.ModelProto) -> onnx.ModelProto:
    """Drop the source's paths."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    model.ir_version = 8  # The oldest that has this opset, for older releases of ONNX Runtime
    return model
