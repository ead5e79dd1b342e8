"""Building triangle meshes from simple shapes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadscene.arrays import Array
from roadscene.simulation.surfaces import Surface

Point = Sequence[float] | Array
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Mesh:
    triangles: Array
    """[n, 3 corners, 3] `float32` metres."""
    surfaces: Array
    """[n, 3] `uint8`: voxel class, image class, finish."""
    colors: Array
    """[n, 3] `float32`."""

    def placed(self, x: float, y: float, z: float = 0, yaw: float = 0) -> "Mesh":
        cos, sin = np.cos(yaw), np.sin(yaw)
        turned = self.triangles @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
        return Mesh(turned + np.array([x, y, z], np.float32), self.surfaces, self.colors)


def join(meshes: Sequence[Mesh]) -> Mesh:
    return Mesh(
        *(np.concatenate([getattr(mesh, part) for mesh in meshes]) for part in ("triangles", "surfaces", "colors"))
    )


def triangles(surface: Surface, corners: Array, shades: Array | float = 1.0) -> Mesh:
    corners = corners.reshape(-1, 3, 3).astype(np.float32)
    surfaces, colors = np.empty((len(corners), 3), np.uint8), np.empty((len(corners), 3), np.float32)
    surfaces[:], colors[:] = surface[:3], np.multiply.outer(shades, surface.color)
    return Mesh(corners, surfaces, colors)


def sheet(surface: Surface, nodes: Array) -> Mesh:
    """Cover a [..., rows, columns, 3] lattice of points."""
    a, b, c, d = nodes[..., :-1, :-1, :], nodes[..., 1:, :-1, :], nodes[..., 1:, 1:, :], nodes[..., :-1, 1:, :]
    return triangles(surface, np.stack([a, b, c, a, c, d], axis=-2))


def lattice(xs: Point, ys: Point, z: Array | float) -> Array:
    nodes = np.empty((len(xs), len(ys), 3))
    nodes[..., 0], nodes[..., 1], nodes[..., 2] = np.asarray(xs)[:, None], ys, z
    return nodes


def steps(start: float, stop: float, longest: float) -> Array:
    """Cut a span into equal pieces, so that what is built on it can follow bends and slopes."""
    return np.linspace(start, stop, max(int(np.ceil(abs(stop - start) / longest)), 1) + 1)


def extrusion(surface: Surface, xs: Point, profile: Sequence[Span]) -> Mesh:
    """Sweep a (y, z) outline along x."""
    ys, zs = np.array(profile).T
    return sheet(surface, lattice(xs, ys, zs))


def taper(surface: Surface, z: Span, bottom: tuple[Span, Span], top: tuple[Span, Span]) -> Mesh:
    """A closed solid between two level rectangles, each given by its spans in x and y."""
    corners = np.array(
        [(x, y, height) for height, (xs, ys) in zip(z, (bottom, top), strict=True) for x in xs for y in ys]
    )
    return triangles(surface, corners[_BOX_CORNERS])


_BOX_FACES = np.array([(0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)])
_BOX_CORNERS = _BOX_FACES[:, [0, 1, 2, 0, 2, 3]]


def box(surface: Surface, x: Span, y: Span, z: Span) -> Mesh:
    return taper(surface, z, (x, y), (x, y))


def boxes(surface: Surface, centres: Array, size: Point) -> Mesh:
    """Equal boxes around [..., 3] centres."""
    x, y, z = ((-side / 2, side / 2) for side in size)
    return triangles(surface, centres.reshape(-1, 1, 1, 3) + box(surface, x, y, z).triangles)


def rod(
    surface: Surface, start: Point, end: Point, radius: float, end_radius: float | None = None, sides: int = 7
) -> Mesh:
    """A closed cylinder or cone."""
    ends = np.array([start, start, end, end], float)
    # The last two rows of V are at right angles to the axis.
    across = np.linalg.svd(ends[2:3] - ends[:1])[2][1:]
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) @ across
    radii = np.array([0, radius, radius if end_radius is None else end_radius, 0])
    return sheet(surface, ends[:, None] + radii[:, None, None] * ring)


def ellipsoid(surface: Surface, centre: Point, radii: Point) -> Mesh:
    return sheet(surface, _SPHERE * radii + centre)


_LATITUDES, _LONGITUDES = np.meshgrid(np.linspace(0, np.pi, 6), np.linspace(0, 2 * np.pi, 9))
_SPHERE = np.stack(
    [np.sin(_LATITUDES) * np.cos(_LONGITUDES), np.sin(_LATITUDES) * np.sin(_LONGITUDES), np.cos(_LATITUDES)], axis=-1
)
