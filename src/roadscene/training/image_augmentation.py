"""Making one camera's daylight photographs stand for other cameras, light and weather."""

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.geometry import BODY_FROM_OPTICAL, pose
from roadscene.images import to_grey, to_rgb
from roadscene.rig import Camera
from roadscene.segmentation.inputs import DEPTH_OF_LEVEL
from roadscene.weather import Weather

_LEVELS = np.linspace(0, 1, 256)[:, None]


def add_weather(image: Array, depth_image: Array, random: Generator, severity: float) -> Array:
    """A severity from 0 to 1 goes from 500 to 40 m of visibility, or from 20 to 250 mm of rain an hour."""
    height, width = depth_image.shape
    camera = Camera(1.1 * width, 1.1 * width, width / 2, height / 2, width, height)
    weather = Weather(fog=500 * (40 / 500) ** severity) if random.random() < 0.5 else Weather(rain=20 + 230 * severity)
    somewhere = pose(random.uniform(0, 800, 3)) @ BODY_FROM_OPTICAL
    return weather.on_images([(image, DEPTH_OF_LEVEL[depth_image])], camera, 0, somewhere, random)[0]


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
