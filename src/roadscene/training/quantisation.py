"""Eight-bit convolutions, which a CPU runs faster."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from onnxruntime.quantization import QuantType, quantize_static

from roadscene.arrays import Array


class _Reader:
    def __init__(self, name: str, examples: Sequence[Array]) -> None:
        self._inputs = iter({name: example[None]} for example in examples)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._inputs, None)


def quantised(model: onnx.ModelProto, examples: Sequence[Array]) -> bytes:
    """The first and the last product stay exact: their rounding would shift every logit."""
    logging.getLogger().setLevel(logging.ERROR)  # It warns on the root logger of preprocessing that is done already
    outputs = {output.name for output in model.graph.output}
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, source := Path(folder) / "source.onnx")
        quantize_static(
            source,
            target := Path(folder) / "target.onnx",
            _Reader(model.graph.input[0].name, examples),
            op_types_to_quantize=["Conv", "Add", "Resize", "Relu"],
            nodes_to_exclude=[node.name for node in model.graph.node if outputs & set(node.output)],
            per_channel=True,
            extra_options={"CalibMovingAverage": True},
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )
        return target.read_bytes()
