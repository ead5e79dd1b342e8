"""Vehicles and people. Each stands on z = 0 at the origin and faces along x."""

import numpy as np
from numpy.random import Generator

from roadscene.simulation.mesh import Mesh, box, boxes, ellipsoid, join, rod, taper
from roadscene.simulation.surfaces import BLACK, WHITE, Finish, Surface, any_color, surface, vary

_GLASS = (0.015, 0.02, 0.025)


def vehicle(random: Generator, longest: float = 12.0) -> Mesh:
    """Usually a car; sometimes a truck or a bus, where it fits."""
    draw = random.random()
    if draw < 0.06 and longest >= 8:
        return truck(random)
    return bus(random) if draw < 0.1 and longest >= 12 else car(random)


def car(random: Generator) -> Mesh:
    paint = surface("car", "car", Finish.PAINT, any_color(random))
    # Length, waist and roof height, and where the cabin starts and ends as shares of the length.
    shapes = [(4.6, 0.92, 1.43, 0.16, 0.72), (4.0, 0.92, 1.47, 0.02, 0.74), (4.6, 1.05, 1.68, 0.02, 0.72)]
    shapes += [(4.6, 0.92, 1.47, 0.02, 0.72), (3.5, 0.9, 1.48, 0.02, 0.78), (5.0, 1.15, 1.95, 0.0, 0.86)]
    length, waist, roof, back, front = np.array(shapes[random.integers(len(shapes))]) * random.uniform(0.96, 1.04, 5)
    end, side = length / 2, random.uniform(0.84, 0.94)
    sill, shoulder = ((-end, end), (-side, side)), ((-end + 0.08, end - 0.3), (-side + 0.06, side - 0.06))
    back, front = (back - 0.5) * length + 0.08, (front - 0.5) * length
    cabin, top = ((back, front), shoulder[1]), ((back + 0.45, front - 0.7), (-side + 0.24, side - 0.24))
    parts = [
        taper(paint, (0.2, 0.4), ((-end + 0.2, end - 0.15), shoulder[1]), sill),
        box(paint, *sill, (0.4, 0.68)),
        taper(paint, (0.68, waist), sill, shoulder),
        taper(paint.like(_GLASS, Finish.GLASS), (waist, roof - 0.05), cabin, top),
        box(paint, *top, (roof - 0.05, roof)),
    ]
    for share in (0, 0.45, 1):
        low, high = np.interp(share, (0, 1), cabin[0]), np.interp(share, (0, 1), top[0])
        parts += [
            rod(paint, (low, y * cabin[1][1], waist), (high, y * top[1][1], roof - 0.04), 0.05, sides=4)
            for y in (-1, 1)
        ]
    return join(parts + _running_gear(paint, end, side, 0.32))


def truck(random: Generator) -> Mesh:
    paint = surface("truck", "truck", Finish.PAINT, any_color(random))
    end, side, height = random.uniform(3, 4), random.uniform(1.05, 1.22), random.uniform(2.6, 3.7)
    across = (-side, side)
    return join(
        [
            box(
                paint.like(vary(random, WHITE, any_color(random)), Finish.PLASTER),
                (-end, end - 1.9),
                across,
                (0.95, height),
            ),
            box(paint.like(BLACK), (-end, end), (-0.8, 0.8), (0.45, 0.95)),
            box(paint, (end - 1.75, end), across, (0.45, 2.5)),
            box(paint.like(_GLASS, Finish.GLASS), (end - 1, end + 0.02), (-side - 0.02, side + 0.02), (1.55, 2.25)),
            *_running_gear(paint, end, side, 0.45),
        ]
    )


def bus(random: Generator) -> Mesh:
    paint = surface("other-vehicle", "bus", Finish.PAINT, any_color(random))
    end, glass = random.uniform(4.2, 5.8), paint.like(_GLASS, Finish.GLASS)
    panes = np.array([(x, 0, 1.95) for x in np.arange(-end + 1, end - 0.6, 1.45)])
    return join(
        [
            box(paint, (-end, end), (-1.22, 1.22), (0.35, 3.0)),
            boxes(glass, panes, (1.3, 2.48, 1.1)),
            box(glass, (-end - 0.02, end + 0.02), (-1.08, 1.08), (1.35, 2.6)),
            *_running_gear(paint, end, 1.22, 0.48),
        ]
    )


