"""The samples that segmentation adapts on: RGB, a label and its confidence."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from roadscene.adaptation.cross_modal import paired_sample, point_logits
from roadscene.adaptation.frame_choice import FEWEST_FRAMES
from roadscene.adaptation.lidar_classes import lidar_support
from roadscene.adaptation.probe import Probe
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
from roadscene.ssc.network import PillarNet
from roadscene.training.segmentation_samples import LABELS, Sample, prepare_samples, stored_size
from roadscene.training.sources import open_sources
from roadscene.training.teacher import Teacher

_LABELLING_SHARE, _MOST_FRAMES, _ACCLIMATISING = 0.3, 400, 24


@dataclass(frozen=True)
class Labeller:
    stage: Stage
    card: Card
    """The student's."""
    teacher: Teacher
    corrects: bool
    """Whether the teacher is no better than the student, so that its labels go through a `Probe`."""
    completer: PillarNet | None
    """With it, the labels are those of both networks together, as in xMUDA Fusion."""

    def label(self, recording: Recording, varied: list[int]) -> None:
        """Label as many of the most varied frames as its share of the time allows."""
        # Correcting a frame takes half as long as labelling it.
        allowed = _LABELLING_SHARE * self.stage.seconds_left / (1.5 if self.corrects else 1)
        if self.corrects:
            self.teacher.acclimatise(image for _, _, image in _frames_at(recording, varied[:_ACCLIMATISING]))
        # The median leaves out what the first frame spends on compiling.
        each = np.median([self._label(*found) for found in _frames_at(recording, varied[:FEWEST_FRAMES])])
        chosen = varied[: min(int(allowed / each), _MOST_FRAMES)]
        for found in _frames_at(recording, [number for number in chosen if not self._path(number).is_file()]):
            self._label(*found)
        if self.corrects:
            paths = sorted(self.stage.work.glob("frames/*.npy"))
            probe = Probe(map(_opinion, paths), len(paths), self.stage.device)
            for path, (image, logits) in zip(paths, map(_opinion, paths), strict=True):
                self._write(path, image, probe.corrected(image, logits))

    def _label(self, number: int, frame: Frame, image: Array) -> float:
        """Return the seconds that it took."""
        path, started = self._path(number), time.monotonic()
        logits = self.teacher.logits(image)
        if self.completer and (paired := paired_sample(frame, self.card, self.stage.settings.config)):
            with whole_file(path.with_suffix(".npz")) as partial, partial.open("wb") as file:
                np.savez(file, **paired)  # type: ignore[arg-type]
            returns = paired["pixels"], point_logits(self.completer, paired)
            logits += lidar_support(*returns, self.teacher.card.classes, logits.shape[1:])
        if self.corrects:
            write_array(path.with_suffix(".logits"), logits.log_softmax(0).half().numpy())
        self._write(path, image, logits)
        return time.monotonic() - started

    def _write(self, path: Path, image: Array, logits: Tensor) -> None:
        taught, own = self.teacher.decoded(logits, image), self.card.classes
        shared = {label: own.index(name) for label, name in enumerate(self.teacher.class_names) if name in own}
        labels = lookup_table(shared, IGNORE)[taught.labels]
        write_array(path, np.dstack([image, labels, np.minimum(taught.confidence, TRUE_LABEL - 1)]))

    def _path(self, number: int) -> Path:
        return self.stage.work / f"frames/{number:06d}.npy"


def _opinion(path: Path) -> tuple[Array, Tensor]:
    return np.load(path)[..., :LABELS].copy(), torch.from_numpy(np.load(path.with_suffix(".logits"))).float()


def _frames_at(recording: Recording, numbers: list[int]) -> Iterator[tuple[int, Frame, Array]]:
    for number, frame in recording.numbered_frames(only=set(numbers)):
        assert frame.left is not None
        yield number, frame, resize(to_rgb(frame.left), stored_size(frame.left))


def labelled_samples(stage: Stage, card: Card) -> list[Sample]:
    sources = open_sources(stage.training_settings(inputs=(stage.settings.labelled,), holdout=0))
    if not (samples := prepare_samples(sources, card.classes, (), None, stage.work / "labelled")):
        raise RoadsceneError(f"{stage.settings.labelled} has no labelled image")
    for sample in samples:
        planes = sample.planes()[..., : LABELS + 1]
        write_array(sample.path, np.dstack([planes, np.full_like(planes[..., LABELS], TRUE_LABEL)]))
    return samples
