"""What the 3D network makes of a scan, as evidence for the classes of pixels."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from roadscene.arrays import Array
from roadscene.classes import IMAGE_CLASSES, SHOWS_VOXEL_CLASS
from roadscene.segmentation.class_names import label_ids

_DOUBT, _WEIGHT = 0.03, 1.5
_REACH = 0.013  # Of the image's height: about the gap between two of 64 beams


def lidar_support(pixels: Array, logits: Tensor, classes: Sequence[str], size: Sequence[int]) -> Tensor:
    """Return what to add to [classes, rows, columns] logits of this (rows, columns). It is 0 far from any return.

    The returns come as [n, 2] places in the image, from -1 to 1, with their [n, 19] logits.
    """
    # The lidar says nothing against a class that only the user's model knows.
    shows = np.vstack([SHOWS_VOXEL_CLASS, np.ones_like(SHOWS_VOXEL_CLASS[:1])])[:, 1:]
    shows = shows[np.minimum(label_ids(classes)[0], len(IMAGE_CLASSES))]
    chances = logits.float().softmax(1).cpu() @ torch.from_numpy(shows.T).float()
    columns, rows = ((pixels + 1) / 2 * size[::-1]).astype(int).clip(0, np.array(size[::-1]) - 1).T
    returns = np.full(size, -1)
    returns[rows, columns] = np.arange(len(pixels))
    distances, nearest = cv2.distanceTransformWithLabels(
        (returns < 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    support = _WEIGHT * (chances + _DOUBT).log().T[:, returns[returns >= 0][nearest.astype(int) - 1]]
    return support * torch.from_numpy(distances <= _REACH * size[0])
