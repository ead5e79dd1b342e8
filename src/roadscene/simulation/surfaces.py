"""What things are made of: their class, how they look, and how well they return a laser."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from roadscene.classes import IMAGE_CLASSES, VOXEL_CLASSES

Color = tuple[float, float, float]


class Finish(IntEnum):
    """A row of FINISHES."""

    ASPHALT = 0
    PAVING = 1
    GRASS = 2
    PLASTER = 3
    LEAF = 4
    ROUGH = 5
    PAINT = 6
    GLASS = 7
    LAMP = 8
    WINDOW = 9


# Texture contrast, size of its coarsest grain in metres, gloss, glow at night, lidar range in metres, return rate.
FINISHES = np.array(
    [
        (0.30, 1.6, 0.03, 0.0, 150, 0.98),
        (0.32, 0.9, 0.0, 0.0, 190, 0.99),
        (0.60, 1.2, 0.0, 0.0, 260, 0.98),
        (0.20, 1.5, 0.0, 0.0, 220, 0.99),
        (0.70, 0.5, 0.02, 0.0, 200, 0.97),
        (0.50, 0.6, 0.0, 0.0, 180, 0.97),
        (0.16, 0.9, 0.25, 0.0, 110, 0.90),
        (0.30, 1.0, 0.35, 0.0, 60, 0.25),
        (0.15, 0.4, 0.1, 4.0, 300, 0.99),
        (0.50, 1.0, 0.25, 0.35, 120, 0.55),
    ],
    np.float32,
)
CONTRAST, GRAIN, GLOSS, GLOW, LIDAR_RANGE, RETURN_RATE = range(6)


class Surface(NamedTuple):
    voxel_class: int
    image_class: int
    finish: Finish
    color: Color
    """Linear reflectance."""

    def like(self, color: Color, finish: Finish | None = None) -> "Surface":
        """Return another part of the same object."""
        return self._replace(color=color, finish=self.finish if finish is None else finish)


def surface(voxel_class: str, image_class: str, finish: Finish, color: Color) -> Surface:
    return Surface(VOXEL_CLASSES.index(voxel_class), IMAGE_CLASSES.index(image_class), finish, color)


def vary(random: np.random.Generator, *colors: Color, spread: float = 0.25) -> Color:
    """Pick one of the colours, and change its brightness and a little of its hue."""
    color = np.array(colors[random.integers(len(colors))])
    red, green, blue = np.minimum(color * np.exp(random.normal(0, spread) + random.normal(0, spread / 5, 3)), 0.9)
    return red, green, blue


def any_color(random: np.random.Generator) -> Color:
    """A colour of clothes or paint: mostly muted, sometimes bright."""
    greys = (0.02, 0.02, 0.025), (0.08, 0.085, 0.09), (0.3, 0.31, 0.33), (0.7, 0.7, 0.7)
    return vary(random, *greys, *greys, (0.4, 0.03, 0.03), (0.03, 0.07, 0.3), (0.05, 0.15, 0.08), (0.5, 0.4, 0.15))


BLACK: Color = (0.02, 0.02, 0.02)
WHITE: Color = (0.75, 0.75, 0.72)
