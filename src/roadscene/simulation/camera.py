"""Rendering one camera's image, with its true depth and classes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.classes import IMAGE_CLASSES
from roadscene.images import GAMMA, gamma_table
from roadscene.kernels import inline, kernel
from roadscene.noise import value_noise
from roadscene.rig import Camera
from roadscene.simulation.lighting import Lighting, sunlit
from roadscene.simulation.scene import Scene
from roadscene.simulation.surfaces import CONTRAST, FINISHES, GLOSS, GLOW, GRAIN

_SKY = IMAGE_CLASSES.index("sky")
_LEVELS = 4096
_ENCODED = gamma_table(_LEVELS)


@dataclass(frozen=True, eq=False)
class View:
    image: Array
    """[height, width, 3] `uint8` RGB, free of noise."""
    depth: Array
    """[height, width] `float32` metres along the optical axis; infinite for the sky."""
    labels: Array


def render(
    scene: Scene, camera: Camera, world_from_camera: Array, lighting: Lighting, shadows: Array, shadow_centre: Array
) -> View:
    size = camera.height, camera.width
    directions = cv2.transform(camera.rays(), world_from_camera[:3, :3]).reshape(-1, 3)
    hits = scene.cast(world_from_camera[:3, 3], directions)
    light = lighting.sun_axes, lighting.colors, lighting.cloud_cover, lighting.night
    offset, forward = world_from_camera[:3, 3] - shadow_centre, world_from_camera[:3, 2].copy()
    image = _shade(directions, tuple(vars(hits).values()), light, shadows, offset, forward, camera.fx)
    labels = np.where(np.isinf(hits.distance), np.uint8(_SKY), hits.surfaces[:, 1])
    return View(
        cv2.GaussianBlur(image.reshape(*size, 3), (3, 3), 0.6), hits.distance.reshape(size), labels.reshape(size)
    )


def expose(image: Array, gain: float, noise: float, random: Generator) -> Array:
    """Apply a camera's own exposure, and noise with this standard deviation in grey levels."""
    grain = cv2.GaussianBlur(random.integers(0, 256, image.shape, np.uint8), (3, 1), 0)
    strength = noise / 45  # The standard deviation of `grain`
    return cv2.addWeighted(image, gain ** (1 / GAMMA), grain, strength, -127.5 * strength)


@inline
def _texture(x: float, y: float, z: float, grain: float, footprint: float) -> float:
    """Sum octaves of noise, fading out those finer than a pixel, which the two cameras would see differently."""
    total, weight = 0.0, 0.8
    for _ in range(4):
        if grain < footprint:
            break
        scale = 1 / grain
        total += weight * min(grain / footprint - 1, 1) * value_noise(x * scale, y * scale, z * scale)
        x, y, z = 0.8 * x + 0.6 * y, 0.8 * y - 0.6 * x, z + 0.3 * x
        grain, weight = grain * 0.27, weight * 0.95
    return total


@inline
def _along(axes: Array, axis: int, vector: tuple[float, float, float]) -> float:
    length: float = axes[axis, 0] * vector[0] + axes[axis, 1] * vector[1] + axes[axis, 2] * vector[2]
    return length


@kernel
def _shade(
    directions: Array,
    hits: tuple[Array, ...],
    light: tuple[Array, Array, float, bool],
    shadows: Array,
    offset: Array,
    forward: Array,
    focal_length: float,
) -> Array:
    distances, surfaces, colors, normals, points = hits
    axes, palette, cloud_cover, night = light
    image = np.empty((len(directions), 3), np.uint8)
    for ray in range(len(directions)):
        x, y, z, distance = directions[ray, 0], directions[ray, 1], directions[ray, 2], distances[ray]
        length = np.sqrt(x * x + y * y + z * z)
        if np.isinf(distance):
            height = max(z / length, 0.0)
            spread = 1 / (length * (height + 0.15))
            cloud = min(max(_texture(x * spread, y * spread, 0, 0.9, 0.03) + cloud_cover - 0.3, 0), 1)
            for channel in range(3):
                sky = palette[3, channel] + (palette[2, channel] - palette[3, channel]) * min(3.5 * height, 1)
                sky += cloud * (1.1 * palette[3, 2] - sky)
                image[ray, channel] = _ENCODED[int(min(sky, 1) * (_LEVELS - 1))]
            continue

        finish, (u, v, w) = surfaces[ray, 2], (normals[ray, 0], normals[ray, 1], normals[ray, 2])
        facing = -(u * x + v * y + w * z) / length
        footprint = distance / focal_length / np.sqrt(max(facing, 0.02))
        texture = _texture(points[ray, 0], points[ray, 1], points[ray, 2], FINISHES[finish, GRAIN], footprint)
        shade = max(1 + FINISHES[finish, CONTRAST] * texture, 0.1)
        sun = max(_along(axes, 2, (u, v, w)), 0)
        if sun > 0:
            at = offset[0] + distance * x, offset[1] + distance * y, offset[2] + distance * z
            sun *= sunlit(shadows, _along(axes, 0, at), _along(axes, 1, at), _along(axes, 2, at))
        lamps = 0.0
        if night:
            ahead = (forward[0] * x + forward[1] * y + forward[2] * z) / length
            lamps = FINISHES[finish, GLOW] + ahead**10 * (0.35 + facing) * (z < 0.08) * 260 / (70 + distance**2)
        mirrored = min(max(z / length + 2 * facing * w + 0.25 + 0.2 * texture, 0.05), 1)
        gloss = FINISHES[finish, GLOSS] * (0.25 + (1 - facing) ** 3) * mirrored
        for channel in range(3):
            lit = sun * palette[0, channel] + (0.65 + 0.35 * w) * palette[1, channel] + lamps
            value = colors[ray, channel] * shade * lit + gloss * palette[3, channel]
            image[ray, channel] = _ENCODED[int(min(value, 1) * (_LEVELS - 1))]
    return image
