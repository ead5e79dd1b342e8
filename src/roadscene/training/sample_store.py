"""Samples of one size, drawn from drives once and kept in memory-mapped files."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.files import write_array
from roadscene.training.drives import Stretch, stretches
from roadscene.training.settings import TrainSettings
from roadscene.training.sources import VALIDATION, in_parallel, open_sources

Draw = Callable[[Stretch, Generator, bool], tuple[Array, Array] | None]
"""Returns None if the stretch has nothing to learn from."""
_PER_JOB = 40
_VALIDATED = 48


def prepare_store(
    settings: TrainSettings, count: int, draw: Draw, folder: Path
) -> tuple[list[list[Array]], list[list[Array]]]:
    """Return the training and the validation samples, each a list of arrays. Inputs get their shares of `count`."""
    sources = open_sources(settings)
    sizes = dict.fromkeys([VALIDATION, *range(len(settings.inputs))], 0)
    for source in sources:
        for index in range(len(source.recording)):
            sizes[source.group_of(index)] += 1
    wanted = [min(_VALIDATED, sizes[VALIDATION]), *(count * settings.shares(list(sizes.values())[1:]))]
    per_frame = {group: samples / max(sizes[group], 1) for group, samples in zip(sizes, wanted, strict=True)}

    def run(stretch: Stretch, number: int, samples: int) -> tuple[int, list[Path]]:
        paths = [folder / f"{number}-{part}.npy" for part in range(2)]
        if not all(path.is_file() for path in paths):
            loaded, random = replace(stretch), np.random.default_rng([settings.seed, number])
            drawn = list(takewhile(bool, (draw(loaded, random, stretch.group == VALIDATION) for _ in range(samples))))
            if not drawn:
                return stretch.group, []
            for path, arrays in zip(paths, zip(*drawn, strict=True), strict=True):
                write_array(path, np.stack(arrays))
        return stretch.group, paths

    def jobs() -> Iterator[Callable[[], tuple[int, list[Path]]]]:
        owed, number = dict.fromkeys(sizes, 0.5), 0
        for stretch in (stretch for source in sources for stretch in stretches(source)):
            owed[stretch.group] += per_frame[stretch.group] * len(stretch.entries)
            while samples := min(int(owed[stretch.group]), _PER_JOB):
                yield partial(run, stretch, number, samples)
                owed[stretch.group], number = owed[stretch.group] - samples, number + 1

    training: list[list[Array]] = []
    validation: list[list[Array]] = []
    fruitful: dict[int, bool] = {}
    for group, paths in in_parallel(jobs()):
        fruitful[group] = fruitful.get(group, False) or bool(paths)
        parts = [np.load(path, mmap_mode="c") for path in paths]
        (validation if group == VALIDATION else training).extend(list(sample) for sample in zip(*parts, strict=True))
    if barren := [str(path) for group, path in enumerate(settings.inputs) if not fruitful.get(group, True)]:
        raise RoadsceneError(
            f"{', '.join(barren)} has no frame with the sensors and the truth that {settings.task} needs"
        )
    return training, validation
