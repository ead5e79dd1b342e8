"""From an image, depth or both to labels."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IGNORE, lookup_table
from roadscene.config import Config
from roadscene.devices import uses_cuda
from roadscene.errors import BadFrameError, RoadsceneError, require_extra
from roadscene.images import resize, to_rgb
from roadscene.maps import Segmentation
from roadscene.models.card import CARD, ONNX, SHIPPED, WEIGHTS, Card, read_card, task_folder
from roadscene.models.runtime import Network, OnnxNetwork
from roadscene.segmentation import inputs
from roadscene.segmentation.class_names import label_ids
from roadscene.segmentation.decoding import decode
from roadscene.vehicle_mask import VehicleMask


def model_folder(name: str) -> Path:
    """Return the folder that a path or a shipped model's name stands for."""
    shipped = SHIPPED / f"segmentation-{name}"
    if name.isalpha() and shipped.is_dir() and not any(Path(name).glob(f"**/{CARD}")):
        return shipped
    return task_folder(Path(name), "segmentation")


class Segmenter:
    def __init__(self, config: Config) -> None:
        self._name = config.segmentation.model or str(SHIPPED / f"segmentation-{config.preset}")
        self.card, network = _load(self._name, config)
        ids, self.class_names = label_ids(self.card.classes)
        if len(self.class_names) > IGNORE:
            raise RoadsceneError(f"{self._name} has more classes than an 8-bit label can hold")
        self._labels = lookup_table(dict(enumerate(ids)), IGNORE)
        self._scaling, self._mask = inputs.scaling(self.card), VehicleMask(config.vehicle.camera_mask)
        self._fixed_shape = network.input_shape if isinstance(network, OnnxNetwork) else []
        self._label: Callable[[Array, int, int], Segmentation | None]
        if isinstance(network, Path):
            from roadscene.segmentation.labelling_cuda import CudaLabeller

            self._label = CudaLabeller(self.card, network, self._labels)
        else:
            self._label = partial(self._decoded, network)

    @property
    def needs_depth(self) -> bool:
        return "depth" in self.card.inputs

    def __call__(self, image: Array, depth: Array | None = None) -> Segmentation:
        """Label a `uint8` image, grey or RGB. Models that take depth also need it, in metres, 0 where unknown."""
        height, width = image.shape[:2]
        size = inputs.working_size(self.card, width, height)
        if len(shape := self._fixed_shape) == 4:
            size = shape[3] or size[0], shape[2] or size[1]
        planes = [to_rgb(resize(image, size))] if "rgb" in self.card.inputs else []
        if self.needs_depth:
            if depth is None:
                raise BadFrameError(f"the model {self._name} takes depth, and this frame gives none")
            planes.append(inputs.depth_image(cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST))[..., None])
        if not (found := self._label(planes[0] if len(planes) == 1 else np.dstack(planes), width, height)):
            raise RoadsceneError(f"{self._name} is damaged: it gives values that are not numbers")
        return Segmentation(self._mask(found.labels, IGNORE), self._mask(found.confidence))

    def _decoded(self, network: Network, planes: Array, width: int, height: int) -> Segmentation | None:
        logits = network(inputs.normalise(planes, *self._scaling))[0]
        if logits.ndim != 4 or logits.shape[:2] != (1, len(self.card.classes)) or not logits.size:
            raise RoadsceneError(
                f"{self._name} gives {list(logits.shape)}, where its card's classes call for "
                f"[1, {len(self.card.classes)}, height, width]"
            )
        if not np.isfinite(logits.sum(dtype=np.float32)):
            return None
        found = decode(np.ascontiguousarray(logits[0], np.float32), width, height)
        return Segmentation(cv2.LUT(found.labels, self._labels), found.confidence)


def _load(name: str, config: Config) -> tuple[Card, Network | Path]:
    """In place of a network that can stay on the GPU with its decoding, return its folder."""
    path = model_folder(name)
    is_hub_name = not path.exists() and not Path(path.parts[0]).exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)
    if is_hub_name or (path / "config.json").is_file():
        require_extra("torch", "transformers", f"The model {name}")
        from roadscene.models.layers import TorchNetwork
        from roadscene.segmentation import torch_models

        card, network = torch_models.hub_model(name)
        return card, TorchNetwork(network, config.threads, config.device)
    if not path.exists():
        raise RoadsceneError(f"the segmentation model {name} does not exist")
    folder, file = (path.parent, path) if path.is_file() else (path, path / ONNX)
    card = read_card(folder, "segmentation")
    if not inputs.channel_count(card):
        raise RoadsceneError(f"the card in {folder} must list rgb, depth or both as its inputs")
    if card.architecture == "mobilenet" and (path / WEIGHTS).is_file() and uses_cuda(config.device):
        return card, folder
    if card.architecture != "dinov2":
        return card, OnnxNetwork(file, config.threads, config.device)
    require_extra("torch", "transformers", "The accurate segmentation model")
    from roadscene.models.layers import TorchNetwork
    from roadscene.segmentation import torch_models

    return card, TorchNetwork(torch_models.build_network(card, folder), config.threads, config.device)
