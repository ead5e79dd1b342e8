"""Where in a camera's images each class tends to be. A place is a band of rows and a distance from the middle."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.models.card import Card
from roadscene.training.segmentation import logits_of
from roadscene.training.segmentation_samples import Sample

_ROWS, _COLUMNS = 32, 8  # As many places as a byte can name
_SMOOTHED = 3, 3


def places(height: int, width: int) -> Array:
    """Return each pixel's place as `uint8`."""
    rows, columns = np.arange(height) * _ROWS // height, np.abs(2 * np.arange(width) + 1 - width) * _COLUMNS // width
    return np.asarray(rows[:, None] * _COLUMNS + columns, np.uint8)


def class_layout(networks: Sequence[nn.Module], card: Card, samples: Sequence[Sample]) -> Tensor:
    """Return [places, classes]: the mean probability that these networks give each class there."""
    views = (logits_of(network, card, sample.planes()).softmax(0) for network in networks for sample in samples)
    mean = torch.stack([nn.functional.adaptive_avg_pool2d(view, (_ROWS, 2 * _COLUMNS)) for view in views]).mean(0)
    folded = (mean + mean.flip(2))[..., _COLUMNS:] / 2
    return nn.functional.avg_pool2d(folded, _SMOOTHED, 1, 1, count_include_pad=False).flatten(1).T
