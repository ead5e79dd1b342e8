"""One picture of a frame's results."""

from pathlib import Path

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.colors import FAR_METRES, NEAR_METRES, color_depth, color_disparity, color_labels
from roadscene.formats import write_png
from roadscene.frame import Frame
from roadscene.grid import Grid
from roadscene.images import to_rgb
from roadscene.outputs.voxel_view import BACKGROUND, render_voxels
from roadscene.pipeline import Result

_WIDTH, _TALLEST, _VOXEL_WIDTH, _MAP_WIDTH = 720, 400, 880, 460


def titled(picture: Array, title: str) -> Array:
    framed = cv2.copyMakeBorder(picture, 26, 4, 4, 4, cv2.BORDER_CONSTANT, value=BACKGROUND)
    return cv2.putText(framed, title, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (230, 230, 230), 1, cv2.LINE_AA)


def fitted(picture: Array, width: int = _WIDTH, tallest: int = _TALLEST) -> Array:
    scale = min(width / picture.shape[1], tallest / picture.shape[0])
    size = max(round(scale * picture.shape[1]), 1), max(round(scale * picture.shape[0]), 1)
    resized = cv2.resize(to_rgb(picture), size, interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(resized, 0, 0, 0, width - size[0], cv2.BORDER_CONSTANT, value=BACKGROUND)


def write_overview(
    path: Path,
    image: Array | None,
    disparity: Array | None,
    depth: Array | None,
    labels: Array | None,
    voxels: tuple[Array, Grid] | None,
    map_picture: Array | None = None,
) -> None:
    """Show whichever of these there are: the images in a column, and the voxels and the map beside them."""
    panels = {} if image is None else {"Left image": image}
    if depth is not None:
        panels[f"Depth: red {NEAR_METRES:.0f} m, blue {FAR_METRES:.0f} m, black unknown"] = color_depth(depth)
    elif disparity is not None:
        panels["Disparity: red near, black unknown"] = color_disparity(disparity)
    if labels is not None:
        panels["Classes"] = color_labels(labels, image)
    columns = [np.vstack([titled(fitted(panel), title) for title, panel in panels.items()])] if panels else []
    if voxels:
        height = max(len(columns[0]) - 30 if columns else 0, 660)
        columns.append(titled(render_voxels(*voxels, _VOXEL_WIDTH, height), "Completed semantic voxels"))
    if map_picture is not None:
        columns.append(titled(fitted(np.rot90(map_picture).copy(), _MAP_WIDTH, len(columns[0]) - 30), "The map so far"))
    tallest = max(map(len, columns))
    padded = [
        cv2.copyMakeBorder(column, 0, tallest - len(column), 0, 0, cv2.BORDER_CONSTANT, value=BACKGROUND)
        for column in columns
    ]
    write_png(path, np.hstack(padded))


def write_result_overview(path: Path, frame: Frame, result: Result, map_picture: Array | None = None) -> None:
    voxels = (result.voxels.labels, result.voxels.grid) if result.voxels else None
    write_overview(path, frame.left, result.disparity, result.depth, result.labels, voxels, map_picture)
