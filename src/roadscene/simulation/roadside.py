"""One side of a street, block by block. It is laid out on the left (y > 0); the right side is its mirror image."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from roadscene.simulation import plants, structures, traffic
from roadscene.simulation.course import HALF_WIDTH
from roadscene.simulation.mesh import Mesh, Span, lattice, sheet, steps
from roadscene.simulation.surfaces import Finish, Surface, surface, vary


@dataclass(frozen=True)
class District:
    """The chances of each feature, and the sizes of the buildings."""

    sidewalk: float
    parking: float
    verge: float
    built: float
    boundary: float
    setback: Span
    storeys: tuple[int, int]
    gap: Span
    greenery: float
    people: float
    """Per metre of sidewalk."""


TOWN = District(0.97, 0.55, 0.25, 0.85, 0.3, (0, 5), (2, 5), (0, 3), 0.6, 0.05)
SUBURB = District(0.85, 0.35, 0.35, 0.75, 0.85, (2.5, 11), (1, 3), (3, 9), 1.6, 0.02)
COUNTRY = District(0.2, 0.05, 0.9, 0.08, 0.25, (8, 25), (1, 2), (5, 20), 1.9, 0.005)


class Roadside:
    def __init__(self, random: Generator, district: District, road: Surface, edge: float) -> None:
        self._random, self._district, self._road, self._edge = random, district, road, edge
        self._paving = surface(
            "sidewalk", "sidewalk", Finish.PAVING, vary(random, (0.27, 0.26, 0.24), (0.25, 0.19, 0.16))
        )
        self._grass = surface("terrain", "terrain", Finish.GRASS, vary(random, (0.08, 0.13, 0.03), (0.15, 0.14, 0.05)))
        self._parking = surface("parking", "road", Finish.PAVING, vary(random, (0.17, 0.165, 0.16)))
        self.parts: list[Mesh] = []
        self.footpaths: list[tuple[Span, float, float]] = []
        """Where people can walk: the span in x, then y and z."""

    def build(self, x: float, stop: float) -> None:
        while x < stop:
            end = x + self._random.uniform(30, 90)
            end = end if end < stop - 25 else stop
            self._block((x, end))
            x = end
            if x < stop and self._chance(0.55):
                x += self._random.uniform(5.5, 9)
                self._side_road((end, x))

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _ground(self, ground: Surface, x: Span, y: Span, z: float) -> None:
        """Lay a raised patch, with the faces of its kerb all round."""
        xs, ys = steps(*x, 2.5), y[0] + (y[1] - y[0]) * steps(0, 1, 4 / (y[1] - y[0])) ** 1.6
        nodes = lattice(xs, ys, z)
        if ground.finish == Finish.GRASS:
            nodes[1:-1, 1:-1, 2] += self._random.normal(0, 0.05, nodes[1:-1, 1:-1, 2].shape)
        nodes = np.pad(nodes, ((1, 1), (1, 1), (0, 0)), "edge")
        nodes[[0, -1], :, 2] = nodes[:, [0, -1], 2] = -0.3
        self.parts.append(sheet(ground, nodes))

    def _side_road(self, x: Span) -> None:
        self._ground(self._road, x, (self._edge, HALF_WIDTH), 0)
        for y in np.arange(self._edge + 9, 45, 6):
            if self._chance(0.4 * self._district.parking):
                self.parts.append(traffic.car(self._random).placed(x[0] + 1, y, 0, np.pi / 2))
        corner = structures.traffic_light if self._chance(0.4) else structures.sign
        self.parts.append(corner(self._random).placed(x[0] - 0.8, self._edge + 0.3))

    def _block(self, x: Span) -> None:
        random, district, y = self._random, self._district, self._edge
        kerb = random.uniform(0.04, 0.16)
        if self._chance(district.parking):
            y = self._parking_lane(x, y)
        self._furniture(x, y + 0.4, kerb)
        has_sidewalk = self._chance(district.sidewalk)
        if not has_sidewalk or self._chance(district.verge):
            y = self._verge(x, y, kerb if has_sidewalk else -0.03)
        if has_sidewalk:
            width = random.uniform(1.5, 4.5)
            self._ground(self._paving, x, (y, y + width), kerb)
            self.footpaths.append((x, y + width / 2, kerb))
            if self._chance(12 * district.people):
                bicycle = traffic.two_wheeler(random, ridden=False)
                self.parts.append(bicycle.placed(random.uniform(*x), y + width - 0.4, kerb, random.normal(0, 0.3)))
            y += width
        for lot in zip(edges := steps(*x, random.uniform(14, 30)), edges[1:], strict=False):
            self._lot(lot, y, kerb)

    def _parking_lane(self, x: Span, y: float) -> float:
        random, nose_in = self._random, self._chance(0.15)
        width, taken = (5.0 if nose_in else 2.1), random.uniform(0.2, 0.9)
        self._ground(self._parking if nose_in or self._chance(0.35) else self._road, x, (y, y + width), 0.01)
        at = x[0] + 1
        while at < x[1] - 6:
            parked = traffic.vehicle(random, 5 if nose_in else x[1] - at)
            length = 2.2 if nose_in else float(np.ptp(parked.triangles[..., 0]))
            if self._chance(taken):
                yaw = np.pi * (random.integers(2) + nose_in / 2) + random.normal(0, 0.03)
                self.parts.append(parked.placed(at + length / 2, y + width / 2 + random.normal(0.1, 0.08), 0, yaw))
            at += length + random.uniform(0.4, 1.8)
        return y + width

    def _verge(self, x: Span, y: float, z: float) -> float:
        random = self._random
        width = random.uniform(1, 4.5)
        self._ground(self._grass, x, (y, y + width), z)
        self.parts.append(plants.long_grass(random, self._grass, x, (y + 0.2, y + width - 0.2), z))
        if self._district is COUNTRY and self._chance(0.4):
            self.parts.append(structures.guard_rail(random, x, y + 0.6))
        elif self._chance(0.65):
            for at in np.arange(x[0] + 3, x[1] - 2, random.uniform(7, 16)):
                self.parts.append(plants.tree(random, 0.6).placed(at, y + 0.6 * width, z))
        return y + width

    def _furniture(self, x: Span, y: float, z: float) -> None:
        for make, spacing in ((structures.street_lamp, 38), (structures.sign, 45), (structures.bollard, 50)):
            for at in self._random.uniform(*x, self._random.poisson((x[1] - x[0]) / spacing)):
                self.parts.append(make(self._random).placed(at, y, z, self._random.normal(0, 0.15)))

    def _lot(self, x: Span, y: float, z: float) -> None:
        random, district = self._random, self._district
        built, setback = self._chance(district.built), random.uniform(*district.setback)
        paved = built and self._chance(0.75 if district is TOWN else 0.2)
        forecourt = surface("other-ground", "sidewalk", Finish.PAVING, self._paving.color)
        yard = [self._paving, self._parking, forecourt][random.integers(3)] if paved else self._grass
        if yard is self._parking:
            setback += 6
            for at in np.arange(x[0] + 1.5, x[1] - 1.5, 2.7):
                if self._chance(0.5):
                    self.parts.append(traffic.car(random).placed(at, y + 3, z, np.pi / 2))
        elif setback > 1.5 and self._chance(district.boundary):
            self._boundary((x[0] + random.choice([0, 3.5]), x[1]), y, z)
        self._ground(yard, x, (y, y + setback + 1), z)
        self._ground(self._grass, x, (y + setback + 1, HALF_WIDTH), z)

        footprints = [self._house(x, y + setback, z)] if built else []
        if self._chance(district.built) and y + setback < 24:
            footprints.append(self._house(x, y + setback + random.uniform(17, 22), z))
        lushness = district.greenery * random.uniform(0.1, 1.5) * (x[1] - x[0])
        for make, rate, reach in ((plants.tree, 0.3, 45), (plants.bush, 0.4, 22)):
            for _ in range(random.poisson(rate * lushness)):
                at, out = random.uniform(*x), min(y + 1.6 + reach * random.random() ** 1.7, HALF_WIDTH - 5)
                clear = not any(xs[0] - 1 < at < xs[1] + 1 and ys[0] - 1 < out < ys[1] + 1 for xs, ys in footprints)
                if clear and not (paved and out < y + setback + 1):
                    self.parts.append(make(random, 0.45 + 0.03 * out).placed(at, out, z))

    def _boundary(self, x: Span, y: float, z: float) -> None:
        random, kind = self._random, self._random.random()
        if kind < 0.6:
            make = structures.wall if kind < 0.2 else structures.fence
            self.parts.append(make(random, x, y + 0.05).placed(0, 0, z))
            if self._chance(0.5):
                self.parts.append(make(random, (0, random.uniform(4, 14)), 0).placed(x[1], y + 0.1, z, np.pi / 2))
        if kind > 0.4:
            self.parts.append(plants.hedge(random, x, y + 0.8).placed(0, 0, z))

    def _house(self, x: Span, y: float, z: float) -> tuple[Span, Span]:
        random, district = self._random, self._district
        gap, depth = min(random.uniform(*district.gap), 0.5 * (x[1] - x[0])), random.uniform(8, 13)
        length, storeys = x[1] - x[0] - gap, int(random.integers(*district.storeys, endpoint=True))
        yaw = random.normal(0, 0.12) if y > self._edge + 10 else 0
        self.parts.append(structures.building(random, length, depth, storeys).placed(x[0] + gap, y, z, yaw))
        if gap > 3 and self._chance(0.4):
            self.parts.append(traffic.car(random).placed(x[0] + gap / 2, y + 3.5, z, np.pi / 2))
        return (x[0] + gap, x[1]), (y, y + depth)
