"""Labelling unlabelled images with a model."""

import threading
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor

from roadscene.arrays import Array
from roadscene.classes import IGNORE, lookup_table
from roadscene.errors import RoadsceneError
from roadscene.images import resize
from roadscene.maps import Segmentation
from roadscene.models.card import read_card
from roadscene.models.layers import mixed_precision
from roadscene.segmentation import inputs
from roadscene.segmentation.class_names import label_ids
from roadscene.segmentation.segmenter import model_folder
from roadscene.segmentation.torch_models import build_network

THREE_SIZES = 0.7, 1.0, 1.4


class Teacher:
    def __init__(self, name: str, device: torch.device) -> None:
        folder = model_folder(name)
        self.card = read_card(folder, "segmentation")
        if self.card.inputs != ("rgb",):
            raise RoadsceneError(f"the teacher {name} takes depth; a teacher must work from images alone")
        self._networks, self._device = [build_network(self.card, folder).to(device).eval()], device
        ids, self.class_names = label_ids(self.card.classes)
        self._labels = lookup_table(dict(enumerate(ids)), IGNORE)
        self._scales: Sequence[float] = (
            THREE_SIZES if device.type == "cuda" or self.card.architecture != "dinov2" else (1.0,)
        )
        self._busy = threading.Lock()

    @torch.no_grad()
    def __call__(self, image: Array) -> Segmentation:
        """Label an RGB image together with its mirror image, at three sizes where that is cheap."""
        views = []
        with self._busy, mixed_precision(self._device):
            for network, scale in product(self._networks, self._scales):
                batch = self._batch(image, scale)
                logits = network(torch.cat([batch, batch.flip(3)])).float()
                plain, mirrored = torch.nn.functional.interpolate(logits, image.shape[:2], mode="bilinear").softmax(1)
                views.append((plain + mirrored.flip(2)) / 2)
            probability, winners = (part.cpu().numpy() for part in torch.stack(views).mean(0).max(0))
        return Segmentation(cv2.LUT(winners.astype(np.uint8), self._labels), (255 * probability).astype(np.uint8))

    @torch.no_grad()
    def acclimatise(self, images: Iterable[Array]) -> None:
        """Add a second opinion: the same network with these images' batch statistics. It errs elsewhere."""
        self._networks.append(deepcopy(self._networks[0]))
        torch.optim.swa_utils.update_bn((self._batch(image, 1.0) for image in images), self._networks[-1])

    def _batch(self, image: Array, scale: float) -> Tensor:
        resized = resize(image, inputs.working_size(self.card, image.shape[1], image.shape[0], scale))
        batch = torch.from_numpy(inputs.normalise(resized, *inputs.scaling(self.card)))
        return batch.to(self._device, memory_format=torch.channels_last)
