"""Drawing crops from prepared images, so that rare classes are seen often enough."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.classes import IMAGE_CLASSES
from roadscene.models.card import Card
from roadscene.training.segmentation_samples import Sample, crop

_SIZES = {"mobilenet": (512, 256), "dinov2": (560, 336)}
_ZOOMS = 0.6, 1.9
_PASTED = [
    IMAGE_CLASSES.index(name)
    for name in ("traffic light", "traffic sign", "person", "rider", "truck", "bus", "train", "motorcycle", "bicycle")
]


class Crops:
    def __init__(self, groups: list[list[Sample]], shares: Array, card: Card) -> None:
        self._groups, self._shares, self._card = groups, shares, card
        self._areas = [np.array([sample.areas[: len(card.classes)] for sample in group]) for group in groups]
        frequency = sum(share * areas.sum(0) / areas.sum() for share, areas in zip(shares, self._areas, strict=True))
        self.class_weights: Array = np.asarray((frequency + 0.005) ** -0.2, np.float32)
        self.spots: Array = np.sum([sample.areas for group in groups for sample in group], 0)
        """[256]: each label's area in all samples together."""

    def draw(self, random: Generator, pastes: bool) -> tuple[Array, Array]:
        """Return RGB and the sample's other planes. With `pastes`, some get the rare things of another image."""
        colour, maps = self._around(random, range(len(self._card.classes)) if random.random() < 0.5 else None)
        if pastes and random.random() < 0.3:
            donor, donor_maps = self._around(random, _PASTED)
            pasted = np.isin(donor_maps[..., 0], _PASTED)
            colour[pasted], maps[pasted] = donor[pasted], donor_maps[pasted]
        return colour, maps

    def _around(self, random: Generator, among: Sequence[int] | None) -> tuple[Array, Array]:
        group = random.choice(len(self._groups), p=self._shares)
        areas, label = np.sqrt(self._areas[group]), None
        chances = np.ones(len(areas))
        if among is not None and (abundance := np.minimum(areas[:, among].sum(0), 100)).any():
            label = int(random.choice(among, p=abundance / abundance.sum()))
            chances = areas[:, label]
        sample = self._groups[group][random.choice(len(areas), p=chances / chances.sum())]
        zoom = np.exp(random.uniform(*np.log(_ZOOMS)))
        return crop(sample, _SIZES[self._card.architecture], self._card.pixels * zoom**2, label, random)
