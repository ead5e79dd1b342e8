"""Reading back the depth, the labels and the voxels that other nodes published."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.config import Config
from roadscene.errors import BadFrameError
from roadscene.images import narrowed
from roadscene.mapping import Completion
from roadscene.maps import Depth, Segmentation
from roadscene.messages.cloud import cloud_field, decode_cloud
from roadscene.messages.frame_builder import FrameBuilder
from roadscene.messages.header import frame_of, stamp_of
from roadscene.messages.image import decode_depth, image_values
from roadscene.vehicle_mask import VehicleMask

_CONFIDENCE = 200  # What labels from other software are taken to be worth


class ResultMaps:
    def __init__(self, config: Config) -> None:
        self._most_columns, self._mask = config.inputs.max_width, VehicleMask(config.vehicle.camera_mask)

    def __call__(self, messages: Mapping[str, Any], notes: list[str]) -> tuple[Depth | None, Segmentation | None]:
        """Use `depth` with its `source` and `uncertainty`, and `labels` with their `confidence`, whichever exist."""

        def read(name: str, decode: Callable[[Any], Array]) -> Array:
            return narrowed(decode(messages[name]), self._most_columns)

        def beside(name: str, main: str) -> bool:
            found = messages.get(name)
            return bool(found and stamp_of(found) == stamp_of(messages[main]) and _aligned(found, messages[main]))

        depth = segmentation = None
        if "depth" in messages:
            metres = read("depth", decode_depth)
            if beside("source", "depth") and beside("uncertainty", "depth"):
                depth = Depth(metres, read("source", _bytes), read("uncertainty", decode_depth))
            else:
                depth = Depth.of_camera(self._mask(metres))
        if "labels" in messages:
            labels = read("labels", _bytes)
            sure = read("confidence", _bytes) if beside("confidence", "labels") else np.full_like(labels, _CONFIDENCE)
            segmentation = Segmentation(labels, sure)
            if depth and (
                labels.shape != depth.metres.shape or frame_of(messages["labels"]) != frame_of(messages["depth"])
            ):
                notes.append("The voxels leave out the labels: depth is not aligned with their image.")
                segmentation = None
        return depth, segmentation


def decode_completion(message: Any, stamp: int, builder: FrameBuilder) -> Completion | None:
    """Read a `voxels` cloud, placed on the vehicle as that stood at `stamp`. None if its place is unknown."""
    config, look_up = builder.config, builder.transforms.lookup
    odom_from_cloud = look_up(config.odom_frame, frame_of(message), stamp_of(message))
    base_from_odom = look_up(config.base_frame, config.odom_frame, stamp)
    labels, confidence = cloud_field(message, "label"), cloud_field(message, "confidence")
    if odom_from_cloud is None or base_from_odom is None or labels is None or confidence is None:
        return None
    labels, confidence = (field.astype(np.uint8).ravel() for field in (labels, confidence))
    return Completion(decode_cloud(message)[:, :3].copy(), labels, confidence, base_from_odom @ odom_from_cloud)


def _aligned(first: Any, second: Any) -> bool:
    return bool((first.width, first.height) == (second.width, second.height))


def _bytes(message: Any) -> Array:
    values = image_values(message)
    if values.dtype != np.uint8 or values.ndim != 2:
        raise BadFrameError(f"labels, their confidence and the source of depth must be mono8, not {message.encoding}")
    return values
