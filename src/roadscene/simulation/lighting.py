"""The sun, the sky, and the shadows that the sun casts."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.kernels import inline
from roadscene.simulation.scene import Scene

_CELLS = 320
_FINE_REACH = 7.0  # Cells grow with their distance from the viewer beyond this
_SUN_DISTANCE = 150.0


@dataclass(frozen=True, eq=False)
class Lighting:
    sun_axes: Array
    """[3, 3]: two directions across the sunlight, then the direction to the sun."""
    colors: Array
    """[4, 3] linear RGB: sunlight, ambient light, the sky overhead, and the sky at the horizon."""
    cloud_cover: float
    night: bool


def random_lighting(random: Generator, night: bool, overcast: bool) -> Lighting:
    elevation, azimuth = np.radians(random.uniform(18, 62)), random.uniform(0, 2 * np.pi)
    sun = np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
    across = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    clear = np.array([(2.3, 2.1, 1.8), (0.42, 0.5, 0.66), (0.16, 0.36, 0.9), (0.72, 0.84, 1.0)])
    grey = np.array([(0.0, 0.0, 0.0), (1.25, 1.28, 1.35), (0.8, 0.82, 0.88), (0.85, 0.86, 0.9)])
    dark = np.array([(0.0, 0.0, 0.0), (0.1, 0.085, 0.075), (0.002, 0.003, 0.007), (0.014, 0.012, 0.014)])
    cover = max(random.random() ** 3, float(overcast))
    colors = dark if night else clear + cover * (grey - clear)
    return Lighting(np.array([across, np.cross(sun, across), sun], np.float32), colors.astype(np.float32), cover, night)


def shadow_map(scene: Scene, lighting: Lighting, centre: Array) -> Array:
    """Return, on a grid across the sunlight around `centre`, how far towards the sun the first surface lies."""
    if not lighting.colors[0].any():
        return np.zeros((_CELLS, _CELLS), np.float32)
    shares = (np.arange(_CELLS) + 0.5) * 2 / _CELLS - 1
    offsets = _FINE_REACH * shares / (1 - np.abs(shares))
    first, second, sun = lighting.sun_axes
    origins = centre + _SUN_DISTANCE * sun + offsets[:, None, None] * first + offsets[:, None] * second
    heights: Array = _SUN_DISTANCE - scene.cast(origins.reshape(-1, 3), -sun).distance
    return heights.reshape(_CELLS, _CELLS)


@inline
def sunlit(shadows: Array, first: float, second: float, height: float) -> float:
    """Return the share of sunlight at a point, given along `sun_axes` from the map's centre."""
    row = (first / (_FINE_REACH + abs(first)) + 1) * _CELLS / 2 - 0.5
    column = (second / (_FINE_REACH + abs(second)) + 1) * _CELLS / 2 - 0.5
    i, j = min(max(int(row), 0), _CELLS - 2), min(max(int(column), 0), _CELLS - 2)
    u, v = row - i, column - j
    # A surface must not shade itself across the width of a cell.
    height += 0.04 + 4.5 / _CELLS * (_FINE_REACH + max(abs(first), abs(second))) ** 2 / _FINE_REACH
    upper = (shadows[i, j] < height) * (1 - v) + (shadows[i, j + 1] < height) * v
    lower = (shadows[i + 1, j] < height) * (1 - v) + (shadows[i + 1, j + 1] < height) * v
    share: float = upper + (lower - upper) * u
    return share
