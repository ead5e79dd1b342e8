"""A map at one moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from roadscene.arrays import Array

BLOCK = 16
"""Free space is stored in cubes of this many voxels a side."""
STORED_FIELDS: list[Any] = [
    ("index", "i4", 3),
    ("log_odds", "f4"),
    ("returns", "f4"),
    ("mean", "f4", 3),
    ("covariance", "f4", 6),
    ("view", "f4", 3),
    ("label", "u1"),
]
"""Of each occupied voxel. The statistics of its returns are in voxels, from its lowest corner; the covariance is
xx, yy, zz, xy, xz, yz; `view` is their mean direction to the sensor. An inferred voxel has no returns."""


@dataclass(frozen=True, eq=False)
class VoxelMap:
    voxel_size: float
    cells: Array
    """[n] records of STORED_FIELDS. A voxel spans from `index` to `index + 1` voxels in the odometry's frame."""
    free_blocks: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """[m, 3] indices of the blocks that hold free space."""
    free_bits: Array = field(default_factory=lambda: np.empty((0, BLOCK**3 // 8), np.uint8))
    """For each, which of its [x, y, z] voxels were seen to be free, as `np.packbits` packs them."""

    @property
    def centres(self) -> Array:
        """[n, 3] metres."""
        centres: Array = (self.cells["index"] + 0.5) * self.voxel_size
        return centres

    @property
    def labels(self) -> Array:
        """SemanticKITTI's learning ids, or UNCLASSIFIED."""
        return self.cells["label"]

    @property
    def probabilities(self) -> Array:
        probabilities: Array = 1 / (1 + np.exp(-self.cells["log_odds"]))
        return probabilities

    @property
    def measured(self) -> Array:
        return self.cells["returns"] > 0

    def free_centres(self) -> Array:
        """Return [n, 3] metres of every voxel that was seen to be free. There are many."""
        block, *within = np.nonzero(np.unpackbits(self.free_bits, axis=1).reshape(-1, BLOCK, BLOCK, BLOCK))
        centres: Array = (self.free_blocks[block] * BLOCK + np.column_stack(within) + 0.5) * self.voxel_size
        return centres


def grouped(keys: Sequence[Array]) -> dict[tuple[int, ...], Array]:
    """Return the rows that have each distinct combination of some [n] integer `keys`."""
    if not len(keys[0]):
        return {}
    flat = np.ravel_multi_index([key - key.min() for key in keys], [np.ptp(key) + 1 for key in keys])
    order = np.argsort(flat.astype(np.min_scalar_type(flat.max())), kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(flat[order])) + 1)
    return {tuple(int(key[rows[0]]) for key in keys): rows for rows in groups}


def tiles(x: Array, y: Array, side: int, margin: int) -> Iterator[tuple[Array, Array]]:
    """Yield the corner of each square that holds any of these voxels, and the rows in it or within `margin` of it.

    Working by tiles keeps memory in proportion to the surface, whatever the extent of the drive.
    """
    groups = grouped([x // side, y // side])
    for i, j in groups:
        around = (groups.get(key) for key in product((i - 1, i, i + 1), (j - 1, j, j + 1)))
        rows, corner = np.concatenate([rows for rows in around if rows is not None]), np.array([i, j]) * side
        for axis, low in zip((x, y), corner.tolist(), strict=True):
            rows = rows[(axis[rows] - (low - margin)).astype(np.uint32) < side + 2 * margin]
        yield corner, rows
