"""Reading back the depth and the labels that other nodes published."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.images import size_text
from roadscene.maps import Depth, Segmentation, Source
from roadscene.messages.header import stamp_of
from roadscene.messages.image import decode_depth, image_values

# What depth and labels from other software are taken to be worth.
_ERROR_PER_SQUARE_METRE = np.float32(0.005)
_CONFIDENCE = 200


def decode_result_maps(messages: Mapping[str, Any]) -> tuple[Depth | None, Segmentation | None]:
    """Use `depth` with its `source` and `uncertainty`, and `labels` with their `confidence`, whichever there are."""

    def beside(name: str, main: str) -> bool:
        return name in messages and stamp_of(messages[name]) == stamp_of(messages[main])

    depth = segmentation = None
    if "depth" in messages:
        metres = decode_depth(messages["depth"])
        source = _bytes(messages["source"]) if beside("source", "depth") else (metres > 0) * np.uint8(Source.STEREO)
        uncertainty = (
            decode_depth(messages["uncertainty"])
            if beside("uncertainty", "depth")
            else _ERROR_PER_SQUARE_METRE * metres**2
        )
        depth = Depth(metres, source, uncertainty)
    if "labels" in messages:
        labels = _bytes(messages["labels"])
        confidence = (
            _bytes(messages["confidence"]) if beside("confidence", "labels") else np.full_like(labels, _CONFIDENCE)
        )
        segmentation = Segmentation(labels, confidence)
    if len(sizes := {size_text(part) for maps in (depth, segmentation) if maps for part in vars(maps).values()}) > 1:
        raise BadFrameError(f"depth and labels must be of one size, and are {' and '.join(sorted(sizes))}")
    return depth, segmentation


def _bytes(message: Any) -> Array:
    values = image_values(message)
    if values.dtype != np.uint8 or values.ndim != 2:
        raise BadFrameError(f"labels, their confidence and the source of depth must be mono8, not {message.encoding}")
    return values