def _running_gear(paint: Surface, end: float, side: float, wheel: float) -> list[Mesh]:
    """Wheels, lamps and number plates."""
    parts = [box(paint.like(WHITE), (-end - 0.01, end + 0.01), (-0.26, 0.26), (0.46, 0.58))]
    for y in (-1, 1):
        for x in (-0.62 * end, 0.62 * end):
            inner, outer = (x, y * (side - 0.22), wheel), (x, y * (side + 0.01), wheel)
            parts.append(rod(paint.like(BLACK, Finish.ROUGH), inner, outer, wheel, sides=10))
            parts.append(rod(paint.like((0.35, 0.35, 0.36)), outer, (x, y * (side + 0.02), wheel), 0.6 * wheel))
        for x, color in ((0.07 - end, (0.35, 0.01, 0.01)), (end - 0.09, WHITE)):
            parts.append(
                boxes(paint.like(color, Finish.LAMP), np.array([x, y * (side - 0.22), 0.72]), (0.18, 0.34, 0.14))
            )
    return parts


def person(random: Generator, height: float | None = None) -> Mesh:
    height = height or (random.uniform(1.55, 1.92) if random.random() < 0.88 else random.uniform(1.0, 1.4))
    figure = _figure(random, surface("person", "person", Finish.ROUGH, BLACK), lean=0, stride=random.uniform(0, 0.35))
    return Mesh(figure.triangles * np.float32(height / 1.75), figure.surfaces, figure.colors)


def _figure(random: Generator, body: Surface, lean: float, stride: float) -> Mesh:
    top, legs = body.like(any_color(random)), body.like(vary(random, (0.03, 0.04, 0.09), BLACK, (0.2, 0.17, 0.12)))
    parts = [
        rod(top, (0, 0, 0.85), (lean, 0, 1.48), 0.17, 0.19),
        ellipsoid(body.like(vary(random, (0.5, 0.3, 0.22), (0.15, 0.08, 0.05))), (lean, 0, 1.62), (0.1, 0.09, 0.13)),
    ]
    for y in (-1, 1):
        parts.append(rod(legs, (y * stride, y * 0.1, 0), (0, y * 0.09, 0.9), 0.06, 0.1))
        parts.append(rod(top, (lean, y * 0.22, 1.44), (2 * lean - 0.6 * y * stride, y * 0.27, 0.85), 0.055, 0.045))
    return join(parts)


def two_wheeler(random: Generator, ridden: bool) -> Mesh:
    motorised = random.random() < 0.3
    kind, rider = ("motorcycle", "motorcyclist") if motorised else ("bicycle", "bicyclist")
    frame = surface(rider if ridden else kind, kind, Finish.PAINT, any_color(random))
    tyre, thickness = frame.like(BLACK, Finish.ROUGH), 0.07 if motorised else 0.03
    rim = [(0.33 * np.cos(angle), 0.35 + 0.33 * np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 9)]
    parts = [
        rod(tyre, (hub + rim[at][0], 0, rim[at][1]), (hub + rim[at + 1][0], 0, rim[at + 1][1]), thickness, sides=3)
        for hub in (-0.56, 0.56)
        for at in range(8)
    ]
    rear, crank, seat, stem, front = (-0.56, 0, 0.35), (-0.1, 0, 0.3), (-0.25, 0, 0.92), (0.4, 0, 1.0), (0.56, 0, 0.35)
    tubes = (rear, crank), (rear, seat), (crank, seat), (crank, stem), (seat, stem), (stem, front)
    parts += [
        rod(frame, start, end, thickness, sides=4) for start, end in (*tubes, ((0.4, -0.3, 1.02), (0.4, 0.3, 1.02)))
    ]
    if motorised:
        parts.append(ellipsoid(frame, (0, 0, 0.62), (0.8, 0.24, 0.32)))
    if ridden:
        parts.append(_figure(random, surface(rider, "rider", Finish.ROUGH, BLACK), 0.28, 0.15).placed(-0.2, 0, 0.1))
    return join(parts)
