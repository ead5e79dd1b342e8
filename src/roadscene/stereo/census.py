"""What the matcher compares: a census of 24 neighbours and the horizontal gradient, four bytes a pixel."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import inline
from roadscene.stereo import lanes
from roadscene.stereo.lanes import BLOCK, Shape, Vector

RADIUS = 4
WINDOW = np.array([(y, x) for y in range(-RADIUS, RADIUS + 1, 2) for x in range(-RADIUS, RADIUS + 1, 2) if y or x])
PLANES = 4
GRADIENT_CLIP = 31
GRADIENT_COST_LIMIT = 16
_ONE_BLOCK = lanes.shape(BLOCK)


def smooth(grey: Array) -> Array:
    return cv2.GaussianBlur(grey, (3, 3), 0)


def prepare(grey: Array) -> Array:
    """Smooth an image, and repeat its edges far enough for `describe_row` to read whole vectors."""
    return cv2.copyMakeBorder(smooth(grey), RADIUS, RADIUS, RADIUS, RADIUS + BLOCK, cv2.BORDER_REPLICATE)


@inline
def describe_row(prepared: Array, y: int, direction: int, planes: Array) -> None:
    """Fill `planes` [PLANES, width + BLOCK or more] for one row. `direction` is -1 for a mirrored image."""
    stride = prepared.shape[1]
    for x in range(0, stride - 2 * RADIUS - BLOCK, BLOCK):
        at = (y + RADIUS) * stride + x + RADIUS
        centre = lanes.load(prepared, at, _ONE_BLOCK)
        for plane in range(3):
            bits = lanes.splat(np.uint8(0), _ONE_BLOCK)
            for bit in range(8 * plane, 8 * plane + 8):
                neighbour = lanes.load(prepared, at + WINDOW[bit, 0] * stride + WINDOW[bit, 1] * direction, _ONE_BLOCK)
                bits = bits + bits + lanes.less(neighbour, centre)
            lanes.store(planes, plane * planes.shape[1] + x, bits)
        after = lanes.load(prepared, at + direction, _ONE_BLOCK)
        before = lanes.load(prepared, at - direction, _ONE_BLOCK)
        rise = lanes.minimum(lanes.saturating_subtract(after, before), GRADIENT_CLIP)
        fall = lanes.minimum(lanes.saturating_subtract(before, after), GRADIENT_CLIP)
        lanes.store(planes, 3 * planes.shape[1] + x, rise + GRADIENT_CLIP - fall)
    # Beyond the image's edge there is nothing to match.
    planes[:, stride - 2 * RADIUS - BLOCK :] = 0


@inline
def matching_costs(left: Array, x: int, mirrored_right: Array, mirrored_x: int, shape: Shape) -> Vector:
    """Return the cost of one left pixel at every disparity. Mirroring makes its candidates consecutive."""
    stride = mirrored_right.shape[1]
    cost = lanes.popcount(lanes.load(mirrored_right, mirrored_x, shape) ^ left[0, x])
    cost = cost + lanes.popcount(lanes.load(mirrored_right, mirrored_x + stride, shape) ^ left[1, x])
    cost = cost + lanes.popcount(lanes.load(mirrored_right, mirrored_x + 2 * stride, shape) ^ left[2, x])
    gradient = lanes.load(mirrored_right, mirrored_x + 3 * stride, shape)
    difference = lanes.maximum(gradient, left[3, x]) - lanes.minimum(gradient, left[3, x])
    return cost + lanes.minimum(difference, GRADIENT_COST_LIMIT)
