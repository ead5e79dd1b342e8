"""Maps of numbers as RGB pictures. Unknown is black."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IMAGE_COLORS
from roadscene.images import to_rgb

NEAR_METRES, FAR_METRES = 3.0, 80.0
_TURBO = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_TURBO)[:, 0, ::-1]


def _colored(shares: Array, known: Array) -> Array:
    colors: Array = _TURBO[(10 + 240 * shares.clip(0, 1)).astype(np.uint8)] * known[..., None]
    return colors


def color_depth(metres: Array) -> Array:
    """Red at NEAR_METRES to blue at FAR_METRES."""
    return _colored(np.log(FAR_METRES / np.maximum(metres, 1e-3)) / np.log(FAR_METRES / NEAR_METRES), metres > 0)


def color_disparity(pixels: Array) -> Array:
    """Blue at 0 to red at the largest."""
    return _colored(pixels / max(float(np.percentile(pixels, 99.5)), 1), pixels > 0)


def color_labels(labels: Array, image: Array | None = None) -> Array:
    colors = cv2.LUT(to_rgb(labels), IMAGE_COLORS[None])
    return colors if image is None else cv2.addWeighted(colors, 0.7, to_rgb(image), 0.3, 0)
