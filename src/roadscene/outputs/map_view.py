"""A map from above."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import UNCLASSIFIED, VOXEL_COLORS
from roadscene.outputs.voxel_view import BACKGROUND

_SIDE = 2000


def render_map(indices: Array, labels: Array, measured: Array) -> Array:
    """Colour each column by the class of its top, lit from the upper left. What was only inferred is dim."""
    if not len(indices):
        return np.full((1, 1, 3), BACKGROUND, np.uint8)
    order = np.lexsort((labels, indices[:, 2] - 2 * (labels == UNCLASSIFIED), measured))
    indices, labels, measured = indices[order], labels[order], measured[order]
    places = indices[:, :2] - indices[:, :2].min(axis=0)
    places //= places.max() // _SIDE + 1
    at, shape = (places[:, 1].max() - places[:, 1], places[:, 0]), places.max(axis=0)[::-1] + 1
    heights, colors = np.zeros(shape, np.float32), np.zeros((*shape, 3), np.float32)
    heights[at], colors[at] = indices[:, 2], (0.8 * VOXEL_COLORS[labels] + 40) * np.where(measured, 1, 0.45)[:, None]
    shown = colors.max(axis=2) > 0
    rise = np.where(np.roll(shown, (1, 1), (0, 1)), heights - np.roll(heights, (1, 1), (0, 1)), 0)
    lit = np.where(shown[..., None], colors * (0.85 + 0.3 * np.tanh(rise / 4))[..., None], BACKGROUND)
    scale = max(_SIDE // int(shape.max()), 1)
    return cv2.resize(lit.clip(0, 255).astype(np.uint8), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
