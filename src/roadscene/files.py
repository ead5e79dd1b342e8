"""Writing files so that an interruption never leaves half of one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_array(path: Path, values: Array) -> None:
    with whole_file(path) as partial, partial.open("wb") as file:
        np.save(file, values)


def unused_path(path: Path) -> Path:
    """Return `demo.png`, or `demo-2.png` if that exists, and so on."""
    numbered = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(candidate for candidate in numbered if not candidate.exists())


def refuse_writing_into(source: Path, out: Path) -> None:
    if out.resolve() == source.resolve():
        raise RoadsceneError(f"--out {out} is the input itself; choose another")


def claim_file(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise RoadsceneError(f"{path} exists; choose another --out, or add --overwrite")


def claim_folder(folder: Path, overwrite: bool, earlier_results: Iterable[str] = ()) -> None:
    """Refuse an output folder that holds anything, unless told to overwrite.

    Then the files that match these patterns are removed, so that none is mistaken for a new result.
    """
    if folder.exists() and not folder.is_dir():
        raise RoadsceneError(f"{folder} is a file; --out needs a folder")
    if not overwrite and folder.exists() and any(folder.iterdir()):
        raise RoadsceneError(f"{folder} is not empty; choose another --out, or add --overwrite")
    for path in [path for pattern in earlier_results for path in folder.glob(pattern)]:
        path.unlink()
