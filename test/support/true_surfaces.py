"""Judging a map against a simulated street's own triangles."""

import numpy as np
from scipy.spatial import KDTree

from roadscene.mapping import Completion, Mapper, Observation


def mapped(frames, config, pipeline=None, to_keep=True):
    mapper = Mapper(config.map, keeps=True)
    for frame in frames:
        completion = pipeline and Completion.of_voxels(pipeline(frame).voxels)
        mapper.add(Observation.of_frame(frame, None, completion, config), frame.odom_from_base, [])
    return mapper.window.snapshot(to_keep)


class TrueSurfaces:
    """What stands still within `reach` metres of the drive, as points a few centimetres apart."""

    def __init__(self, drive, reach):
        self._path = KDTree([drive.pose(number)[:2, 3] for number in range(drive.settings.frames)])
        self._reach, triangles = reach, drive.street.course.bend(drive.street.fixed.triangles)
        sides = triangles[:, 1:] - triangles[:, :1]
        near = self._path.query(triangles[:, 0, :2])[0] < reach + 1 + np.linalg.norm(sides, axis=2).max(axis=1)
        self._triangles, sides, random = triangles[near], sides[near], np.random.default_rng(0)
        areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
        self._owners = np.repeat(np.arange(len(areas)), np.ceil(250 * areas).astype(int))
        shares = random.random((len(self._owners), 2), np.float32)
        shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
        self.points = self._triangles[self._owners, 0] + np.einsum("ns,nsa->na", shares, sides[self._owners])

    def covers(self, points):
        return self._path.query(points[:, :2])[0] < self._reach

    def distances(self, points):
        """To the triangles of the nearest few samples, which is never less than to the whole street."""
        nearest = KDTree(self.points, balanced_tree=False, compact_nodes=False).query(points, 4)[1]
        corners, points = self._triangles[self._owners[nearest]].astype(float), points[:, None, None]
        edges, offsets = np.roll(corners, -1, axis=2) - corners, points - corners
        along = ((offsets * edges).sum(axis=3) / ((edges**2).sum(axis=3) + 1e-12)).clip(0, 1)
        to_edges = np.linalg.norm(offsets - along[..., None] * edges, axis=3).min(axis=2)
        normals = np.cross(edges[:, :, :1], edges[:, :, 1:2])
        above = ((np.cross(edges, offsets) * normals).sum(axis=3) > 0).all(axis=2)
        to_planes = np.abs((offsets * normals).sum(axis=3)[..., 0]) / (np.linalg.norm(normals[:, :, 0], axis=2) + 1e-12)
        return np.where(above, to_planes, to_edges).min(axis=1)
