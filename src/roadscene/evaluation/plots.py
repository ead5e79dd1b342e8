"""The report's charts, as addresses that hold the picture itself."""

import base64
from collections.abc import Mapping, Sequence
from io import BytesIO

import cv2
import numpy as np
from matplotlib.figure import Figure

from roadscene.arrays import Array


def _address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture_address(image: Array) -> str:
    return _address(cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes(), "jpeg")


def figure_png(figure: Figure) -> bytes:
    figure.savefig(file := BytesIO(), format="png", dpi=110)
    return file.getvalue()


def confusion_plot(counts: Array, names: Sequence[str]) -> str:
    rows = np.flatnonzero(counts.sum(axis=1))
    columns = np.flatnonzero(counts.sum(axis=0) + np.append(counts.sum(axis=1), 0))
    shares = 100 * counts[np.ix_(rows, columns)] / counts[rows].sum(axis=1, keepdims=True)
    figure = Figure((6.2, 5.6), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    # Class names are users' text, in which a dollar sign is not mathematics.
    axes.set_xticks(
        range(len(columns)), [[*names, "none"][at] for at in columns], rotation=90, fontsize=8, parse_math=False
    )
    axes.set_yticks(range(len(rows)), [names[at] for at in rows.tolist()], fontsize=8, parse_math=False)
    axes.set(xlabel="Result", ylabel="Truth", title="Confusion, % of each true class")
    for row, column in np.argwhere(shares >= 3) if len(columns) <= 30 else ():
        color = "white" if shares[row, column] > 55 else "black"
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", fontsize=7, color=color)
    return _address(figure_png(figure), "png")


def per_frame_plot(scores: Sequence[float], title: str) -> str:
    figure = Figure((6.2, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(scores, marker="." if len(scores) < 200 else "")
    axes.set(xlabel="Scored frame", ylabel=title, ylim=(0, 1.08 * max(*scores, 1e-3)))
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.3)
    return _address(figure_png(figure), "png")


def sweep_plot(condition: str, curves: Mapping[str, Mapping[str, float]]) -> str:
    """Draw each score against the conditions, from the mildest to the hardest."""
    figure = Figure((min(3.1 * len(curves), 11), 2.8 * -(-len(curves) // 4)), layout="constrained")
    for number, (title, curve) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(-(-len(curves) // 4), min(len(curves), 4), number)
        axes.plot(list(curve), list(curve.values()), marker="o")
        axes.set(xlabel=condition, ylim=(0, 1.1 * max(*curve.values(), 1e-3)))
        axes.set_title(title, fontsize=10)
        axes.grid(alpha=0.3)
    return _address(figure_png(figure), "png")
