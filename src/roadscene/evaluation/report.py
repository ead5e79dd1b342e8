"""`report.html`: one page that needs no other file."""

from pathlib import Path
from typing import Any

import jinja2

from roadscene.evaluation import plots
from roadscene.evaluation.comparison import HEADLINES, Change, headlines
from roadscene.evaluation.metrics import Scores
from roadscene.evaluation.scoring import Scoring

# Each section's title, its score per frame, and the columns of its table.
_SECTIONS = {
    "stereo": ("Stereo", "D1, %", {"d1": "D1, %", "epe": "End-point error, px", "density": "Density, %"}),
    "depth": ("Depth", "RMSE, mm", {"rmse": "RMSE, mm", "mae": "MAE, mm", "density": "Density, %"}),
    "segmentation": ("Segmentation", "Pixel accuracy, %", {"miou": "mIoU, %", "accuracy": "Pixel accuracy, %"}),
    "ssc": (
        "Completion",
        "IoU, %",
        {"iou": "IoU", "upper_iou": "Upper IoU", "precision": "Precision", "recall": "Recall", "miou": "mIoU"},
    ),
}
_SWEEPS = {
    "fog": ("In fog", "Visibility, m"),
    "rain": ("In rain", "Rain, mm/h"),
    "beams": ("With fewer beams", "Share of the beams"),
}


def render_report(metrics: Scores, scoring: Scoring, changes: list[Change]) -> str:
    template = jinja2.Environment(autoescape=True).from_string(
        Path(__file__).with_name("report.html").read_text("utf-8")
    )
    return template.render(
        metrics=metrics,
        headlines=[(HEADLINES[key][0], value) for key, value in headlines(metrics).items()],
        changes=changes,
        sweeps=[_sweep(kind, runs, metrics) for kind, runs in metrics.get("sweeps", {}).items()],
        sections=[_section(name, scoring) for name in _SECTIONS if name in metrics],
    )


def _section(name: str, scoring: Scoring) -> dict[str, Any]:
    title, per_frame, columns = _SECTIONS[name]
    charts = [plots.per_frame_plot(list(scoring.per_frame[name].values()), per_frame)]
    classes = {"segmentation": scoring.segmentation, "ssc": scoring.ssc}.get(name)
    if classes and classes.counts.any():
        charts.insert(0, plots.confusion_plot(classes.counts, classes.names))
    worst = [(frame.name, frame.score, plots.picture_address(frame.draw())) for frame in scoring.worst[name]]
    return {
        "name": name,
        "title": title,
        "per_frame": per_frame,
        "columns": {"frames": "Frames"} | columns,
        "plots": charts,
        "worst": worst,
    }


def _sweep(kind: str, runs: dict[str, Scores], unchanged: Scores) -> tuple[str, str]:
    scores = {"all" if kind == "beams" else "clear": headlines(unchanged)} | {
        level: headlines(run) for level, run in runs.items()
    }
    curves = {
        title: {level: found[key] for level, found in scores.items() if key in found}
        for key, (title, _) in HEADLINES.items()
        if key in headlines(unchanged)
    }
    return _SWEEPS[kind][0], plots.sweep_plot(_SWEEPS[kind][1], curves)
