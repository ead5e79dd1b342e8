"""Labelling unlabelled images with a model."""

import threading
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import product

import cv2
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
        with self._busy, mixed_precision(self._device):
            batches = [torch.cat([view := self._batch(image, scale), view.flip(3)]) for scale in self._scales]
            views = [network(batch).float().contiguous() for network, batch in product(self._networks, batches)]
        finest = views[-1].shape[2:]
        views = [nn.functional.interpolate(view, finest, mode="bilinear").softmax(1) for view in views]
        plain, mirrored = torch.stack(views).mean(0)
        found = decode((plain + mirrored.flip(2) + 1e-9).log().cpu().numpy(), *image.shape[1::-1])
        return Segmentation(cv2.LUT(found.labels, self._labels), found.confidence)

    @torch.no_grad()
    def acclimatise(self, images: Iterable[Array]) -> nn.Module:
        """Add and return a second opinion, which errs elsewhere: the network with these images' batch statistics."""
        self._networks.append(deepcopy(self._networks[0]))
        torch.optim.swa_utils.update_bn((self._batch(image, 1.0) for image in images), self._networks[-1])
        return self._networks[-1]

    def _batch(self, image: Array, scale: float) -> Tensor:
        resized = resize(image, inputs.working_size(self.card, image.shape[1], image.shape[0], scale))
        batch = torch.from_numpy(inputs.normalise(resized, *inputs.scaling(self.card)))
        return batch.to(self._device, memory_format=torch.channels_last)
