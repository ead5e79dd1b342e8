"""Labelling unlabelled images with a model."""

import threading
from collections.abc import Iterable
from copy import deepcopy
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.classes import IGNORE, lookup_table
from roadscene.errors import RoadsceneError
from roadscene.images import resize
from roadscene.maps import Segmentation
from roadscene.models.card import read_card
from roadscene.models.layers import mixed_precision
from roadscene.segmentation import inputs
from roadscene.segmentation.class_names import label_ids
from roadscene.segmentation.decoding import decode
from roadscene.segmentation.segmenter import model_folder
from roadscene.segmentation.torch_models import build_network

_BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.55).astype(np.uint8)


class _View(NamedTuple):
    network: nn.Module
    scale: float
    mirrored: bool
    brightened: bool = False


class Teacher:
    """Its answer is the mean over an image and its mirror image, at three sizes where that is cheap."""

    def __init__(self, name: str, device: torch.device) -> None:
        folder = model_folder(name)
        self.card = read_card(folder, "segmentation")
        if self.card.inputs != ("rgb",):
            raise RoadsceneError(f"the teacher {name} takes depth; a teacher must work from images alone")
        self._network, self._device = build_network(self.card, folder).to(device).eval(), device
        ids, self.class_names = label_ids(self.card.classes)
        self._labels = lookup_table(dict(enumerate(ids)), IGNORE)
        scales = (0.7, 1.0, 1.4) if device.type == "cuda" or self.card.architecture != "dinov2" else (1.0,)
        self._views = [_View(self._network, scale, mirrored) for scale, mirrored in product(scales, (False, True))]
        self._busy = threading.Lock()

    def __call__(self, image: Array) -> Segmentation:
        return self.decoded(self.logits(image), image)

    @torch.no_grad()
    def logits(self, image: Array) -> Tensor:
        """Return [its own classes, rows, columns] log probabilities for an RGB image."""
        with self._busy, mixed_precision(self._device):
            answers = [view.network(self._batch(image, view)).float() for view in self._views]
        finest = max(answer.shape[2:] for answer in answers)
        chances = [
            nn.functional.interpolate(answer.flip(3) if view.mirrored else answer, finest, mode="bilinear").softmax(1)
            for view, answer in zip(self._views, answers, strict=True)
        ]
        return (torch.cat(chances).mean(0) + 1e-6).log().cpu()

    def decoded(self, logits: Tensor, image: Array) -> Segmentation:
        found = decode(logits.contiguous().numpy(), *image.shape[1::-1])
        return Segmentation(cv2.LUT(found.labels, self._labels), found.confidence)

    @torch.no_grad()
    def acclimatise(self, images: Iterable[Array]) -> None:
        """Turn to views that err in different places: with shadows lifted, and with these images' batch statistics."""
        local = _View(deepcopy(self._network), 0.85, True)
        with mixed_precision(self._device):
            torch.optim.swa_utils.update_bn((self._batch(image, local) for image in images), local.network)
        own = (1.0, False, False), (0.7, False, True), (1.2, True, True)
        self._views = [local, *(_View(self._network, *view) for view in own)]

    def _batch(self, image: Array, view: _View) -> Tensor:
        seen = resize(image, inputs.working_size(self.card, image.shape[1], image.shape[0], view.scale))
        seen = cv2.LUT(seen, _BRIGHTER) if view.brightened else seen
        seen = cv2.flip(seen, 1) if view.mirrored else seen
        batch = torch.from_numpy(inputs.normalise(seen, *inputs.scaling(self.card)))
        return batch.to(self._device, memory_format=torch.channels_last)
