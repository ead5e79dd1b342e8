"""Trees, bushes and hedges, made of separate leaves so that rays pass through them."""

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.simulation.mesh import Mesh, Point, Span, box, ellipsoid, join, rod, triangles
from roadscene.simulation.surfaces import Finish, Surface, surface, vary


def _foliage(random: Generator) -> Surface:
    greens = (0.06, 0.11, 0.025), (0.035, 0.07, 0.025), (0.1, 0.14, 0.03), (0.06, 0.11, 0.025), (0.13, 0.09, 0.03)
    return surface("vegetation", "vegetation", Finish.LEAF, vary(random, *greens))


def _leaves(random: Generator, foliage: Surface, centres: Array, size: float) -> Mesh:
    corners = centres[:, None] + size * (random.random((len(centres), 3, 3), np.float32) - 0.5)
    return triangles(foliage, corners, random.uniform(0.5, 1.5, len(centres)))


def _clump(random: Generator, foliage: Surface, centre: Point, radii: Point, size: float, cover: float) -> Mesh:
    directions = random.normal(size=(int(cover * 40 * radii[0] * radii[2] / size**2) + 8, 3))
    reach = random.uniform(0.6, 1, (len(directions), 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
    return _leaves(random, foliage, directions * reach * radii + centre, size)


def tree(random: Generator, leaf_size: float) -> Mesh:
    """Large leaves make a cheaper tree, for the distance."""
    foliage, bark = _foliage(random), surface("trunk", "vegetation", Finish.ROUGH, vary(random, (0.08, 0.06, 0.04)))
    radius, clear, cover = random.uniform(1.2, 4.2), random.uniform(1.8, 3.6), random.uniform(0.7, 1.8)
    tall = radius * random.uniform(0.9, 1.6)
    fork, girth = np.array([*random.normal(0, 0.12, 2), clear + 0.3 * tall]), 0.05 + 0.06 * radius
    parts = [rod(bark, (0, 0, -0.3), fork, girth, 0.75 * girth)]
    if random.random() < 0.2:
        for share in np.linspace(0, 0.85, 5):
            width, height = 0.8 * radius * (1 - share), 0.6 * clear + 0.4 * tall + 2.2 * tall * share
            parts.append(_clump(random, foliage, (0, 0, height), (width, width, 0.45 * tall), leaf_size, 1.4 * cover))
        return join(parts)
    for offset in random.uniform(-0.55, 0.55, (5, 3)):
        centre, radii = offset * (radius, radius, tall) + (0, 0, clear + tall), 0.62 * np.array([radius, radius, tall])
        parts += [
            _clump(random, foliage, centre, radii, leaf_size, cover),
            rod(bark, fork, centre, 0.5 * girth, 0.02, 4),
        ]
    return join(parts)


def bush(random: Generator, leaf_size: float) -> Mesh:
    foliage, radius = _foliage(random), random.uniform(0.5, 2.0)
    radii = radius * random.uniform(0.7, 1.3, 3)
    centre = (0, 0, 0.6 * radii[2])
    return join(
        [ellipsoid(foliage, centre, 0.55 * radii), _clump(random, foliage, centre, radii, 0.75 * leaf_size, 1.8)]
    )


def hedge(random: Generator, x: Span, y: float) -> Mesh:
    foliage, height, half = _foliage(random), random.uniform(0.8, 2.6), random.uniform(0.35, 0.8)
    count = int(70 * (x[1] - x[0]) * (height + half))
    centres = random.uniform((x[0], y - half, 0), (x[1], y + half, height), (count, 3))
    if random.random() < 0.5:  # Untrimmed
        centres[:, 2] *= 1 + 0.25 * np.sin(centres[:, 0] * random.uniform(0.5, 2))
    core = box(foliage, (x[0] + 0.2, x[1] - 0.2), (y - 0.4 * half, y + 0.4 * half), (-0.3, 0.7 * height))
    return join([core, _leaves(random, foliage, centres, 0.36)])


def long_grass(random: Generator, grass: Surface, x: Span, y: Span, z: float) -> Mesh:
    count = int(random.uniform(2, 14) * (x[1] - x[0]) * abs(y[1] - y[0]))
    low, high = (x[0], min(y), z), (x[1], max(y), z + random.uniform(0.03, 0.25))
    return _leaves(random, grass, random.uniform(low, high, (count, 3)), 0.3)
