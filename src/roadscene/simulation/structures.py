"""Buildings, walls, fences and street furniture. Each stands on z = 0 and faces the road, which lies towards -y."""

import numpy as np
from numpy.random import Generator

from roadscene.simulation.mesh import Mesh, Span, box, boxes, extrusion, join, lattice, rod, steps, taper
from roadscene.simulation.surfaces import BLACK, WHITE, Finish, Surface, any_color, surface, vary

_FOOTING = -1.0  # Reaches below uneven ground
_STOREY = 2.9


def building(random: Generator, length: float, depth: float, storeys: int) -> Mesh:
    """It covers x from 0 to `length` and y from 0 to `depth`."""
    tints = (0.7, 0.68, 0.6), (0.6, 0.5, 0.33), (0.3, 0.12, 0.08), (0.35, 0.35, 0.35), WHITE, (0.55, 0.4, 0.33)
    wall = surface(
        "building", "building", Finish.PLASTER if random.random() < 0.7 else Finish.PAVING, vary(random, *tints)
    )
    height, outline = storeys * _STOREY + random.uniform(0, 0.8), ((0.0, length), (0.0, depth))
    parts = [box(wall, *outline, (_FOOTING, height))]
    if random.random() < 0.7:
        roof = wall.like(vary(random, (0.22, 0.07, 0.04), (0.07, 0.07, 0.08)), Finish.ROUGH)
        eaves, hip = ((-0.4, length + 0.4), (-0.5, depth + 0.5)), random.choice([0, 0.3 * length])
        parts.append(taper(roof, (height, height + 0.35 * depth), eaves, ((hip, length - hip), (depth / 2, depth / 2))))

    pane, trim = wall.like(vary(random, (0.04, 0.05, 0.06), spread=0.5), Finish.WINDOW), wall.like(vary(random, WHITE))
    width, tall, pitch = random.uniform(0.9, 1.7), random.uniform(1.1, 1.7), random.uniform(2.3, 3.8)
    for floor in 1.7 + _STOREY * np.arange(storeys):
        front = lattice(np.arange(1.5, length - 1, pitch), [0], floor)
        ends = lattice([0, length], np.arange(1.8, depth - 1, 1.3 * pitch), floor)
        parts += [boxes(pane, front, (width, 0.1, tall)), boxes(trim, front, (width + 0.2, 0.06, tall + 0.2))]
        parts.append(boxes(pane, ends, (0.1, width, tall)))
        if floor > _STOREY and random.random() < 0.15:
            parts.append(boxes(trim, front[::2] - (0, 0.6, 1.1), (width + 1, 1.2, 1.0)))
    door = random.uniform(0.5, max(length - 2, 0.6))
    parts.append(box(wall.like(any_color(random), Finish.ROUGH), (door, door + 1.1), (-0.09, 0), (0, 2.2)))
    if random.random() < 0.35:  # A porch or a bay
        parts.append(box(wall, (door, min(door + 3.5, length)), (-random.uniform(0.4, 1.2), 0), (_FOOTING, _STOREY)))
    return join(parts)


def wall(random: Generator, x: Span, y: float) -> Mesh:
    stone = surface("fence", "wall", Finish.PAVING, vary(random, (0.35, 0.33, 0.3), (0.3, 0.16, 0.1)))
    height = random.uniform(0.5, 2.2)
    outline = [(y, _FOOTING), (y, height), (y + 0.3, height), (y + 0.3, _FOOTING)]
    piers = boxes(stone, lattice(x, [y + 0.15], height / 2), (0.35, 0.35, height + 0.1))
    return join([extrusion(stone, steps(*x, 3), outline), piers])


def fence(random: Generator, x: Span, y: float) -> Mesh:
    color = vary(random, (0.15, 0.09, 0.05), (0.25, 0.26, 0.27), (0.02, 0.06, 0.03), WHITE)
    slats, height = surface("fence", "fence", Finish.ROUGH, color), random.uniform(0.8, 2.0)
    pitch = random.uniform(0.12, 0.2)
    pickets = boxes(
        slats, lattice(steps(*x, pitch), [y], height / 2), (pitch * random.uniform(0.2, 0.95), 0.025, height)
    )
    posts = boxes(slats, lattice(steps(*x, 2.4), [y], height / 2), (0.09, 0.09, height + 0.1))
    rails = [extrusion(slats, steps(*x, 3), [(y + 0.02, z), (y + 0.02, z + 0.08)]) for z in (0.15, height - 0.25)]
    return join([pickets, posts, *rails])


def guard_rail(random: Generator, x: Span, y: float) -> Mesh:
    steel = surface("fence", "fence", Finish.PLASTER, vary(random, (0.35, 0.36, 0.38)))
    beam = extrusion(steel, steps(*x, 3), [(y, 0.42), (y - 0.08, 0.5), (y, 0.58), (y - 0.08, 0.66), (y, 0.74)])
    return join([beam, boxes(steel, lattice(steps(*x, 3), [y + 0.06], 0.25), (0.08, 0.1, 0.9))])


def _pole(random: Generator) -> Surface:
    return surface("pole", "pole", Finish.PLASTER, vary(random, (0.25, 0.26, 0.27), (0.06, 0.07, 0.07)))


def bollard(random: Generator) -> Mesh:
    return rod(_pole(random), (0, 0, -0.3), (0, 0, random.uniform(0.8, 1.2)), random.uniform(0.04, 0.08))


def street_lamp(random: Generator) -> Mesh:
    steel, height, reach = _pole(random), random.uniform(4, 9), random.uniform(0.1, 1.8)
    head = np.array([0, -reach, height + 0.3])
    lamp = boxes(steel.like(WHITE, Finish.LAMP), head, (0.25, 0.6, 0.12))
    return join([rod(steel, (0, 0, -0.3), (0, 0, height), 0.1, 0.05), rod(steel, (0, 0, height), head, 0.04), lamp])


def sign(random: Generator) -> Mesh:
    height, size = random.uniform(2.1, 3.0), random.uniform(0.3, 0.45)
    color = vary(random, (0.6, 0.02, 0.02), (0.02, 0.1, 0.55), (0.75, 0.55, 0.03), spread=0.1)
    face, sides = surface("traffic-sign", "traffic sign", Finish.PLASTER, color), int(random.choice([3, 4, 12, 12]))
    return join(
        [
            rod(_pole(random), (0, 0, -0.3), (0, 0, height), 0.035),
            rod(face, (-0.045, 0, height), (0.045, 0, height), size, sides=sides),
            rod(face.like(WHITE), (-0.05, 0, height), (0.05, 0, height), 0.6 * size, sides=sides),
        ]
    )


def traffic_light(random: Generator) -> Mesh:
    housing, height = surface("traffic-sign", "traffic light", Finish.PLASTER, BLACK), random.uniform(2.3, 3.2)
    lit = int(random.integers(3))
    color = [(0.02, 0.8, 0.3), (0.9, 0.5, 0.02), (0.9, 0.02, 0.02)][lit]
    lens = height + 0.17 + 0.29 * lit
    return join(
        [
            rod(_pole(random), (0, 0, -0.3), (0, 0, height), 0.06),
            box(housing, (-0.12, 0.12), (-0.17, 0.17), (height, height + 0.92)),
            rod(housing.like(color, Finish.LAMP), (-0.13, 0, lens), (0.13, 0, lens), 0.11),
        ]
    )
