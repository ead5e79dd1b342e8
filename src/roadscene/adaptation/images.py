"""Adapting segmentation."""

import logging
from itertools import islice

import numpy as np
from torch import nn

from roadscene.adaptation.collapse import collapse
from roadscene.adaptation.cross_modal import CrossModal
from roadscene.adaptation.frame_choice import Survey
from roadscene.adaptation.restraint import taken_back
from roadscene.adaptation.samples import Labeller, labelled_samples
from roadscene.adaptation.self_training import SelfTrainingLesson, Student, first_stages_held
from roadscene.adaptation.settings import Outcome
from roadscene.adaptation.stage import Stage
from roadscene.arrays import Array
from roadscene.classes import IMAGE_COLORS
from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import Scores, SegmentationScore
from roadscene.formats import write_png
from roadscene.models.card import Card, read_card
from roadscene.outputs.overview import fitted, titled
from roadscene.recordings import Recording
from roadscene.segmentation.class_names import label_ids
from roadscene.segmentation.segmenter import model_folder
from roadscene.segmentation.torch_models import build_network
from roadscene.ssc.network import PillarNet
from roadscene.training.completion import starting_network
from roadscene.training.export import write_model, write_weights
from roadscene.training.segmentation import predict
from roadscene.training.segmentation_crops import Crops
from roadscene.training.segmentation_samples import LABELS, Sample
from roadscene.training.teacher import Teacher

log = logging.getLogger("roadscene")
CROSS_MODAL = "cross-modal"
_CHECKED, _SHOWN = 24, 4
_LABELLED_SHARE, _TAKEN_BACK = 0.3, 0.25


def adapt_segmentation(stage: Stage, recording: Recording, found: Survey) -> Outcome:
    settings = stage.settings
    folder = model_folder(settings.config.segmentation.model or settings.config.preset)
    card = read_card(folder, "segmentation")
    if card.inputs != ("rgb",):
        raise RoadsceneError(f"{folder} takes depth; only models of images alone can be adapted")
    network = build_network(card, folder).to(stage.device)
    alone = _teaches_itself(settings.teacher, card)
    crosses = (alone and found.calibrated) if settings.cross_modal is None else settings.cross_modal
    completer_card, completer = starting_network(settings.config.ssc.model or "fast") if crosses else (None, None)
    if stage.task not in stage.state.training_minutes:
        teacher = Teacher(str(folder) if alone else settings.teacher, stage.device)
        corrects = alone and card.architecture == "mobilenet"  # DINOv2's features are better than the probe's
        Labeller(stage, card, teacher, corrects, completer).label(recording, found.varied)
    samples = [Sample.of_file(path, 0) for path in sorted(stage.work.glob("frames/*.npy"))]
    checked = samples[:: len(samples) // _CHECKED + 1]
    before = [predict(network, card, sample.planes()) for sample in checked]

    groups, shares = [samples], np.ones(1)
    if settings.labelled:
        groups, shares = [samples, labelled_samples(stage, card)], np.array([1 - _LABELLED_SHARE, _LABELLED_SHARE])
    student = _student(stage, network, completer)
    lesson = SelfTrainingLesson(card, student, Crops(groups, shares, card), stage.device)
    with taken_back(network, _TAKEN_BACK), first_stages_held(network):
        progress = stage.fit(lesson, stage.training_settings(checkpoint_steps=100))

    after = [predict(network, card, sample.planes()) for sample in checked]
    taught = [sample.planes()[..., LABELS] for sample in checked]
    write_png(stage.out / "segmentation.png", _picture(checked, before, after))
    scores = [_agreement(labels, taught, card) for labels in (before, after)]
    if not (problem := collapse(before, after, taught)):
        write_model(network, stage.adapted(card), stage.out / stage.task)
        if student.cross_modal and completer_card:
            write_weights(student.cross_modal.completer, completer_card, stage.work.parent / CROSS_MODAL)
    details: Scores = {
        "frames": len(samples),
        "steps": progress.step,
        "learned threshold": round(student.threshold.item(), 2),
        "cross-modal": "yes" if student.cross_modal else "no",
    }
    verdict = f"It collapsed: {problem}." if problem else "Adapted."
    return Outcome(
        kept=not problem,
        verdict=verdict,
        before=scores[0],
        after=scores[1],
        details=details,
        picture="segmentation.png",
    )


def _teaches_itself(teacher: str, card: Card) -> bool:
    if teacher == "none":
        return True
    _, known = label_ids(read_card(model_folder(teacher), "segmentation").classes)
    if lacks_some := not set(card.classes) <= set(known):
        log.warning("The teacher lacks some of the model's classes, so the model teaches itself.")
    return lacks_some


def _student(stage: Stage, network: nn.Module, completer: PillarNet | None) -> Student:
    paired = sorted(stage.work.glob("frames/*.npz"))
    if stage.settings.cross_modal and not paired:
        raise RoadsceneError("--cross-modal needs a lidar whose pose against the camera is known, and that it sees")
    return Student(network, CrossModal(network.cpu(), completer, paired) if completer and paired else None)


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
