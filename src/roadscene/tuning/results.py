"""Writing what a search found."""

import json
from collections import Counter
from itertools import accumulate
from pathlib import Path

import yaml
from matplotlib.figure import Figure

from roadscene.config import Config, StereoConfig
from roadscene.evaluation.plots import figure_png
from roadscene.files import write_whole
from roadscene.tuning.search import CANDIDATES, Pair, Trial

CONFIG = "config.yaml"


def write_config(path: Path, config: Config, stereo: StereoConfig) -> None:
    """Keep the settings that the search started from, so that the file can replace the one given."""
    values = (
        {"format_version": config.format_version}
        | config.model_dump(exclude_defaults=True)
        | {"stereo": stereo.model_dump()}
    )
    write_whole(path, yaml.safe_dump({"/**": {"ros__parameters": values}}, sort_keys=False))


def range_table(pairs: list[Pair]) -> list[dict[str, float]]:
    """Return, for each disparity range, how many frames need it and the share that it is enough for."""
    counts = sorted(Counter(pair.needed_range for pair in pairs).items())
    covered = accumulate(count for _, count in counts)
    return [
        {"disparities": needed, "frames": count, "covered_percent": round(100 * total / len(pairs), 1)}
        for (needed, count), total in zip(counts, covered, strict=True)
    ]


def label(settings: StereoConfig) -> str:
    names = dict.fromkeys(("disparities", *CANDIDATES[settings.matcher]))
    return ", ".join(f"{name} {getattr(settings, name)}" for name in names)


def write_search(out: Path, config: Config, pairs: list[Pair], best: Trial, trials: list[Trial]) -> None:
    ranked, unit = sorted(trials, key=lambda trial: trial.d1), "m" if pairs[0].rig.has_stereo else "px"
    rows = [
        {"settings": trial.settings.model_dump(), "d1": trial.d1, "coverage": 100 * sum(trial.coverage) / len(pairs)}
        | {"weighted_mae": trial.weighted(trial.errors), "weighted_mse": trial.weighted(trial.squared_errors)}
        for trial in ranked
    ]
    found = {
        "format_version": 1,
        "frames": len(pairs),
        "error_unit": unit,
        "ranges": range_table(pairs),
        "trials": rows,
    }
    write_whole(out / "search.json", json.dumps(found, indent=2))
    write_whole(out / "search.png", figure_png(_box_plots(ranked, best, unit)))
    write_config(out / CONFIG, config, best.settings)


def _box_plots(ranked: list[Trial], best: Trial, unit: str) -> Figure:
    figure = Figure((13, 1.4 + 0.3 * len(ranked)), layout="constrained")
    panels = {
        f"Mean error of matched pixels, {unit}": [trial.errors for trial in ranked],
        "Coverage, %": [[100 * share for share in trial.coverage] for trial in ranked],
    }
    all_axes = figure.subplots(1, 2, sharey=True)
    for axes, (title, values) in zip(all_axes, panels.items(), strict=True):
        axes.boxplot(values, orientation="horizontal")
        axes.set_xlabel(title)
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x", alpha=0.3)
    names = [f"{'chosen: ' * (trial is best)}{label(trial.settings)}: D1 {trial.d1:.2f}" for trial in ranked]
    all_axes[0].set_yticks(range(1, len(ranked) + 1), names, fontsize=8)
    all_axes[0].invert_yaxis()
    return figure
