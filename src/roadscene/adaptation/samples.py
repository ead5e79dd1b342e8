"""The samples that segmentation adapts on: RGB, a label, its confidence, and each pixel's place."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from roadscene.adaptation.cross_modal import paired_sample
from roadscene.adaptation.frame_choice import FEWEST_FRAMES, Survey
from roadscene.adaptation.layout import places
from roadscene.adaptation.self_training import TRUE_LABEL
from roadscene.adaptation.stage import Stage
from roadscene.arrays import Array
from roadscene.classes import IGNORE, lookup_table
from roadscene.errors import RoadsceneError
from roadscene.files import whole_file, write_array
from roadscene.frame import Frame
from roadscene.images import resize, to_rgb
from roadscene.models.card import Card
from roadscene.recordings import Recording
from roadscene.training.segmentation_samples import LABELS, Sample, prepare_samples, stored_size
from roadscene.training.sources import open_sources
from roadscene.training.teacher import Teacher

_LABELLING_SHARE, _MOST_FRAMES = 0.3, 400


def label_frames(stage: Stage, recording: Recording, found: Survey, card: Card, teacher: Teacher) -> None:
    """Have the teacher label as many of the most varied frames as its share of the time allows."""
    config = stage.settings.config
    shared = {label: card.classes.index(name) for label, name in enumerate(teacher.class_names) if name in card.classes}
    own_ids = lookup_table(shared, IGNORE)

    def path_of(number: int) -> Path:
        return stage.work / f"frames/{number:06d}.npy"

    def label(numbers: list[int]) -> Iterator[float]:
        for number, frame, image in frames_at(recording, numbers):
            path, started = path_of(number), time.monotonic()
            if stage.settings.cross_modal and (paired := paired_sample(frame, card, config)):
                with whole_file(path.with_suffix(".npz")) as partial, partial.open("wb") as file:
                    np.savez(file, **paired)  # type: ignore[arg-type]
            taught = teacher(image)
            _write_sample(path, image, own_ids[taught.labels], np.minimum(taught.confidence, TRUE_LABEL - 1))
            yield time.monotonic() - started

    allowed, chosen = _LABELLING_SHARE * stage.seconds_left, found.varied[:_MOST_FRAMES]
    # The median leaves out what the first frame spends on compiling.
    each = np.median(list(label(chosen[:FEWEST_FRAMES])))
    deque(label([number for number in chosen[: int(allowed / each)] if not path_of(number).is_file()]), 0)


def _write_sample(path: Path, image: Array, labels: Array, confidence: Array) -> None:
    write_array(path, np.dstack([image, labels, confidence, places(*labels.shape)]))


def frames_at(recording: Recording, numbers: list[int]) -> Iterator[tuple[int, Frame, Array]]:
    for number, frame in recording.numbered_frames(only=set(numbers)):
        assert frame.left is not None
        yield number, frame, resize(to_rgb(frame.left), stored_size(frame.left))


def labelled_samples(stage: Stage, card: Card) -> list[Sample]:
    sources = open_sources(stage.training_settings(inputs=(stage.settings.labelled,), holdout=0))
    if not (samples := prepare_samples(sources, card.classes, (), None, stage.work / "labelled")):
        raise RoadsceneError(f"{stage.settings.labelled} has no labelled image")
    for sample in samples:
        image, labels = sample.planes()[..., :LABELS], sample.planes()[..., LABELS]
        _write_sample(sample.path, image, labels, np.full_like(labels, TRUE_LABEL))
    return samples
