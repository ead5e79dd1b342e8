"""One training run, from inputs to a model folder."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import torch
from torch import distributed

from roadscene.errors import RoadsceneError
from roadscene.files import claim_folder, write_whole
from roadscene.models.card import Card
from roadscene.training.completion import CompletionLesson
from roadscene.training.curriculum import CurriculumLesson
from roadscene.training.depth import DepthLesson
from roadscene.training.export import write_model
from roadscene.training.lesson import Lesson
from roadscene.training.lmscnet import LmscNetLesson
from roadscene.training.segmentation import SegmentationLesson
from roadscene.training.settings import TrainSettings
from roadscene.training.trainer import fit, process_group, rank

_SETTINGS, _SAMPLES, _CHECKPOINTS = "training.json", "samples", "checkpoints"


def train(
    settings: TrainSettings,
    out: Path,
    command: str = "",
    overwrite: bool = False,
    report: Callable[[float], None] = lambda _: None,
) -> Card:
    """Train, or go on with the run that `out` holds if that had the same settings. `report` gets the share done."""
    with process_group(settings.device) as device:
        if os.environ.get("LOCAL_RANK", "0") == "0":
            _claim(out, settings, overwrite)
        _wait_for_others()
        torch.manual_seed(settings.seed)
        lesson = _lesson_for(settings)(settings, out / _SAMPLES, device)
        progress = fit(lesson, settings, out, device, report)
        _wait_for_others()
    card = lesson.card.model_copy(
        update={
            "training_data": tuple(
                dict.fromkeys((*lesson.card.training_data, *(path.resolve().name for path in settings.inputs)))
            ),
            "command": " && ".join(filter(None, (lesson.card.command, command))),
            "licence": lesson.card.licence or "Subject to the licences of its training data.",
            "scores": {"validation": progress.best_scores} if progress.best_scores else {},
        }
    )
    if rank() == 0:
        write_model(lesson.network, card, out, lesson.examples())
    shutil.rmtree(out / _SAMPLES, ignore_errors=True)
    return card


def _lesson_for(settings: TrainSettings) -> Callable[[TrainSettings, Path, torch.device], Lesson]:
    if settings.task == "segmentation":
        return CurriculumLesson if settings.curriculum else SegmentationLesson
    if settings.task == "ssc":
        return LmscNetLesson if settings.architecture == "lmscnet" else CompletionLesson
    return DepthLesson


def _wait_for_others() -> None:
    if distributed.is_initialized():
        distributed.barrier()


def _claim(out: Path, settings: TrainSettings, overwrite: bool) -> None:
    wanted = {"format_version": 1, **settings.model_dump(mode="json", exclude={"device"})}
    earlier = json.loads((out / _SETTINGS).read_bytes()) if (out / _SETTINGS).is_file() else None
    if earlier == wanted and not overwrite:
        return
    # A run that failed before its first checkpoint holds nothing worth keeping.
    if earlier is None:
        claim_folder(out, overwrite)
    elif (out / _CHECKPOINTS).exists() and not overwrite:
        changed = ", ".join(name for name in wanted if earlier.get(name) != wanted[name])
        raise RoadsceneError(
            f"{out} holds a run with other settings ({changed}); choose another --out, or add --overwrite"
        )
    for name in (_SAMPLES, _CHECKPOINTS) if earlier else ():
        shutil.rmtree(out / name, ignore_errors=True)
    write_whole(out / _SETTINGS, json.dumps(wanted, indent=2))
