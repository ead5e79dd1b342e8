"""Dense depth from a projected scan, with or without stereo.

It works in inverse depth, which is linear across any plane. Each pixel takes the lidar's returns above and below it.
Where they lie on one surface it is interpolated between them; at an edge, stereo chooses the side. That estimate and
stereo's are then averaged by the inverse of their variances.
"""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.depth.projection import Projected
from roadscene.depth.triangulation import DISPARITY_ERROR, corrected
from roadscene.formulas import Value, formula, smaller, sqrt, where
from roadscene.kernels import Workers, float_kernel, kernel
from roadscene.maps import Depth, Disparity, Source
from roadscene.rig import Camera, Rig

LEAST_AGREEMENT = 0.7
_FEWEST_COMPARED = 300
SURE = 200
_SPREAD_RADIANS = 0.0045  # A return stands for the pixels this far to either side
_MEASURED_RADIANS = 0.012  # Farther than this from a return, depth is marked as filled
_BRIDGED_RADIANS = 0.2
_EXTENDED_RADIANS = 0.04
# The error of an interpolated inverse depth: a share of it, more per radian from the nearest return (far more with
# a return on one side only), and a share of the difference between the two returns.
_RANGE_ERROR, _ERROR_PER_RADIAN, _LONE_ERROR_PER_RADIAN, _SLOPE_ERROR, _EDGE_ERROR = 0.003, 0.5, 5.0, 0.25, 0.6
_NEARNESS = 1.5  # At an edge, a return one radian nearer is worth this much agreement with stereo
_APART = 6.0  # Standard deviations
_UNKNOWN, _LIDAR, _STEREO, _FILLED = map(np.uint8, Source)
MEDIAN_WINDOW = 5
NO_RETURN = 1e6  # Rows
F = np.float32


def agreement(projected: Projected, disparity: Disparity, rig: Rig) -> float | None:
    """Return the share of returns at which sure stereo matches agree, or None if too few can be compared."""
    scale, offset = rig.depth_from_disparity
    at = projected.pixels
    sure, expected = disparity.confidence[at] >= SURE, scale * projected.inverse_depths
    errors = np.abs(disparity.pixels[at] - offset - expected)
    agreed = (errors < 1 + 0.05 * expected)[sure]
    return float(agreed.mean()) if len(agreed) >= _FEWEST_COMPARED else None


def spread_of(camera: Camera) -> int:
    return max(round(camera.fx * _SPREAD_RADIANS), 1)


def stereo_arguments(disparity: Disparity | None, rig: Rig) -> tuple[Array, Array, np.float32, np.float32]:
    """Return the disparities, their confidence and `rig.depth_from_disparity`. Without stereo, nothing is matched."""
    if disparity:
        scale, offset = rig.depth_from_disparity
        return disparity.pixels, disparity.confidence, F(scale), F(offset)
    assert rig.left
    size = rig.left.height, rig.left.width
    return np.zeros(size, np.float32), np.zeros(size, np.uint8), F(1), F(0)


def fuse(projected: Projected, disparity: Disparity | None, rig: Rig, workers: Workers) -> Depth:
    camera = rig.left
    assert camera
    size = camera.height, camera.width
    lines = _draw_lines(*projected, *size, spread_of(camera))
    depth = Depth(np.empty(size, np.float32), np.empty(size, np.uint8), np.empty(size, np.float32))
    outputs = depth.metres, depth.source, depth.uncertainty
    workers.over_rows(_fuse_columns, camera.width, lines, stereo_arguments(disparity, rig), F(camera.fy), outputs)
    # Working by columns leaves streaks at edges.
    median = cv2.medianBlur(depth.metres, MEDIAN_WINDOW)
    np.copyto(depth.metres, median, where=(median > 0) & (depth.metres > 0))
    return depth


@kernel
def _draw_lines(columns: Array, rows: Array, inverse_depths: Array, height: int, width: int, spread: int) -> Array:
    """Widen each return into a dash. Returns [2, height, width]: inverse depth, and the row with its fraction."""
    lines, taken_from = np.zeros((2, height, width), np.float32), np.full((height, width), 255, np.uint8)
    for point in range(len(columns)):
        y, middle = int(rows[point] + 0.5), int(columns[point] + 0.5)
        for x in range(max(middle - spread, 0), min(middle + spread + 1, width)):
            distance = min(abs(x - middle), 254)
            if distance < taken_from[y, x] or (distance == taken_from[y, x] and inverse_depths[point] > lines[0, y, x]):
                lines[0, y, x], lines[1, y, x], taken_from[y, x] = inverse_depths[point], rows[point], distance
    return lines


