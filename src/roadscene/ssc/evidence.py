"""What the sensors measured, voxel by voxel, and the form in which the network takes it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from roadscene.arrays import Array
from roadscene.formulas import Value, formula, smaller, sqrt, where
from roadscene.geometry import apply
from roadscene.grid import LAYERS, Grid
from roadscene.kernels import Workers, kernel
from roadscene.maps import Depth, Source, sampling_step
from roadscene.rig import Camera
from roadscene.ssc import rays

RESOLVED_METRES = 0.5
"""Depth counts as measured only while its standard deviation is below this."""
PLANES = 6
"""Of LAYERS channels each: lidar hits in each quarter of a pillar, crossed voxels, and depth."""
USEFUL_METRES = 6.0
_SURFACE_COVER = 0.15  # The share of a voxel's face that measured pixels must fill
ENOUGH_HITS = 800  # With more, depth only blurs what the network makes of the lidar
COVERED = 1 << 12  # What the pixels of a surface add up to
LIDAR_REACH = 2, 2, 1
"""Voxels. Within its own error of a return, a camera's surface is that same one, placed worse."""
CROSSED_LEVEL = 24
_FILLED = int(Source.FILLED)


@dataclass(frozen=True, eq=False)
class Evidence:
    """[x, y, z] `uint8` grids."""

    hits: Array
    """Lidar returns, as `rays.mark_hits` writes them."""
    crossed: Array
    surfaces: Array
    """Not 0 where measured depth shows a surface."""
    cover: Array
    """[x / 2, y / 2, z] `float32`: the area of all depth pixels in each 2 x 2 voxels, in faces of a voxel.

    It is 0 beside a lidar of more than a few beams.
    """

    def pillars(self, workers: Workers) -> Array:
        """Return the network's input: [x / 2, y / 2, PLANES * LAYERS] `uint8`."""
        pillars = np.empty((*self.cover.shape[:2], PLANES * LAYERS), np.uint8)
        workers.over_rows(_fill_pillars, len(pillars), self.hits, self.crossed, self.cover, pillars)
        return pillars


def gather_evidence(
    grid: Grid, lidar: tuple[Array, Array] | None, camera: tuple[Depth, Camera, Array] | None, workers: Workers
) -> Evidence:
    """Voxelise (points, `model_from_lidar`) and (depth, its camera, `model_from_camera`), whichever are given."""
    hits, crossed, surfaces = (np.zeros(grid.shape, np.uint8) for _ in range(3))
    cover = np.zeros((grid.shape[0] // 2, grid.shape[1] // 2, LAYERS), np.float32)

    def from_lidar(points: Array, model_from_lidar: Array) -> tuple[Array, Array, Array]:
        matrix = grid.index_from(model_from_lidar)
        return rays.mark_hits(points, matrix, hits)[0], matrix, hits

    def from_camera(depth: Depth, model: Camera, model_from_camera: Array) -> tuple[Array, Array, Array]:
        matrix, step = grid.index_from(model_from_camera), sampling_step(depth.metres.size)
        maps = depth.metres, depth.source, depth.uncertainty
        return _mark_depth(*maps, step, model.intrinsics, matrix, grid.voxel_size, cover, surfaces), matrix, surfaces

    jobs = [partial(from_lidar, *lidar)] if lidar else []
    jobs += [partial(from_camera, *camera)] if camera else []
    # Free space is the lidar's to measure where there is one.
    (ends, matrix, marked), *others = workers.map(lambda job: job(), jobs)
    if others and np.count_nonzero(hits) >= ENOUGH_HITS:
        cover[:] = 0
        _leave_to_lidar(others[0][0], hits, surfaces)
    workers.over_rows(rays.trace, len(ends), ends, rays.origin_of(matrix), marked, crossed)
    return Evidence(hits, crossed, surfaces, cover)


@formula
def pixel_weights(area: Value, source: Value, error: Value) -> tuple[Value, Value]:
    """Return what a pixel of this area, in faces of a voxel, adds to the cover and towards COVERED."""
    share = smaller(area * np.float32(COVERED / _SURFACE_COVER) + np.float32(1), np.float32(COVERED))
    measured = (source != _FILLED) & (error < RESOLVED_METRES)
    return where(source == _FILLED, area * np.float32(0.25), area), where(measured, share, np.float32(0))


@formula
def cover_level(cover: Value) -> Value:
    return smaller(sqrt(cover) * np.float32(170), np.float32(255))


@kernel
def _mark_depth(
    metres: Array,
    source: Array,
    uncertainty: Array,
    step: int,
    intrinsics: tuple[float, float, float, float],
    index_from_camera: Array,
    voxel_size: float,
    cover: Array,
    surfaces: Array,
) -> Array:
    """Fill `cover` and `surfaces`, and return the ends of the rays to the surfaces."""
    fx, fy, cx, cy = intrinsics
    area_per_square_metre = np.float32(step * step / (fx * fy * voxel_size**2))
    across = ((np.arange(metres.shape[1]) - cx) / fx).astype(np.float32)
    measured = np.zeros(surfaces.shape, np.uint16)
    ends, count = np.empty(((metres.shape[0] // step + 1) * (metres.shape[1] // step + 1), 3), np.float32), 0
    for v in range(0, metres.shape[0], step):
        down = np.float32((v - cy) / fy)
        for u in range(0, metres.shape[1], step):
            depth, error = metres[v, u], uncertainty[v, u]
            if not (depth > 0 and error < USEFUL_METRES):
                continue
            x, y, z = apply(index_from_camera, across[u] * depth, down * depth, depth)
            if not rays.inside(surfaces.shape, x, y, z):
                continue
            i, j, k = np.uintp(x), np.uintp(y), np.uintp(z)
            area, share = pixel_weights(area_per_square_metre * depth * depth, source[v, u], error)
            cover[np.uintp(x / 2), np.uintp(y / 2), k] += area
            if share and measured[i, j, k] < COVERED:
                measured[i, j, k] += np.uint16(share)
                if measured[i, j, k] >= COVERED:
                    surfaces[i, j, k] = rays.hit_level(z)
                    ends[count, 0], ends[count, 1], ends[count, 2] = x, y, z
                    count += 1
    return ends[:count]


@kernel
def _leave_to_lidar(ends: Array, hits: Array, surfaces: Array) -> None:
    ahead, beside, up = LIDAR_REACH
    for end in ends:
        x, y, z = int(end[0]), int(end[1]), int(end[2])
        for i in range(max(x - ahead, 0), min(x + ahead + 1, hits.shape[0])):
            for j in range(max(y - beside, 0), min(y + beside + 1, hits.shape[1])):
                if hits[i, j, max(z - up, 0)] | hits[i, j, z] | hits[i, j, min(z + up, LAYERS - 1)]:
                    surfaces[x, y, z] = 0


@kernel
def _fill_pillars(first: int, stop: int, hits: Array, crossed: Array, cover: Array, pillars: Array) -> None:
    for i in range(first, stop):
        for j in range(pillars.shape[1]):
            x, y = 2 * i, 2 * j
            for quarter in range(4):
                for z in range(LAYERS):
                    pillars[i, j, quarter * LAYERS + z] = hits[x + quarter // 2, y + quarter % 2, z]
            for z in range(LAYERS):
                count = crossed[x, y, z] + crossed[x, y + 1, z] + crossed[x + 1, y, z] + crossed[x + 1, y + 1, z]
                pillars[i, j, 4 * LAYERS + z] = np.uint8(count) * np.uint8(CROSSED_LEVEL)
            for z in range(LAYERS):
                pillars[i, j, 5 * LAYERS + z] = cover_level(cover[i, j, z])
