"""`voxels/NAME.npz`."""

import zipfile
from pathlib import Path

import numpy as np

from roadscene.errors import RoadsceneError
from roadscene.files import whole_file
from roadscene.grid import Grid, Voxels

FORMAT_VERSION = 1


def write_voxels(path: Path, voxels: Voxels) -> None:
    arrays = {
        "format_version": FORMAT_VERSION,
        "labels": voxels.labels,
        "confidence": voxels.confidence,
        "measured": voxels.measured,
        "origin": voxels.grid.origin,
        "voxel_size": voxels.grid.voxel_size,
        "base_from_model": voxels.base_from_model,
    }
    # np.savez_compressed has no choice of level, and takes five times as long.
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.asarray(values))


def read_voxels(path: str | Path) -> Voxels:
    try:
        with np.load(path) as archive:
            if (version := int(archive["format_version"])) != FORMAT_VERSION:
                raise RoadsceneError(f"{path} has format version {version}; upgrade roadscene to read it")
            labels = archive["labels"]
            grid = Grid(labels.shape, tuple(archive["origin"].tolist()), float(archive["voxel_size"]))
            return Voxels(labels, archive["confidence"], archive["measured"], grid, archive["base_from_model"])
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise RoadsceneError(f"cannot read voxels from {path}: {error}") from error
