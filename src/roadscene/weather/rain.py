"""Raindrops near enough to be seen one by one, and the streaks that they leave during an exposure."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.geometry import transform_points
from roadscene.kernels import kernel
from roadscene.rig import Camera
from roadscene.weather.haze import ENCODED, LINEAR

_SMALLEST_MM, _LARGEST_MM = 0.8, 6.0
_NEAREST = 0.25
_THINNEST_PIXELS = 0.12  # A drop that looks smaller is part of the haze
_MOST_DROPS = 400_000


@dataclass(frozen=True, eq=False)
class Drops:
    """In the optical frame of the left camera, in metres."""

    starts: Array
    ends: Array
    diameters: Array


def extinction(rate: float) -> float:
    """Return the extinction per metre of rain falling at `rate` mm/h (Garg and Nayar)."""
    return float(0.312e-3 * rate**0.67)


def drops_per_cubic_metre(rate: float) -> float:
    slope = _size_slope(rate)
    return float(8000 / slope * np.exp(-slope * _SMALLEST_MM))


def _size_slope(rate: float) -> float:
    """Marshall and Palmer: there are 8000 exp(-slope D) drops per cubic metre and millimetre of diameter D."""
    return float(4.1 * rate**-0.21)


def fall_speed(diameter_mm: Array) -> Array:
    """Return the terminal speed in m/s (Atlas, Srivastava and Sekhon)."""
    return 9.65 - 10.3 * np.exp(-0.6 * diameter_mm)


def sample_drops(rate: float, camera: Camera, baseline: float, exposure: float, random: Generator) -> Drops:
    """Fill the view of both cameras with drops."""
    left, right = -camera.cx / camera.fx, (camera.width - camera.cx) / camera.fx
    top, bottom = -camera.cy / camera.fy - 0.1, (camera.height - camera.cy) / camera.fy
    density, spread = drops_per_cubic_metre(rate), (right - left) * (bottom - top)
    reach = min(1.5e-3 * camera.fx / _THINNEST_PIXELS, np.cbrt(3 * _MOST_DROPS / max(density * spread, 1e-9)))
    # The right camera also sees a slab, as wide as the baseline, beside the left camera's pyramid.
    inside, beside = random.poisson(
        density * np.array([spread * reach**3 / 3, baseline * (bottom - top) * reach**2 / 2])
    )
    z = reach * np.concatenate([np.cbrt(random.random(inside)), np.sqrt(random.random(beside))])
    x = np.concatenate(
        [random.uniform(left, right, inside) * z[:inside], right * z[inside:] + baseline * random.random(beside)]
    )
    millimetres = np.minimum(_SMALLEST_MM + random.exponential(1 / _size_slope(rate), len(z)), _LARGEST_MM)
    seen = (z > _NEAREST) & (millimetres * 1e-3 * camera.fx / z > _THINNEST_PIXELS)
    starts = np.column_stack([x, random.uniform(top, bottom, len(z)) * z, z])[seen]
    velocities = np.zeros_like(starts)
    velocities[:, 0], velocities[:, 1] = random.normal(0, 1.0), fall_speed(millimetres[seen])
    return Drops(starts, starts + exposure * velocities, millimetres[seen] * 1e-3)


def drop_light(image: Array, sky: Array) -> Array:
    """A drop refracts 94 % from a cone so wide that half of it is sky, and reflects 6 % from all around."""
    scene = LINEAR[image[::8, ::8]].mean(axis=(0, 1))
    light: Array = 0.94 * (scene + sky / 0.8) / 2 + 0.06 * scene
    return light


def add_streaks(
    image: Array, depth: Array, camera: Camera, camera_from_left: Array, drops: Drops, light: Array
) -> Array:
    starts, ends = (transform_points(camera_from_left, points) for points in (drops.starts, drops.ends))
    cover = cv2.GaussianBlur(_coverage(starts, ends, drops.diameters, depth, camera.intrinsics), (3, 1), 0.6)
    return _blend(image, cover, light)


@kernel
def _coverage(starts: Array, ends: Array, diameters: Array, depth: Array, intrinsics: tuple[float, ...]) -> Array:
    """Return the share of the exposure for which drops cover each pixel."""
    fx, fy, cx, cy = intrinsics
    height, width = depth.shape
    cover = np.zeros((height, width), np.float32)
    for drop, diameter in enumerate(diameters):
        z = starts[drop, 2]
        top, bottom = fy * starts[drop, 1] / z + cy, fy * ends[drop, 1] / z + cy
        first, last, size = fx * starts[drop, 0] / z + cx, fx * ends[drop, 0] / z + cx, fx * diameter / z
        dwell = min(np.pi / 4 * size / (bottom - top), 1)
        for y in range(max(round(top), 0), min(round(bottom), height)):
            middle = first + (last - first) * (y - top) / (bottom - top) + 0.5
            for x in range(max(int(middle - size / 2), 0), min(int(middle + size / 2) + 1, width)):
                if z < depth[y, x]:
                    overlap = max(min(x + 1, middle + size / 2) - max(x, middle - size / 2), 0)
                    cover[y, x] += (1 - cover[y, x]) * dwell * overlap
    return cover


@kernel
def _blend(image: Array, cover: Array, light: Array) -> Array:
    rainy = np.empty_like(image)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            for channel in range(3):
                clear = LINEAR[image[y, x, channel]]
                value = min(clear + (light[channel] - clear) * cover[y, x], 1)
                rainy[y, x, channel] = ENCODED[int(value * (len(ENCODED) - 1) + 0.5)]
    return rainy
