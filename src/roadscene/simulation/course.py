"""The bends and slopes of a street.

A street is laid out straight and flat: x along the road, y to its left, z above the ground. `Course.bend` then moves
every point to its place in the world.
"""

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.geometry import pose

HALF_WIDTH = 58.0
"""Nothing is laid out farther from the centre line, or it would fold over itself in the tightest bend."""
_TIGHTEST_RADIUS = 65.0
_STEP = 0.5


class Course:
    def __init__(self, random: Generator, start: float, stop: float, level_width: float, grade: float) -> None:
        self.span = start, stop
        self._along = np.arange(start - 30, stop + 30, _STEP)

        def waves(amplitude: float, shortest: float, longest: float) -> Array:
            lengths, phases = random.uniform(shortest, longest, 2), random.uniform(0, 2 * np.pi, 2)
            total: Array = np.sin(2 * np.pi * self._along[:, None] / lengths + phases).mean(axis=1)
            return amplitude * total

        heading = np.cumsum(waves(random.random() ** 2 / _TIGHTEST_RADIUS, 110, 300)) * _STEP
        slope = waves(grade * random.random() ** 1.5, 90, 320)
        centre = np.cumsum([np.cos(heading), np.sin(heading), slope], axis=1) * _STEP
        centre -= centre[:, [np.searchsorted(self._along, 0)]]
        relief = 0.03 + 0.18 * random.random() ** 3
        banks = [random.normal(0, 0.6 * relief) + waves(relief, 40, 160) for _ in range(2)]
        self._profiles = np.array([*centre, -np.sin(heading), np.cos(heading), *banks, waves(0.035, 100, 300)])
        self._level_width, self._crown = level_width, random.uniform(0, 0.03)

    def bend(self, points: Array) -> Array:
        """Move [..., 3] points from the layout into the world."""
        along, across, up = np.moveaxis(points, -1, 0)
        position = np.clip((along - self._along[0]) / _STEP, 0, len(self._along) - 1.001)
        index = position.astype(np.intp)
        share = position - index
        x, y, z, left_x, left_y, left_bank, right_bank, camber = (
            profile[index] + np.diff(profile)[index] * share for profile in self._profiles
        )
        beyond = np.maximum(np.abs(across) - self._level_width, 0)
        z += np.where(across > 0, left_bank, right_bank) * 25 * np.tanh(beyond**2 / (beyond + 2) / 25)
        z += camber * np.clip(across, -12, 12) - self._crown * np.minimum(np.hypot(across, 1), 5)
        return np.stack([x + left_x * across, y + left_y * across, z + up], axis=-1).astype(points.dtype)

    def vehicle_pose(self, along: float, across: float) -> Array:
        """Return `world_from_base` of a vehicle whose wheels are on the ground."""
        offsets = np.array([(0, 0, 0), (1.4, 0, 0), (-1.4, 0, 0), (0, 0.8, 0), (0, -0.8, 0)])
        centre, front, back, left, right = self.bend(offsets + np.array([along, across, 0]))
        up = np.cross(front - back, left - right)
        axes = np.array([front - back, np.cross(up, front - back), up])
        world_from_base = pose(centre)
        world_from_base[:3, :3] = axes.T / np.linalg.norm(axes, axis=1)
        return world_from_base
