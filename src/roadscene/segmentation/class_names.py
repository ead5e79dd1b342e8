"""Matching a model's own class names with Cityscapes'."""

import re
from collections.abc import Sequence

from roadscene.classes import IMAGE_CLASSES

_SYNONYMS = {
    "road": ("street", "route", "lane marking", "road line"),
    "sidewalk": ("pavement", "footpath"),
    "building": ("house", "skyscraper"),
    "fence": ("railing", "guard rail"),
    "pole": ("streetlight", "street light", "utility pole"),
    "traffic sign": ("sign", "signboard", "stop sign"),
    "vegetation": ("tree", "plant", "palm", "bush"),
    "terrain": ("grass", "earth", "field"),
    "person": ("pedestrian",),
    "rider": ("cyclist", "bicyclist", "motorcyclist"),
    "car": ("van", "vehicle"),
    "truck": ("lorry",),
    "train": ("tram",),
    "motorcycle": ("motorbike", "minibike"),
    "bicycle": ("bike",),
}
_TRAIN_IDS = {
    alias.replace(" ", ""): index
    for index, name in enumerate(IMAGE_CLASSES)
    for alias in (name, *_SYNONYMS.get(name, ()))
}


def train_id(name: str) -> int | None:
    """Look up a name, or the first of a list such as ADE20K's `car, auto`, whatever its case and separators."""
    return _TRAIN_IDS.get(re.sub(r"[\s_-]", "", re.split("[,;]", name)[0].lower()))


def label_ids(classes: Sequence[str]) -> tuple[list[int], tuple[str, ...]]:
    """Return the label of each class, and the name of each label. Classes that Cityscapes lacks follow its 19."""
    names = IMAGE_CLASSES + tuple(dict.fromkeys(name for name in classes if train_id(name) is None))
    return [names.index(name) if (known := train_id(name)) is None else known for name in classes], names
