"""Pictures of where a result is wrong."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.colors import color_depth, color_disparity, color_labels
from roadscene.evaluation.metrics import is_outlier
from roadscene.grid import Grid
from roadscene.images import to_grey, to_rgb
from roadscene.outputs.overview import fitted, titled
from roadscene.outputs.voxel_view import render_voxels
from roadscene.stereo.holes import extend_background

_WIDTH, _HEIGHT = 600, 380


def _beside_errors(image: Array | None, result: Array, wrong: Array, title: str) -> Array:
    marked = to_rgb(to_grey(result if image is None else image)) // 2 + 40
    marked[cv2.dilate(wrong.astype(np.uint8), np.ones((2, 2), np.uint8)) > 0] = 255, 40, 40
    return np.hstack(
        [titled(fitted(picture, _WIDTH, _HEIGHT), text) for picture, text in ((result, "Result"), (marked, title))]
    )


def disparity_errors(image: Array | None, disparity: Array, truth: Array) -> Array:
    wrong = (truth > 0) & is_outlier(np.abs(extend_background(disparity) - truth), truth)
    return _beside_errors(image, color_disparity(disparity), wrong, "Red: off by over 3 px and 5 %")


def depth_errors(image: Array | None, depth: Array, truth: Array) -> Array:
    return _beside_errors(
        image, color_depth(depth), (truth > 0) & (np.abs(depth - truth) > 0.1 * truth), "Red: off by over 10 %"
    )


def label_errors(image: Array | None, labels: Array, wrong: Array) -> Array:
    return _beside_errors(image, color_labels(labels, image), wrong, "Red: wrong class")


def voxels_beside_truth(labels: Array, truth: Array) -> Array:
    views = (labels, "Result"), (truth, "Truth; grey has no class")
    return np.hstack(
        [titled(render_voxels(np.ascontiguousarray(grid), Grid(), _WIDTH, _HEIGHT), text) for grid, text in views]
    )
