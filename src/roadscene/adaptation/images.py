"""Adapting segmentation."""

import logging
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from torch import nn

from roadscene.adaptation.collapse import collapse
from roadscene.adaptation.cross_modal import CrossModal, paired_sample
from roadscene.adaptation.frame_choice import FEWEST_FRAMES, Survey
from roadscene.adaptation.self_training import SelfTrainingLesson, Student
from roadscene.adaptation.settings import Outcome
from roadscene.adaptation.stage import Stage
from roadscene.arrays import Array
from roadscene.classes import IGNORE, IMAGE_COLORS, lookup_table
from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import SegmentationScore
from roadscene.files import whole_file, write_array
from roadscene.formats import write_png
from roadscene.frame import Frame
from roadscene.images import resize, to_rgb
from roadscene.models.card import Card, read_card
from roadscene.outputs.overview import fitted, titled
from roadscene.recordings import Recording
from roadscene.segmentation.segmenter import model_folder
from roadscene.segmentation.torch_models import build_network
from roadscene.training.completion import starting_network
from roadscene.training.export import write_model, write_weights
from roadscene.training.segmentation import predict
from roadscene.training.segmentation_crops import Crops
from roadscene.training.segmentation_samples import LABELS, Sample, prepare_samples, stored_size
from roadscene.training.sources import open_sources
from roadscene.training.teacher import Teacher

log = logging.getLogger("roadscene")
CROSS_MODAL = "cross-modal"
_LABELLING_SHARE, _MOST_FRAMES, _CHECKED, _SHOWN = 0.3, 400, 24, 4
_LABELLED_SHARE = 0.3


def adapt_segmentation(stage: Stage, recording: Recording, found: Survey) -> Outcome:
    settings = stage.settings
    folder = model_folder(settings.config.segmentation.model or settings.config.preset)
    card = read_card(folder, "segmentation")
    if card.inputs != ("rgb",):
        raise RoadsceneError(f"{folder} takes depth; only models of images alone can be adapted")
    network = build_network(card, folder).to(stage.device)
    if stage.task not in stage.state.training_minutes:
        _label(stage, recording, found, card, folder)
    samples = [Sample.of_file(path, 0) for path in sorted(stage.work.glob("frames/*.npy"))]
    checked = samples[:: len(samples) // _CHECKED + 1]
    before = [predict(network, card, sample.planes()) for sample in checked]

    groups, shares = [samples], np.ones(1)
    if settings.labelled:
        groups, shares = [samples, _labelled(stage, card)], np.array([1 - _LABELLED_SHARE, _LABELLED_SHARE])
    student = Student(network, _cross_modal(stage, network) if settings.cross_modal else None)
    lesson = SelfTrainingLesson(card, student, Crops(groups, shares, card), stage.device)
    progress = stage.fit(lesson, stage.training_settings(checkpoint_steps=100))

    after = [predict(network, card, sample.planes()) for sample in checked]
    taught = [sample.planes()[..., LABELS] for sample in checked]
    write_png(stage.out / "segmentation.png", _picture(checked, before, after))
    scores = [_agreement(labels, taught, card) for labels in (before, after)]
    if not (problem := collapse(before, after, taught)):
        write_model(network, stage.adapted(card), stage.out / stage.task)
        if student.cross_modal:
            completer_card = starting_network(settings.config.ssc.model or "fast")[0]
            write_weights(student.cross_modal.completer, completer_card, stage.work.parent / CROSS_MODAL)
    details = {"frames": len(samples), "steps": progress.step, "learned threshold": round(student.threshold.item(), 2)}
    verdict = f"It collapsed: {problem}." if problem else "Adapted."
    return Outcome(
        kept=not problem,
        verdict=verdict,
        before=scores[0],
        after=scores[1],
        details=details,
        picture="segmentation.png",
    )


def _label(stage: Stage, recording: Recording, found: Survey, card: Card, folder: Path) -> None:
    """Have the teacher label as many of the most varied frames as its share of the time allows."""
    name, config = stage.settings.teacher, stage.settings.config
    teacher = Teacher(str(folder) if name == "none" else name, stage.device)
    if not set(card.classes) <= set(teacher.class_names):
        log.warning("The teacher lacks some of the model's classes, so the model teaches itself.")
        teacher, name = Teacher(str(folder), stage.device), "none"
    if name == "none":
        teacher.acclimatise(image for _, _, image in _frames(recording, found.varied[:40]))
    own_ids = {label: card.classes.index(n) for label, n in enumerate(teacher.class_names) if n in card.classes}

    _, _, first = next(_frames(recording, found.varied[:1]))
    started = time.monotonic()
    teacher(first)
    affordable = int(_LABELLING_SHARE * stage.seconds_left / (time.monotonic() - started))
    for number, frame, image in _frames(recording, found.varied[: min(max(affordable, FEWEST_FRAMES), _MOST_FRAMES)]):
        if (path := stage.work / f"frames/{number:06d}.npy").is_file():
            continue
        if stage.settings.cross_modal and (paired := paired_sample(frame, card, config)):
            with whole_file(path.with_suffix(".npz")) as partial, partial.open("wb") as file:
                np.savez(file, **paired)  # type: ignore[arg-type]
        taught = teacher(image)
        write_array(path, np.dstack([image, lookup_table(own_ids, IGNORE)[taught.labels], taught.confidence]))


def _frames(recording: Recording, numbers: list[int]) -> Iterator[tuple[int, Frame, Array]]:
    for number, frame in recording.numbered_frames(only=set(numbers)):
        assert frame.left is not None
        yield number, frame, resize(to_rgb(frame.left), stored_size(frame.left))


def _labelled(stage: Stage, card: Card) -> list[Sample]:
    sources = open_sources(stage.training_settings(inputs=(stage.settings.labelled,), holdout=0))
    if not (samples := prepare_samples(sources, card.classes, (), None, stage.work / "labelled")):
        raise RoadsceneError(f"{stage.settings.labelled} has no labelled image")
    for sample in samples:
        planes = sample.planes()[..., : LABELS + 1]
        write_array(sample.path, np.dstack([planes, np.full(planes.shape[:2], 255, np.uint8)]))
    return samples


def _cross_modal(stage: Stage, network: nn.Module) -> CrossModal:
    if not (paired := sorted(stage.work.glob("frames/*.npz"))):
        raise RoadsceneError("--cross-modal needs a lidar whose pose against the camera is known, and that it sees")
    return CrossModal(network.cpu(), starting_network(stage.settings.config.ssc.model or "fast")[1], paired)


def _agreement(labels: list[Array], taught: list[Array], card: Card) -> dict[str, float]:
    score = SegmentationScore(card.classes)
    for guess, truth in zip(labels, taught, strict=True):
        score.add(guess, truth)
    return {f"{name} against the teacher, %": score.scores()[name] for name in ("miou", "accuracy")}


def _picture(samples: list[Sample], before: list[Array], after: list[Array]) -> Array:
    rows = []
    for sample, *labels in islice(zip(samples, before, after, strict=True), 0, None, len(samples) // _SHOWN + 1):
        planes = sample.planes()
        views = np.array(planes[..., :LABELS]), *(IMAGE_COLORS[found] for found in (*labels, planes[..., LABELS]))
        titles = "Image", "Before", "After", "Teacher"
        rows.append(np.hstack([titled(fitted(view, 360), title) for view, title in zip(views, titles, strict=True)]))
    return np.vstack(rows)
