"""A spinning lidar, with range noise and lost returns."""

from functools import cache

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.geometry import transform_points
from roadscene.simulation.scene import Scene
from roadscene.simulation.surfaces import LIDAR_RANGE, RETURN_RATE

MAX_RANGE = 80.0
_COLUMNS = 2048
_RANGE_NOISE = 0.02
_BEAM_NOISE = 0.015  # Each laser's own error in range


@cache
def beam_directions(beams: int) -> Array:
    """Return [beams, columns, 3] unit vectors. 64 beams are spaced as KITTI's; other counts are spaced evenly."""
    if beams == 64:
        degrees = np.concatenate([np.linspace(2.4, -8.0, 32), np.linspace(-8.5, -23.3, 32)])
    else:
        top, bottom = (15.0, -15.0) if beams <= 16 else (10.0, -30.0) if beams < 64 else (22.5, -22.5)
        degrees = np.linspace(top, bottom, beams)
    elevation, azimuth = np.radians(degrees)[:, None], np.linspace(0, 2 * np.pi, _COLUMNS, endpoint=False)
    parts = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
    return np.stack(np.broadcast_arrays(*parts), axis=-1).astype(np.float32)


def sweep(scene: Scene, world_from_lidar: Array, beams: int, random: Generator) -> tuple[Array, Array]:
    """Return [n, 4] points with reflectance in the lidar's frame, and their [n] learning ids."""
    directions = beam_directions(beams).reshape(-1, 3)
    world_directions = transform_points(world_from_lidar * (1, 1, 1, 0), directions)
    hits = scene.cast(world_from_lidar[:3, 3], world_directions)
    finishes, facing = hits.finishes, np.abs(np.einsum("ij,ij->i", hits.normals, world_directions))
    # The echo weakens with the square of the range, and at a glancing angle.
    reach = finishes[:, LIDAR_RANGE] * np.sqrt(facing + 0.03) * (0.8 + 0.5 * random.random(len(facing), np.float32))
    returned = hits.distance < np.minimum(reach, MAX_RANGE)
    kept = np.flatnonzero(returned & (random.random(len(facing), np.float32) < finishes[:, RETURN_RATE]))
    errors = random.normal(0, _BEAM_NOISE, beams)[kept // _COLUMNS] + random.normal(0, _RANGE_NOISE, len(kept))
    scan = np.empty((len(kept), 4), np.float32)
    scan[:, :3] = directions[kept] * (hits.distance[kept] + errors.astype(np.float32))[:, None]
    scan[:, 3] = np.minimum(0.15 + hits.colors[kept, 1], 1)
    return scan, hits.surfaces[kept, 0]
