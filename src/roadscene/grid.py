"""Voxel grids: their geometry and their content."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from roadscene.arrays import Array
from roadscene.geometry import pose
from roadscene.kernels import kernel

VOXEL_SIZE = 0.2
LAYERS = 32


@dataclass(frozen=True)
class Grid:
    """A box of voxels in the model's frame: x forward, z up, the road at z = -1.73 m. By default SemanticKITTI's."""

    shape: tuple[int, int, int] = (256, 256, LAYERS)
    origin: tuple[float, float, float] = (0.0, -25.6, -2.0)
    """The lowest corner, in metres."""
    voxel_size: float = VOXEL_SIZE

    def index_from(self, model_from_source: Array) -> Array:
        """Return the 3 x 4 `float32` matrix that takes a point of the source frame to its position in voxels."""
        matrix = model_from_source[:3].copy()
        matrix[:, 3] -= self.origin
        # Rounding hides the last digits, in which a transform differs after a trip through a quaternion.
        return np.round(matrix / self.voxel_size, 9).astype(np.float32)

    def metres_from_index(self, target_from_model: Array) -> Array:
        """Return the 3 x 4 matrix that takes a position in voxels to the target frame."""
        matrix: Array = (target_from_model @ pose(self.origin))[:3] * ([self.voxel_size] * 3 + [1])
        return matrix

    def centres(self, indices: Array) -> Array:
        """Return [n, 3] `float32` metres for [n, 3] indices."""
        centres: Array = ((indices + 0.5) * self.voxel_size + self.origin).astype(np.float32)
        return centres


class Measured(IntEnum):
    NEITHER = 0
    FREE = 1
    OCCUPIED = 2


@dataclass(frozen=True, eq=False)
class Voxels:
    labels: Array
    """[x, y, z] `uint8`, the best guess: 0 free, 1 to 19 SemanticKITTI's learning ids."""
    confidence: Array
    """[x, y, z] `uint8`: the probability, times 255, that the voxel is occupied or free as its label says."""
    measured: Array
    """[x, y, z] `uint8` of `Measured`. Where it is NEITHER, the label is inferred."""
    grid: Grid
    base_from_model: Array
    """The pose, on the vehicle, of the frame that `grid` is given in."""
    has_lidar: bool = False
    """Whether a lidar was among the sensors. Files do not keep it."""

    def at(self, indices: Array) -> Array:
        """Return the label, the confidence and what was measured of [n, 3] voxels, as three rows."""
        return _gather(indices, (self.labels, self.confidence, self.measured))


@kernel
def _gather(indices: Array, grids: tuple[Array, ...]) -> Array:
    values: Array = np.empty((len(grids), len(indices)), np.uint8)
    for part, grid in enumerate(grids):
        for row in range(len(indices)):
            values[part, row] = grid[np.uintp(indices[row, 0]), np.uintp(indices[row, 1]), np.uintp(indices[row, 2])]
    return values


@kernel
def occupied_indices(labels: Array) -> Array:
    """Return the [n, 3] `int16` indices at which a contiguous [x, y, LAYERS] `uint8` grid is not 0."""
    words = labels.view(np.uint64)
    indices, count = np.empty((np.count_nonzero(words) * 8 + 1, 3), np.int16), np.uintp(0)
    for x in range(words.shape[0]):
        for y in range(words.shape[1]):
            for word in range(words.shape[2]):
                if words[x, y, word]:
                    for z in range(8 * word, 8 * word + 8):
                        indices[count, 0], indices[count, 1], indices[count, 2] = x, y, z
                        count += np.uintp(labels[x, y, z] != 0)
    return indices[:count]
