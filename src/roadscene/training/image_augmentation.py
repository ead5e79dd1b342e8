"""Making one camera's daylight photographs stand for other cameras, light and weather."""

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.classes import IMAGE_CLASSES
from roadscene.geometry import BODY_FROM_OPTICAL, pose
from roadscene.images import to_grey, to_rgb
from roadscene.rig import KITTI_CAMERA_HEIGHT, Camera
from roadscene.weather import Weather

_GROUND = [IMAGE_CLASSES.index(name) for name in ("road", "sidewalk", "terrain")]
_SKY = IMAGE_CLASSES.index("sky")
_LEVELS = np.linspace(0, 1, 256)[:, None]


def guess_depth(labels: Array, camera: Camera) -> Array:
    """Return depth good enough for fog: the ground is flat, and each thing stands on the ground below it."""
    ground = np.isin(labels, _GROUND)
    rows = np.arange(len(labels), dtype=np.float32)[:, None]
    horizon = np.searchsorted(np.cumsum(ground.sum(axis=1)), 0.01 * ground.sum()) - 0.02 * camera.fy
    footing = np.minimum.accumulate(np.where(ground, rows, len(labels))[::-1], axis=0)[::-1]
    depth = cv2.blur(camera.fy * KITTI_CAMERA_HEIGHT / np.maximum(footing - horizon, 0.02 * camera.fy), (31, 1))
    return np.where(labels == _SKY, np.inf, depth).astype(np.float32)


def add_weather(image: Array, labels: Array, random: Generator, severity: float) -> Array:
    """A severity from 0 to 1 goes from 500 to 40 m of visibility, or from 20 to 200 mm of rain an hour."""
    height, width = labels.shape
    camera = Camera(1.1 * width, 1.1 * width, width / 2, height / 2, width, height)
    foggy = random.random() < 0.6
    weather = Weather(fog=500 * (40 / 500) ** severity) if foggy else Weather(rain=20 + 180 * severity)
    somewhere = pose(random.uniform(0, 800, 3)) @ BODY_FROM_OPTICAL
    return weather.on_images([(image, guess_depth(labels, camera))], camera, 0, somewhere, random)[0]


def other_camera(image: Array, random: Generator) -> Array:
    """Change an RGB image's colours, exposure, sharpness and noise."""
    if random.random() < 0.1:
        image = to_rgb(to_grey(image))
    else:
        saturation = random.uniform(0.4, 1.4)
        mix = saturation * np.eye(3) + (1 - saturation) / 3 + random.normal(0, 0.04, (3, 3))
        image = cv2.transform(image, mix / mix.sum(axis=1, keepdims=True))
    dusk = random.random() < 0.2
    gain = np.exp(random.normal(-0.8 if dusk else 0, 0.22) + random.normal(0, 0.1 if dusk else 0.04, 3))
    floor = random.uniform(0, 0.2) * (random.random() < 0.4)
    curve = gain * (floor + (1 - floor) * _LEVELS ** np.exp(random.normal(-0.1, 0.3)))
    image = cv2.LUT(image, (255 * curve.clip(0, 1)).astype(np.uint8)[None])
    if random.random() < 0.45:
        image = cv2.GaussianBlur(image, (7, 7), random.uniform(0.4, 1.7))
    if random.random() < 0.3:  # Vignetting, or light that fades to one side
        shading = cv2.resize(random.uniform(120, 255, (2, 3)).astype(np.uint8), image.shape[1::-1])
        image = cv2.multiply(image, to_rgb(shading), scale=1 / 225)
    if random.random() < 0.25:
        strength = random.uniform(0.02, 0.1)
        image = cv2.addWeighted(image, 1, random.integers(0, 256, image.shape, np.uint8), strength, -127.5 * strength)
    return image
