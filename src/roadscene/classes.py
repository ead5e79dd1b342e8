"""The two class lists: Cityscapes' train ids for pixels, and SemanticKITTI's learning ids for points and voxels."""

from collections.abc import Mapping

import numpy as np

from roadscene.arrays import Array

IGNORE = 255
"""A pixel or voxel of the truth that is not scored."""
FREE = 0
UNCLASSIFIED = 254
"""A point or a voxel of the truth that is occupied by something of no known class."""

# Name: Cityscapes' label id, colour, and the voxel classes that such a pixel can show.
_IMAGE = {
    "road": (7, (128, 64, 128), ("road", "parking")),
    "sidewalk": (8, (244, 35, 232), ("sidewalk", "other-ground")),
    "building": (11, (70, 70, 70), ("building",)),
    "wall": (12, (102, 102, 156), ("fence", "building")),
    "fence": (13, (190, 153, 153), ("fence",)),
    "pole": (17, (153, 153, 153), ("pole",)),
    "traffic light": (19, (250, 170, 30), ("traffic-sign", "pole")),
    "traffic sign": (20, (220, 220, 0), ("traffic-sign",)),
    "vegetation": (21, (107, 142, 35), ("vegetation", "trunk")),
    "terrain": (22, (152, 251, 152), ("terrain",)),
    "sky": (23, (70, 130, 180), ()),
    "person": (24, (220, 20, 60), ("person",)),
    "rider": (25, (255, 0, 0), ("bicyclist", "motorcyclist")),
    "car": (26, (0, 0, 142), ("car",)),
    "truck": (27, (0, 0, 70), ("truck", "other-vehicle")),
    "bus": (28, (0, 60, 100), ("other-vehicle",)),
    "train": (31, (0, 80, 100), ("other-vehicle",)),
    "motorcycle": (32, (0, 0, 230), ("motorcycle", "motorcyclist")),
    "bicycle": (33, (119, 11, 32), ("bicycle", "bicyclist")),
}
# Name: SemanticKITTI's raw ids (the first is the one written), and colour.
_VOXEL = {
    "free": ((), (0, 0, 0)),
    "car": ((10, 252), (100, 150, 245)),
    "bicycle": ((11,), (100, 230, 245)),
    "motorcycle": ((15,), (30, 60, 150)),
    "truck": ((18, 258), (80, 30, 180)),
    "other-vehicle": ((20, 13, 16, 256, 257, 259), (0, 0, 255)),
    "person": ((30, 254), (255, 30, 30)),
    "bicyclist": ((31, 253), (255, 80, 0)),
    "motorcyclist": ((32, 255), (150, 30, 90)),
    "road": ((40, 60), (128, 64, 128)),
    "parking": ((44,), (190, 130, 160)),
    "sidewalk": ((48,), (226, 110, 220)),
    "other-ground": ((49,), (170, 90, 110)),
    "building": ((50,), (225, 195, 140)),
    "fence": ((51,), (200, 130, 90)),
    "vegetation": ((70,), (70, 160, 45)),
    "trunk": ((71,), (135, 60, 0)),
    "terrain": ((72,), (152, 225, 140)),
    "pole": ((80,), (235, 235, 235)),
    "traffic-sign": ((81,), (250, 225, 0)),
}

IMAGE_CLASSES = tuple(_IMAGE)
VOXEL_CLASSES = tuple(_VOXEL)
_GROUND = "road", "parking", "sidewalk", "other-ground", "terrain"
IS_GROUND = np.isin(np.arange(256), [VOXEL_CLASSES.index(name) for name in _GROUND])
"""By any `uint8` label, UNCLASSIFIED and IGNORE included."""


def lookup_table(entries: Mapping[int, int], default: int, size: int = 256) -> Array:
    table = np.full(size, default, np.uint8)
    table[list(entries)] = list(entries.values())
    return table


def _palette(colors: list[tuple[int, int, int]]) -> Array:
    """Users' own classes follow the known ones and get arbitrary colours. UNCLASSIFIED is grey and IGNORE black."""
    others = [(37 * index % 256, 91 * index % 256, 173 * index % 256) for index in range(len(colors), UNCLASSIFIED)]
    return np.array([*colors, *others, (160, 160, 160), (0, 0, 0)], np.uint8)


IMAGE_COLORS = _palette([color for _, color, _ in _IMAGE.values()])
VOXEL_COLORS = _palette([color for _, color in _VOXEL.values()])
CITYSCAPES_FROM_TRAIN_ID = lookup_table({index: row[0] for index, row in enumerate(_IMAGE.values())}, 0)
TRAIN_ID_FROM_CITYSCAPES = lookup_table({row[0]: index for index, row in enumerate(_IMAGE.values())}, IGNORE)
RAW_FROM_LEARNING_ID = lookup_table({index: raw[0] for index, (raw, _) in enumerate(_VOXEL.values()) if raw}, 0)
LEARNING_ID_FROM_RAW = lookup_table(
    {raw: index for index, (raws, _) in enumerate(_VOXEL.values()) for raw in raws}, UNCLASSIFIED, size=1 << 16
)
SHOWS_VOXEL_CLASS = np.array([[name in row[2] for name in VOXEL_CLASSES] for row in _IMAGE.values()])
"""[image class, voxel class]: whether the first can be a view of the second."""
