"""Adapting completion and depth, against the drive's own accumulated scans."""

import numpy as np
import torch

from roadscene.adaptation.images import CROSS_MODAL
from roadscene.adaptation.restraint import taken_back
from roadscene.adaptation.settings import Outcome
from roadscene.adaptation.stage import Stage
from roadscene.formats import write_png
from roadscene.outputs.overview import titled
from roadscene.training.completion import CompletionLesson
from roadscene.training.depth import DepthLesson
from roadscene.training.export import write_model
from roadscene.training.lesson import Lesson, Validation

_HELD_OUT = 0.2
_TAKEN_BACK = 0.6  # The end of a drive is too like the rest to show what has been forgotten
_SAMPLES_PER_SECOND = 0.8  # Preparing that many takes about a quarter of the time
_SHOWN = {"iou": "IoU, %", "upper_iou": "Upper IoU, %", "mean_error_pixels": "Mean error in pixels of disparity"}


def adapt_geometry(stage: Stage) -> Outcome:
    """The end of the drive is held out. The new model is kept only if it does better there."""
    config, crossed = stage.settings.config, stage.work.parent / CROSS_MODAL
    original = (config.depth.model or "accurate") if stage.task == "depth" else (config.ssc.model or "fast")
    settings = stage.training_settings(
        start_from=original,
        holdout=_HELD_OUT,
        samples=int(np.clip(_SAMPLES_PER_SECOND * stage.minutes * 60, 10, 1000)),
        unlabelled=True,
        config=config,
    )
    kind = DepthLesson if stage.task == "depth" else CompletionLesson
    lesson: Lesson = kind(settings, stage.work / "samples", stage.device)
    before = _validated(lesson, stage.device)
    if stage.task == "ssc" and crossed.is_dir():
        lesson = kind(settings.model_copy(update={"start_from": str(crossed)}), stage.work / "samples", stage.device)
    with taken_back(lesson.network, _TAKEN_BACK):
        progress = stage.fit(lesson, settings)
    after = _validated(lesson, stage.device)
    if kept := after.score > before.score:
        write_model(lesson.network, stage.adapted(lesson.card), stage.out / stage.task, lesson.examples())
    picture = np.hstack([titled(before.picture, "Before, and the truth"), titled(after.picture, "After")])
    write_png(stage.out / f"{stage.task}.png", picture)
    scores = [{_SHOWN[key]: found.scores[key] for key in _SHOWN if key in found.scores} for found in (before, after)]
    return Outcome(
        kept=kept,
        verdict="Adapted." if kept else "It did no better on the end of the drive, so the original stands.",
        before=scores[0],
        after=scores[1],
        details={"steps": progress.step},
        picture=f"{stage.task}.png",
    )


@torch.no_grad()
def _validated(lesson: Lesson, device: torch.device) -> Validation:
    lesson.network.to(device).eval()
    validation = lesson.validate()
    assert validation
    return validation
