"""Righetto's experiment: segmentation from depth, trained and tested on true and on estimated depth."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import torch

from roadscene.errors import RoadsceneError
from roadscene.files import claim_folder, write_whole
from roadscene.progress import part_of
from roadscene.training.export import write_model
from roadscene.training.segmentation import DEPTHS, SegmentationLesson
from roadscene.training.settings import TrainSettings
from roadscene.training.trainer import fit, process_group, rank

Table = dict[str, dict[str, float]]
_TITLES = {"true": "true depth", "thesis": "SGBM (112, 9)", "fast": "`fast` matcher", "either": "all three"}


def reproduce(settings: TrainSettings, out: Path, overwrite: bool, report: Callable[[float], None]) -> Table:
    """Train a model per kind of depth, and one on all. Returns mIoU by the depth in training, then in testing."""
    if settings.channels == "rgb":
        raise RoadsceneError("the table compares kinds of depth, so --channels must be depth or rgbd")
    rows, table = (*DEPTHS, "either"), {}
    with process_group(settings.device) as device:
        if rank() == 0:
            claim_folder(out, overwrite, ["samples/*.npy", "*/checkpoints/*.pt"])
        for number, trained_on in enumerate(rows):
            torch.manual_seed(settings.seed)
            lesson = SegmentationLesson(settings.model_copy(update={"depth": "either"}), out / "samples", device)
            if not lesson.held_out:
                raise RoadsceneError("no frame is held out to test on; give --validation, or a larger --holdout")
            lesson.depths_in_use = DEPTHS if trained_on == "either" else (trained_on,)
            fit(
                lesson,
                settings,
                out / trained_on,
                device,
                part_of(report, number, len(rows)),
            )
            table[trained_on] = {tested_on: _score(lesson, tested_on) for tested_on in DEPTHS}
            if rank() == 0:
                write_model(
                    lesson.network,
                    lesson.card.model_copy(update={"scores": {"miou": table[trained_on]}}),
                    out / trained_on,
                )
    if rank() == 0:
        write_whole(out / "table.json", json.dumps({"format_version": 1, "miou": table}, indent=2))
        write_whole(out / "table.md", as_markdown(table))
        shutil.rmtree(out / "samples")
    return table


def _score(lesson: SegmentationLesson, depth: str) -> float:
    lesson.depths_in_use = (depth,)
    lesson.network.eval()
    with torch.no_grad():
        validation = lesson.validate(most=None)
    assert validation
    return validation.score


def as_markdown(table: Table) -> str:
    lines = [["Trained on", *(f"Tested on {_TITLES[depth]}" for depth in DEPTHS)], ["---"] * (1 + len(DEPTHS))]
    lines += [[_TITLES[row], *(f"{score:.1f}" for score in scores.values())] for row, scores in table.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
