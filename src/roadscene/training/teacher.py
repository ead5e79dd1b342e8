"""Labelling unlabelled images with a larger model."""

import threading

import cv2
import numpy as np
import torch

from roadscene.arrays import Array
from roadscene.classes import IGNORE, lookup_table
from roadscene.errors import RoadsceneError
from roadscene.images import resize
from roadscene.models.card import read_card
from roadscene.models.layers import mixed_precision
from roadscene.segmentation import inputs
from roadscene.segmentation.class_names import label_ids
from roadscene.segmentation.segmenter import model_folder
from roadscene.segmentation.torch_models import build_network

_LEAST_PROBABILITY = 0.5


class Teacher:
    def __init__(self, name: str, device: torch.device) -> None:
        folder = model_folder(name)
        self._card = read_card(folder, "segmentation")
        if self._card.inputs != ("rgb",):
            raise RoadsceneError(f"the teacher {name} takes depth; a teacher must work from images alone")
        self._network, self._device = build_network(self._card, folder).to(device).eval(), device
        ids, self.class_names = label_ids(self._card.classes)
        self._labels = lookup_table(dict(enumerate(ids)), IGNORE)
        self._scales = (0.7, 1.0, 1.4) if device.type == "cuda" else (1.0,)
        self._busy = threading.Lock()

    @torch.no_grad()
    def __call__(self, image: Array) -> Array:
        """Label an RGB image, with its mirror image and, on a GPU, at three sizes. Doubtful pixels are IGNORE."""
        height, width = image.shape[:2]
        views = []
        with self._busy, mixed_precision(self._device):
            for scale in self._scales:
                resized = resize(image, inputs.working_size(self._card, width, height, scale))
                batch = torch.from_numpy(inputs.normalise(resized, *inputs.scaling(self._card))).to(self._device)
                logits = self._network(torch.cat([batch, batch.flip(3)])).float()
                plain, mirrored = torch.nn.functional.interpolate(logits, (height, width), mode="bilinear").softmax(1)
                views.append((plain + mirrored.flip(2)) / 2)
            probability, winners = torch.stack(views).mean(0).max(0)
            winners[probability < _LEAST_PROBABILITY] = IGNORE
            return cv2.LUT(winners.cpu().numpy().astype(np.uint8), self._labels)
