"""Comparing the scores of two runs."""

import json
from dataclasses import dataclass
from pathlib import Path

from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import FORMAT_VERSION, Scores

METRICS = "metrics.json"
# Section and score: its title, and whether more is better.
HEADLINES = {
    ("stereo", "d1"): ("D1, %", False),
    ("depth", "rmse"): ("Depth RMSE, mm", False),
    ("depth", "mae"): ("Depth MAE, mm", False),
    ("segmentation", "miou"): ("Segmentation mIoU, %", True),
    ("ssc", "iou"): ("Completion IoU, %", True),
    ("ssc", "upper_iou"): ("Upper IoU, %", True),
    ("ssc", "miou"): ("Completion mIoU, %", True),
}


@dataclass(frozen=True)
class Change:
    title: str
    before: float
    after: float | None
    regressed: bool


def read_metrics(path: Path) -> Scores:
    file = path / METRICS if path.is_dir() else path
    try:
        metrics = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise RoadsceneError(f"cannot read the scores in {file}: {error}") from error
    if not isinstance(metrics, dict) or metrics.get("format_version") != FORMAT_VERSION or not headlines(metrics):
        raise RoadsceneError(f"{file} does not hold the scores of `roadscene eval`, in format version {FORMAT_VERSION}")
    return metrics


def headlines(metrics: Scores) -> dict[tuple[str, str], float]:
    found = {(section, name): metrics.get(section, {}).get(name) for section, name in HEADLINES}
    return {key: value for key, value in found.items() if value is not None}


def compare(before: Scores, after: Scores, tolerance: float) -> list[Change]:
    """A score regresses if it is worse by more than `tolerance` percent of itself, is gone, or covers fewer frames."""
    changes, now = [], headlines(after)
    for key, old in headlines(before).items():
        (title, more_is_better), new = HEADLINES[key], now.get(key)
        lost = new is None or after[key[0]]["frames"] < before[key[0]]["frames"]
        worse = new is not None and (old - new if more_is_better else new - old) > tolerance / 100 * abs(old)
        changes.append(Change(title + (" (on fewer frames)" if lost else ""), old, new, lost or worse))
    return changes
