"""Versioned `.npz` files."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.files import whole_file


def write_archive(path: Path, version: int, arrays: Mapping[str, Any]) -> None:
    # np.savez_compressed has no choice of level, and takes five times as long.
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in {"format_version": version, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(values))


@contextmanager
def read_archive(path: str | Path, version: int, kind: str) -> Iterator[Mapping[str, Array]]:
    try:
        with np.load(path) as archive:
            if (found := int(archive["format_version"])) != version:
                raise RoadsceneError(f"{path} has format version {found}; upgrade roadscene to read it")
            yield archive
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise RoadsceneError(f"cannot read {kind} from {path}: {error}") from error
