"""`voxels/NAME.npz`."""

from pathlib import Path

from roadscene.grid import Grid, Voxels
from roadscene.outputs.archive import read_archive, write_archive

FORMAT_VERSION = 1


def write_voxels(path: Path, voxels: Voxels) -> None:
    arrays = {
        "labels": voxels.labels,
        "confidence": voxels.confidence,
        "measured": voxels.measured,
        "origin": voxels.grid.origin,
        "voxel_size": voxels.grid.voxel_size,
        "base_from_model": voxels.base_from_model,
    }
    write_archive(path, FORMAT_VERSION, arrays)


def read_voxels(path: str | Path) -> Voxels:
    with read_archive(path, FORMAT_VERSION, "voxels") as archive:
        labels = archive["labels"]
        grid = Grid(labels.shape, tuple(archive["origin"].tolist()), float(archive["voxel_size"]))
        return Voxels(labels, archive["confidence"], archive["measured"], grid, archive["base_from_model"])
