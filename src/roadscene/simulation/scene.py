"""A street at one moment, ready for rays. Embree casts them."""

from dataclasses import dataclass

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import require_extra
from roadscene.kernels import kernel
from roadscene.simulation.mesh import Mesh, join
from roadscene.simulation.street import Street
from roadscene.simulation.surfaces import FINISHES

_MOVER_RANGE = 120.0


@dataclass(frozen=True, eq=False)
class Hits:
    """What each of n rays met."""

    distance: Array
    """[n] `float32` in lengths of the ray's direction; infinite where it met nothing."""
    surfaces: Array
    """[n, 3] `uint8`: voxel class, image class, finish."""
    colors: Array
    normals: Array
    """[n, 3] unit vectors that face the ray."""
    layout_points: Array
    """[n, 3] positions before bending and moving, which textures stick to."""

    @property
    def finishes(self) -> Array:
        finishes: Array = FINISHES[self.surfaces[:, 2]]
        return finishes


class _Layer:
    def __init__(self, mesh: Mesh, world_triangles: Array) -> None:
        from embreex import mesh_construction, rtcore_scene

        self.mesh, self._embree = mesh, rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._embree, world_triangles)
        # The first ray builds the tree, which two threads must not do at once.
        self.run(np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32))

    def run(self, origins: Array, directions: Array) -> tuple[Array, ...]:
        found = self._embree.run(origins, directions, output=1)
        return found["primID"], found["tfar"], found["u"], found["v"], found["Ng"]


class World:
    def __init__(self, street: Street) -> None:
        require_extra("simulation", "embreex", "The simulator")
        self.street = street
        self._fixed = _Layer(street.fixed, street.course.bend(street.fixed.triangles))

    def at(self, seconds: float, viewer_x: float) -> "Scene":
        placed = [(mover.mesh, mover.x + mover.speed * seconds) for mover in self.street.movers]
        first, last = self.street.course.span
        near = [(mesh, x) for mesh, x in placed if abs(x - viewer_x) < _MOVER_RANGE and first < x < last]
        if not near:
            return Scene(self._fixed, None, np.empty((0, 4), np.float32))
        bodies = [self.street.course.bend(mesh.placed(x, 0).triangles) for mesh, x in near]
        low, high = (np.array([limit(body, axis=(0, 1)) for body in bodies]) for limit in (np.min, np.max))
        spheres = np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])
        return Scene(self._fixed, _Layer(join([mesh for mesh, _ in near]), np.concatenate(bodies)), spheres)


@dataclass(frozen=True, eq=False)
class Scene:
    _fixed: _Layer
    _moving: _Layer | None
    _mover_spheres: Array

    def cast(self, origins: Array, directions: Array) -> Hits:
        """Cast [n, 3] directions from one origin or from [n, 3] origins, in the world's frame."""
        origins, directions = (
            np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(origins, directions)
        )
        count = len(directions)
        hits = Hits(
            np.full(count, np.inf, np.float32),
            np.zeros((count, 3), np.uint8),
            *(np.zeros((count, 3), np.float32) for _ in range(3)),
        )

        def record(layer: _Layer, rays: Array, found: tuple[Array, ...]) -> None:
            mesh = layer.mesh.triangles, layer.mesh.surfaces, layer.mesh.colors
            _keep_nearer(rays, directions, found, mesh, tuple(vars(hits).values()))

        record(self._fixed, np.arange(count), self._fixed.run(origins, directions))
        if self._moving and len(rays := np.flatnonzero(_passes_near(origins, directions, self._mover_spheres))):
            record(self._moving, rays, self._moving.run(origins[rays], directions[rays]))
        return hits


@kernel
def _passes_near(origins: Array, directions: Array, spheres: Array) -> Array:
    near = np.zeros(len(origins), np.bool_)
    for sphere in spheres:
        centre_x, centre_y, centre_z, radius = sphere
        for ray in range(len(origins)):
            x, y, z = centre_x - origins[ray, 0], centre_y - origins[ray, 1], centre_z - origins[ray, 2]
            u, v, w = directions[ray, 0], directions[ray, 1], directions[ray, 2]
            along = max(x * u + y * v + z * w, np.float32(0))
            near[ray] |= (x * x + y * y + z * z - radius * radius) * (u * u + v * v + w * w) <= along * along
    return near


@kernel
def _keep_nearer(
    rays: Array, directions: Array, found: tuple[Array, ...], mesh: tuple[Array, ...], hits: tuple[Array, ...]
) -> None:
    indices, distances, us, vs, normals = found
    triangles, surfaces, colors = mesh
    hit_distances, hit_surfaces, hit_colors, hit_normals, hit_points = hits
    for at, ray in enumerate(rays):
        index, u, v = indices[at], us[at], vs[at]
        if index < 0 or distances[at] >= hit_distances[ray]:
            continue
        hit_distances[ray] = distances[at]
        x, y, z = normals[at, 0], normals[at, 1], normals[at, 2]
        facing = x * directions[ray, 0] + y * directions[ray, 1] + z * directions[ray, 2]
        scale = np.copysign(1 / np.sqrt(x * x + y * y + z * z + 1e-30), -facing)
        for axis in range(3):
            hit_surfaces[ray, axis], hit_colors[ray, axis] = surfaces[index, axis], colors[index, axis]
            hit_normals[ray, axis] = normals[at, axis] * scale
            first, second, third = triangles[index, 0, axis], triangles[index, 1, axis], triangles[index, 2, axis]
            hit_points[ray, axis] = first + u * (second - first) + v * (third - first)
