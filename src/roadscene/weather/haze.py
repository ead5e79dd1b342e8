"""Attenuation and airlight: I = I0 exp(-beta d) + L (1 - exp(-beta d)), in linear light."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.images import GAMMA, gamma_table
from roadscene.kernels import kernel
from roadscene.noise import value_noise
from roadscene.rig import Camera

_LEVELS = 1 << 14
_PATCH_METRES = 25.0
_COARSE = 16  # Pixels between the rays along which density is summed
_SLICES = 12
_OPAQUE = 8.0  # The optical depth beyond which nothing shows
LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)
ENCODED = gamma_table(_LEVELS)
_TRANSMISSION = np.append(np.exp(-np.arange(2047) * _OPAQUE / 2047), 0).astype(np.float32)


def airlight(image: Array) -> Array:
    """Estimate the light of the air as linear RGB: the greyed mean of the brightest tenth of an RGB image."""
    sample = LINEAR[image[::8, ::8]].reshape(-1, 3)
    brightness = sample.sum(axis=1)
    brightest = sample[brightness >= np.quantile(brightness, 0.9)].mean(axis=0)
    light: Array = 0.8 * (0.25 * brightest + 0.75 * brightest.mean())
    return light


def add_haze(
    image: Array,
    depth: Array,
    camera: Camera,
    world_from_camera: Array,
    extinction: float,
    unevenness: float,
    light: Array,
) -> Array:
    """Return the RGB image as seen through air of this mean extinction per metre.

    `depth` is along the optical axis, infinite for the sky. Density varies by up to the share `unevenness`, in patches
    that are fixed in the world, so that two cameras and successive frames see the same fog.
    """
    coarse = camera.resized(-(-camera.width // _COARSE), -(-camera.height // _COARSE))
    slice_depth = _OPAQUE / 2 / extinction / _SLICES
    rays = cv2.transform(coarse.rays(), world_from_camera[:3, :3])
    density = _mean_density(rays, world_from_camera[:3, 3].copy(), slice_depth, unevenness) * np.float32(extinction)
    return _blend(image, depth, density, slice_depth, light.astype(np.float32))


@kernel
def _mean_density(rays: Array, origin: Array, slice_depth: float, unevenness: float) -> Array:
    """Return [rows, columns, slices]: the relative optical path per metre of depth, up to the end of each slice."""
    density = np.empty((rays.shape[0], rays.shape[1], _SLICES), np.float32)
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            x, y, z = rays[row, column]
            total = 0.0
            for step in range(_SLICES):
                along = (step + 0.5) * slice_depth
                at = origin[0] + along * x, origin[1] + along * y, origin[2] + along * z
                total += 1 + unevenness * value_noise(
                    at[0] / _PATCH_METRES, at[1] / _PATCH_METRES, at[2] / _PATCH_METRES
                )
                density[row, column, step] = total / (step + 1) * np.sqrt(x * x + y * y + z * z)
    return density


@kernel
def _blend(image: Array, depth: Array, density: Array, slice_depth: float, light: Array) -> Array:
    height, width = depth.shape
    rows, columns, _ = density.shape
    hazy, line = np.empty_like(image), np.zeros((columns + 1, _SLICES + 1), np.float32)
    across = np.minimum(np.maximum((np.arange(width) + 0.5) * columns / width - 0.5, 0), columns - 1).astype(np.float32)
    per_slice, levels = np.float32(1 / slice_depth), np.float32(_LEVELS - 1)
    for y in range(height):
        down = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        upper, lower = density[int(down)], density[min(int(down) + 1, rows - 1)]
        line[:columns, :_SLICES] = upper + (lower - upper) * np.float32(down - int(down))
        for x in range(width):
            along = min(max(depth[y, x] * per_slice - np.float32(1), np.float32(0)), np.float32(_SLICES - 1))
            i, k, one = np.uintp(across[x]), np.uintp(along), np.uintp(1)
            u, w = across[x] - np.float32(i), along - np.float32(k)
            near = line[i, k] + (line[i + one, k] - line[i, k]) * u
            far = line[i, k + one] + (line[i + one, k + one] - line[i, k + one]) * u
            optical_depth = min((near + (far - near) * w) * depth[y, x], np.float32(_OPAQUE))
            through = _TRANSMISSION[np.uintp(optical_depth * np.float32(2047 / _OPAQUE) + np.float32(0.5))]
            for channel in range(3):
                value = light[channel] + (LINEAR[image[y, x, channel]] - light[channel]) * through
                hazy[y, x, channel] = ENCODED[np.uintp(value * levels + np.float32(0.5))]
    return hazy
