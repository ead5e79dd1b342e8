"""Writing files so that an interruption never leaves half of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from roadscene.errors import RoadsceneError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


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
