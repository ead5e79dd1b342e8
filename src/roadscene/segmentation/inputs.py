"""Turning an image and depth into what a segmentation network takes. Training uses the same functions."""

import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import kernel
from roadscene.models.card import Card

_NEAREST_METRES = 1.5
_LONGEST_SIDE = 4096
DEPTH_OF_LEVEL = (_NEAREST_METRES * (255 / (np.arange(256) + 0.5)) ** 2).astype(np.float32)
"""The inverse of `depth_image`, in which the unknown is very far."""


def channel_count(card: Card) -> int:
    return 3 * ("rgb" in card.inputs) + ("depth" in card.inputs)


def working_size(card: Card, width: int, height: int, scale: float = 1.0) -> tuple[int, int]:
    """Return the (width, height) at which the network sees an image. Its cost does not depend on the image's size."""
    factor = scale * np.sqrt(card.pixels / (width * height))
    columns, rows = (max(round(min(side * factor, _LONGEST_SIDE) / card.stride), 1) for side in (width, height))
    return columns * card.stride, rows * card.stride


def depth_image(metres: Array) -> Array:
    """Encode depth as `uint8`: bright where near, 0 where unknown."""
    nearness = np.sqrt(_NEAREST_METRES / np.maximum(metres, _NEAREST_METRES))
    return np.where(metres > 0, 255 * nearness, 0).astype(np.uint8)


def scaling(card: Card) -> tuple[Array, Array]:
    """Return the factor and the offset that normalise each `uint8` channel: RGB, then depth."""
    used = [0, 1, 2] * ("rgb" in card.inputs) + [3] * ("depth" in card.inputs)
    mean, std = np.array([(*card.mean, 0.3), (*card.std, 0.2)], np.float32)[:, used]
    return 1 / (255 * std), -mean / std


@kernel
def normalise(image: Array, factors: Array, offsets: Array) -> Array:
    """Return [1, channels, height, width] `float32` for a [height, width, channels] image."""
    height, width, channels = image.shape
    batch = np.empty((1, channels, height, width), np.float32)
    for y in range(height):
        for channel in range(channels):
            for x in range(width):
                batch[0, channel, y, x] = image[y, x, channel] * factors[channel] + offsets[channel]
    return batch
