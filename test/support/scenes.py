from dataclasses import replace

import numpy as np

from roadscene.rig import Camera
from roadscene.simulation import KITTI_RIG, Drive, DriveSettings, mesh
from roadscene.simulation.course import Course
from roadscene.simulation.street import Street
from roadscene.simulation.surfaces import Finish, surface

_HALF_SIZE = Camera(360.0, 360.0, 304.5, 86.5, 620, 188)
SMALL_RIG = replace(KITTI_RIG, left=_HALF_SIZE, right=_HALF_SIZE)
CONCRETE = surface("building", "building", Finish.PAVING, (0.4, 0.4, 0.4))


class Ramp(Course):
    """A straight street that is level up to x = 10 m, and then climbs."""

    def __init__(self, slope):
        self.span, self._slope = (-60, 120), slope

    def bend(self, points):
        bent = points.copy()
        bent[..., 2] += self._slope * np.maximum(points[..., 0] - 10, 0)
        return bent


def open_road(*things, slope=0.0, rig=KITTI_RIG, seed=0):
    """A drive that starts at the origin of a wide road with only these meshes on it."""
    asphalt = surface("road", "road", Finish.ASPHALT, (0.14, 0.14, 0.14))
    road = mesh.sheet(asphalt, mesh.lattice(mesh.steps(-60, 120, 2), mesh.steps(-30, 30, 4), 0))
    return Drive(DriveSettings(frames=1, seed=seed), rig, Street(Ramp(slope), mesh.join([road, *things]), [], 0))
