"""A map's `voxels.npz`."""

from pathlib import Path

import numpy as np

from roadscene.mapping.voxel_map import STORED_FIELDS, VoxelMap
from roadscene.outputs.archive import read_archive, write_archive

FORMAT_VERSION = 1


def write_voxel_map(path: Path, voxel_map: VoxelMap) -> None:
    cells = {name: voxel_map.cells[name] for name, *_ in STORED_FIELDS}
    free = {"free_blocks": voxel_map.free_blocks, "free_bits": voxel_map.free_bits}
    write_archive(path, FORMAT_VERSION, {"voxel_size": voxel_map.voxel_size, **cells, **free})


def read_voxel_map(path: str | Path) -> VoxelMap:
    with read_archive(path, FORMAT_VERSION, "a map") as archive:
        cells = np.empty(len(archive["label"]), STORED_FIELDS)
        for name, *_ in STORED_FIELDS:
            cells[name] = archive[name]
        return VoxelMap(float(archive["voxel_size"]), cells, archive["free_blocks"], archive["free_bits"])
