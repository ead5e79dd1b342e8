"""Lines and numbers in datasets' text files."""

from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError


def read_lines(path: Path) -> list[str]:
    """Return the lines that are not blank."""
    return [line.strip() for line in path.read_text("utf-8-sig", errors="replace").splitlines() if line.strip()]


def parse_numbers(text: str, count: int, where: str) -> Array:
    try:
        numbers = np.array(text.split(), float)
    except ValueError as error:
        raise RoadsceneError(f"{where} must hold {count} numbers: {error}") from error
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise RoadsceneError(f"{where} must hold {count} finite numbers, and holds {text.strip()!r}")
    return numbers
