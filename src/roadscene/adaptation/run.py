"""One adaptation, from a recording to a folder of models and a report."""

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import jinja2
import torch
from pydantic import ValidationError

from roadscene.adaptation.frame_choice import Survey, survey
from roadscene.adaptation.geometry import adapt_geometry
from roadscene.adaptation.images import adapt_segmentation
from roadscene.adaptation.settings import AdaptSettings, State
from roadscene.adaptation.stage import WORK, Stage
from roadscene.errors import RoadsceneError
from roadscene.files import claim_folder, write_whole
from roadscene.models.card import ADAPTATION, ModelTask
from roadscene.models.layers import choose_device
from roadscene.progress import part_of
from roadscene.recordings import open_recording

log = logging.getLogger("roadscene")
SHARES: dict[ModelTask, float] = {"segmentation": 3, "ssc": 2, "depth": 1}
_FEWEST_SCANS = 30


def adapt(
    settings: AdaptSettings, out: Path, overwrite: bool = False, report: Callable[[float], None] = lambda _: None
) -> State:
    """Adapt, or go on with the run that `out` holds if that had the same settings."""
    deadline, device = time.monotonic() + 60 * settings.minutes, choose_device(settings.config.device)
    recording, state = open_recording(settings.input, config=settings.config), _earlier_state(settings, out, overwrite)
    tasks = _possible(settings, found := survey(recording))
    if state is None:
        for name in (WORK, *SHARES) if (out / ADAPTATION).is_file() else ():
            shutil.rmtree(out / name, ignore_errors=True)
        state = State(settings=settings)
    deadline -= 60 * settings.minutes * _share([task for task in tasks if task in state.outcomes], tasks)
    for number, task in enumerate(tasks):
        if task in state.outcomes:
            continue
        ends = time.monotonic() + (deadline - time.monotonic()) * _share([task], tasks[number:])
        minutes = settings.minutes * _share([task], tasks)
        stage = Stage(task, state, out, device, minutes, ends, part_of(report, number, len(tasks)))
        stage.save()
        torch.manual_seed(settings.seed)
        outcome = adapt_segmentation(stage, recording, found) if task == "segmentation" else adapt_geometry(stage)
        state.outcomes[task] = outcome
        stage.save()
    template = jinja2.Environment(autoescape=True).from_string(
        Path(__file__).with_name("report.html").read_text("utf-8")
    )
    write_whole(out / "report.html", template.render(state=state))
    shutil.rmtree(out / WORK, ignore_errors=True)
    return state


def _share(some: list[ModelTask], tasks: list[ModelTask]) -> float:
    return sum(SHARES[task] for task in some) / sum(SHARES[task] for task in tasks)


def _earlier_state(settings: AdaptSettings, out: Path, overwrite: bool) -> State | None:
    config = settings.config
    for path in filter(None, (config.segmentation.model, config.ssc.model, config.depth.model, settings.teacher)):
        if Path(path).resolve().is_relative_to(out.resolve()) and Path(path).exists():
            raise RoadsceneError(f"--out {out} holds the model to start from; choose another")
    if overwrite or not (out / ADAPTATION).is_file():
        claim_folder(out, overwrite)
        return None
    try:
        state = State.model_validate_json((out / ADAPTATION).read_bytes())
    except ValidationError as error:
        raise RoadsceneError(f"{out / ADAPTATION} is damaged; add --overwrite to start again") from error
    if state.settings != settings:
        raise RoadsceneError(f"{out} holds a run with other settings; choose another --out, or add --overwrite")
    return state


def _possible(settings: AdaptSettings, found: Survey) -> list[ModelTask]:
    scans = None if found.scans >= _FEWEST_SCANS else f"it needs {_FEWEST_SCANS} lidar scans"
    obstacles: dict[ModelTask, str | None] = {
        "segmentation": None if found.varied else "there are no images",
        "ssc": scans,
        "depth": scans or (None if found.calibrated else "it needs a camera, and the lidar's pose against it"),
    }
    left_out = [
        f"{task} is not adapted: {obstacles[task]}" for task in SHARES if task in settings.tasks and obstacles[task]
    ]
    if not (tasks := [task for task in SHARES if task in settings.tasks and not obstacles[task]]):
        raise RoadsceneError("; ".join(left_out))
    for reason in left_out:
        log.info("%s.", reason)
    return tasks
