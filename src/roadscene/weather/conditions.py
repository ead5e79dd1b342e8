"""A weather condition, and what it does to each sensor."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from pydantic import Field

from roadscene.arrays import Array
from roadscene.config import Section
from roadscene.geometry import pose
from roadscene.images import to_grey, to_rgb
from roadscene.rig import Camera
from roadscene.weather import haze, rain

_CONTRAST_AT_VISIBILITY = 0.05
_CLEAR_LIDAR_RANGE = 120.0


class Weather(Section):
    fog: float | None = Field(default=None, ge=5, le=100_000, description="Visibility in metres.")
    rain: float = Field(default=0, ge=0, le=300, description="Millimetres an hour.")
    unevenness: float = Field(default=0.4, ge=0, le=1, description="The share by which the air's density varies.")
    exposure: float = Field(default=0.005, ge=0.0005, le=0.05, description="Seconds; sets the length of streaks.")

    @property
    def extinction(self) -> float:
        """Per metre."""
        return (float(-np.log(_CONTRAST_AT_VISIBILITY)) / self.fog if self.fog else 0) + rain.extinction(self.rain)

    def on_images(
        self,
        views: Sequence[tuple[Array, Array]],
        camera: Camera,
        baseline: float,
        world_from_left: Array,
        random: Generator,
    ) -> list[Array]:
        """Return the left image, and the right if given, in this weather. Both see the same air and the same drops.

        A view is a `uint8` image with its `float32` depth in metres, infinite for the sky.
        """
        if not self.extinction:
            return [image for image, _ in views]
        left = to_rgb(views[0][0])
        light = haze.airlight(left)
        drops = rain.sample_drops(self.rain, camera, baseline, self.exposure, random) if self.rain else None
        images = []
        for (image, depth), offset in zip(views, (0, baseline), strict=False):
            world_from_camera = world_from_left @ pose((offset, 0, 0))
            seen = haze.add_haze(
                to_rgb(image), depth, camera, world_from_camera, self.extinction, self.unevenness, light
            )
            if drops:
                seen = rain.add_streaks(seen, depth, camera, pose((-offset, 0, 0)), drops, rain.drop_light(left, light))
            images.append(seen if image.ndim == 3 else to_grey(seen))
        return images

    def on_scan(self, scan: Array, random: Generator) -> tuple[Array, Array]:
        """Return the scan in this weather, and each point's index in the clear scan, or -1 for an echo from the air."""
        if not self.extinction:
            return scan.copy(), np.arange(len(scan))
        ranges = np.maximum(np.linalg.norm(scan[:, :3], axis=1), 0.1)
        through = np.exp(-2 * self.extinction * ranges)
        strength = through * (_CLEAR_LIDAR_RANGE / ranges) ** 2 * random.lognormal(0, 0.5, len(scan))
        echo_ranges = 1.5 + random.gamma(2, 1.5, len(scan))
        # Only the air near the sensor scatters back enough to be detected.
        echoes = (random.random(len(scan)) < -np.expm1(-0.6 * self.extinction)) & (echo_ranges < ranges)
        seen = scan.copy()
        seen[:, :3] *= np.where(echoes, echo_ranges / ranges, 1)[:, None]
        seen[:, 3:4] *= np.where(echoes, 0.02, through)[:, None]
        kept = np.flatnonzero(echoes | (strength > 1))
        return seen[kept], np.where(echoes[kept], -1, kept)