@float_kernel
def _fuse_columns(
    first: int,
    stop: int,
    lines: Array,
    stereo: tuple[Array, Array, float, float],
    focal: float,
    outputs: tuple[Array, ...],
) -> None:
    pixels, confidence, scale, offset = stereo
    height, width = pixels.shape[0], stop - first
    # The nearest return at or below each pixel. The one above is carried along row by row.
    lower, lower_row = np.zeros((height + 1, width), np.float32), np.full((height + 1, width), F(NO_RETURN))
    for y in range(height - 1, -1, -1):
        values, rows = lines[0, y, first:stop], lines[1, y, first:stop]
        for x in range(width):
            lower[y, x] = values[x] if values[x] > 0 else lower[y + 1, x]
            lower_row[y, x] = rows[x] if values[x] > 0 else lower_row[y + 1, x]

    upper = np.zeros(width, np.float32)
    upper_row = np.full(width, F(-NO_RETURN))
    stereo_error = np.empty(width, np.float32)
    lidar, lidar_error = np.empty(width, np.float32), np.empty(width, np.float32)
    matched, distances = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        values, rows = lines[0, y, first:stop], lines[1, y, first:stop]
        disparities, sureness = pixels[y, first:stop], confidence[y, first:stop]
        for x in range(width):
            stereo_error[x] = DISPARITY_ERROR[sureness[x]] / scale
        for x in range(width):
            upper_row[x] = rows[x] if values[x] > 0 else upper_row[x]
            upper[x] = values[x] if values[x] > 0 else upper[x]
            matched[x] = corrected(disparities[x], offset) / scale
        for x in range(width):
            lidar[x], lidar_error[x], distances[x] = between_returns(
                upper[x], lower[y + 1, x], F(y) - upper_row[x], lower_row[y + 1, x] - F(y), matched[x], focal
            )
        metres, source, uncertainty = outputs[0][y, first:stop], outputs[1][y, first:stop], outputs[2][y, first:stop]
        for x in range(width):
            metres[x], source[x], uncertainty[x] = combined(
                lidar[x], lidar_error[x], distances[x], matched[x], stereo_error[x], sureness[x]
            )


@formula
def between_returns(
    a: Value, b: Value, rows_up: Value, rows_down: Value, seen: Value, focal: Value
) -> tuple[Value, Value, Value]:
    """Take the inverse depths of the returns above and below a pixel, how far they are, and stereo's own.

    Returns the lidar's inverse depth at the pixel, its error, and the radians to the nearer return.
    """
    up, down = abs(rows_up) / focal, abs(rows_down) / focal
    gap, nearest = up + down, smaller(up, down)
    bridged = gap < F(_BRIDGED_RADIANS)
    # Level ground, seen from a metre or more above it, comes nearer by up to `gap` from one return to the next.
    one_surface = (b - a < F(0.1) * a + gap) & (a - b < F(0.1) * a) & bridged
    between = a + (b - a) * up / (gap + F(1e-9))
    by_stereo = abs(seen - a) + F(_NEARNESS) * up < abs(seen - b) + F(_NEARNESS) * down
    side = where(where((seen > 0) & bridged, by_stereo, up < down), a, b)
    lidar = where(bridged | (nearest < F(_EXTENDED_RADIANS)), where(one_surface, between, side), F(0))
    step = abs(a - b) * nearest / (gap + F(1e-9)) * where(one_surface, F(_SLOPE_ERROR), F(_EDGE_ERROR))
    growth = nearest * where(bridged, F(_ERROR_PER_RADIAN), F(_LONE_ERROR_PER_RADIAN))
    return lidar, lidar * (F(_RANGE_ERROR) + growth) + where(bridged, step, F(0)), nearest


@formula
def combined(
    lidar: Value, lidar_error: Value, radians: Value, stereo: Value, stereo_error: Value, confidence: Value
) -> tuple[Value, Value, Value]:
    """Return a pixel's parts of `Depth` from its two inverse depths."""
    lidar_weight = where(lidar > 0, F(1) / (lidar_error * lidar_error), F(0))
    stereo_weight = where(stereo > 0, F(1) / (stereo_error * stereo_error), F(0))
    lidar_leads = lidar_weight > stereo_weight
    # Two estimates far apart are of different things, and their mean would be of neither.
    apart = abs(lidar - stereo) > F(_APART) * (lidar_error + stereo_error)
    lidar_weight = where(apart & ~lidar_leads, F(0), lidar_weight)
    stereo_weight = where(apart & lidar_leads, F(0), stereo_weight)
    total = lidar_weight + stereo_weight
    depth = where(total > 0, total / (lidar_weight * lidar + stereo_weight * stereo), F(0))
    measured = where(lidar_leads, radians < F(_MEASURED_RADIANS), confidence > 0)
    source = where(total > 0, where(measured, where(lidar_leads, _LIDAR, _STEREO), _FILLED), _UNKNOWN)
    return depth, source, where(total > 0, depth * depth / sqrt(total), F(0))
