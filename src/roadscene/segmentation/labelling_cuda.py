"""The `fast` network and its decoding on an NVIDIA GPU."""

from pathlib import Path

import torch
from torch import Tensor, nn

from roadscene import gpu
from roadscene.arrays import Array
from roadscene.maps import Segmentation
from roadscene.models.card import Card
from roadscene.segmentation import inputs
from roadscene.segmentation.torch_models import build_network


class CudaLabeller:
    def __init__(self, card: Card, folder: Path, ids: Array) -> None:
        self._network, self._stage = gpu.in_half_precision(build_network(card, folder)), gpu.Stage(self._label)
        self._factors, self._offsets, self._ids = map(gpu.constant, (*inputs.scaling(card), ids))

    def __call__(self, planes: Array, width: int, height: int) -> Segmentation | None:
        labels, confidence, finite = self._stage(planes, width, height)
        return Segmentation(labels, confidence) if finite else None

    def _label(self, planes: Tensor, width: int, height: int) -> list[Tensor]:
        logits = self._network((planes[None] * self._factors + self._offsets).permute(0, 3, 1, 2)).float()
        sureness = (255.4 * logits.softmax(1).amax(1, keepdim=True)).floor()
        scores, confidence = (
            nn.functional.interpolate(part.contiguous(), (height, width), mode="bilinear")[0]
            for part in (logits, sureness)
        )
        return [self._ids[scores.argmax(0)], confidence[0].round().byte(), torch.isfinite(logits).all()]
