"""A voxel grid in perspective, from above and behind the vehicle."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.classes import UNCLASSIFIED, VOXEL_COLORS
from roadscene.geometry import BODY_FROM_OPTICAL, pose
from roadscene.grid import Grid
from roadscene.kernels import kernel
from roadscene.rig import Camera

BACKGROUND = 24, 26, 32
_VIEWPOINT = pose((-9, 0, 11), np.radians([0, 27, 0])) @ BODY_FROM_OPTICAL
_FACE_SHADES = np.array([0.62, 0.78, 1.0])
_OVERSAMPLING = 2


def render_voxels(labels: Array, grid: Grid, width: int, height: int) -> Array:
    """Return an RGB picture of [x, y, z] labels. IGNORE is left out, as free space is."""
    columns, rows = width * _OVERSAMPLING, height * _OVERSAMPLING
    rays = cv2.transform(
        Camera(1.3 * rows, 1.3 * rows, columns / 2, rows / 2, columns, rows).rays(), _VIEWPOINT[:3, :3]
    )
    picture = _march(labels, (_VIEWPOINT[:3, 3] - grid.origin) / grid.voxel_size, rays + np.float32(1e-7), VOXEL_COLORS)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


@kernel
def _march(labels: Array, eye: Array, rays: Array, colors: Array) -> Array:
    picture = np.empty(rays.shape, np.uint8)
    cell, crossings = np.empty(3, np.intp), np.empty(3)
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            ray, entry, face = rays[row, column], 0.0, 2
            for axis in range(3):
                picture[row, column, axis] = BACKGROUND[axis]
                near = ((0 if ray[axis] > 0 else labels.shape[axis]) - eye[axis]) / ray[axis]
                if near > entry:
                    entry, face = near, axis
            for axis in range(3):
                cell[axis] = np.floor(eye[axis] + (entry + 1e-4) * ray[axis])
                crossings[axis] = (cell[axis] + (ray[axis] > 0) - eye[axis]) / ray[axis]
            while 0 <= cell[0] < labels.shape[0] and 0 <= cell[1] < labels.shape[1] and 0 <= cell[2] < labels.shape[2]:
                label = labels[cell[0], cell[1], cell[2]]
                if 0 < label <= UNCLASSIFIED:
                    shade = _FACE_SHADES[face] * min(0.8 + 0.02 * cell[2], 1)
                    for channel in range(3):
                        picture[row, column, channel] = (0.8 * colors[label, channel] + 40) * shade
                    break
                face = (
                    0 if crossings[0] <= min(crossings[1], crossings[2]) else 1 if crossings[1] <= crossings[2] else 2
                )
                cell[face] += 1 if ray[face] > 0 else -1
                crossings[face] += abs(1 / ray[face])
    return picture
