"""A whole street: the road, its two sides, and what moves along it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from roadscene.simulation import plants, traffic
from roadscene.simulation.course import Course
from roadscene.simulation.mesh import Mesh, extrusion, join, lattice, sheet, steps
from roadscene.simulation.roadside import COUNTRY, SUBURB, TOWN, Roadside
from roadscene.simulation.surfaces import WHITE, Finish, Surface, surface, vary

BEHIND, AHEAD = 60.0, 110.0
"""Metres of street beyond the two ends of the drive."""


@dataclass(frozen=True, eq=False)
class Mover:
    mesh: Mesh
    x: float
    """Its place along the street at time 0."""
    speed: float


@dataclass(frozen=True, eq=False)
class Street:
    """Meshes are in the straight layout that `course` bends."""

    course: Course
    fixed: Mesh
    movers: list[Mover]
    lane: float
    """The y at which the sensors' vehicle drives."""


def build_street(random: Generator, seconds: float, speed: float, grade: float) -> Street:
    """Lay out a street for a drive of this duration, at this many metres a second, with slopes up to `grade`."""
    district = (TOWN, SUBURB, SUBURB, COUNTRY)[random.integers(4)]
    lanes, lane_width = (4 if random.random() < 0.25 else 2), random.uniform(2.7, 3.8)
    edge, start, stop = lanes * lane_width / 2, -BEHIND, seconds * speed + AHEAD
    road = surface("road", "road", Finish.ASPHALT, vary(random, (0.14, 0.14, 0.145)))
    parts = [sheet(road, lattice(steps(start, stop, 1.5), steps(-edge, edge, 0.9), 0))]
    if lanes > 2 or random.random() < 0.7:
        parts += _markings(random, road.like(WHITE), start, stop, lanes, lane_width)
    parts += [plants.tree(random, 1.6).placed(end, y) for end in (start, stop) for y in np.arange(-20, 21, 3.5)]

    movers = _traffic(random, seconds, speed, stop, lanes, lane_width)
    for mirror in (np.array([1, 1, 1], np.float32), np.array([1, -1, 1], np.float32)):
        side = Roadside(random, district if random.random() < 0.8 else SUBURB, road, edge)
        side.build(start, stop)
        built = join(side.parts)
        parts.append(Mesh(built.triangles * mirror, built.surfaces, built.colors))
        for span, y, z in side.footpaths:
            for x in random.uniform(*span, random.poisson(district.people * (span[1] - span[0]))):
                pace = float(random.choice([-1.3, 0, 1.3]))
                yaw = np.pi * (pace < 0) if pace else random.uniform(0, 2 * np.pi)
                movers.append(
                    Mover(traffic.person(random).placed(0, mirror[1] * y + random.normal(0, 0.2), z, yaw), x, pace)
                )
    course = Course(random, start, stop, edge + random.uniform(2, 7), grade)
    return Street(course, join(parts), movers, -lane_width / 2)


def _markings(
    random: Generator, paint: Surface, start: float, stop: float, lanes: int, lane_width: float
) -> list[Mesh]:
    def line(first: float, last: float, y: float, width: float = 0.14) -> Mesh:
        return extrusion(paint, steps(first, last, 1.5), [(y - width / 2, 0.012), (y + width / 2, 0.012)])

    edge, period = lanes * lane_width / 2, random.uniform(6, 12)
    dividers = lane_width * np.arange(1, lanes) - edge
    lines = [line(x, x + 3, y) for y in dividers for x in np.arange(start, stop - 3, period)]
    if random.random() < 0.6:
        lines += [line(start, stop, side * (edge - 0.2)) for side in (-1, 1)]
    for x in random.uniform(start, stop - 4, random.poisson((stop - start) / 250)):
        lines += [line(x, x + 3.5, y, 0.5) for y in np.arange(0.7 - edge, edge - 0.5)]
    return lines


def _traffic(
    random: Generator, seconds: float, speed: float, stop: float, lanes: int, lane_width: float
) -> list[Mover]:
    """Each lane has one speed, and the sensors' own lane has theirs, so nothing collides."""
    movers, spacing = [], random.uniform(20, 160)
    for y in lane_width * (np.arange(lanes) + 0.5 - lanes / 2):
        own_lane = -lane_width < y < 0
        pace = speed if own_lane else speed * random.uniform(0.3, 1.1) * -np.sign(y)
        x = -BEHIND - max(pace, 0) * seconds
        while (x := x + 13 + random.exponential(spacing)) < stop - min(pace, 0) * seconds:
            if not (own_lane and abs(x) < 12):
                mesh = traffic.two_wheeler(random, ridden=True) if random.random() < 0.18 else traffic.vehicle(random)
                movers.append(Mover(mesh.placed(0, y + random.normal(0, 0.12), 0, np.pi * (y > 0)), x, pace))
    return movers
