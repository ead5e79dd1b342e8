"""The part of the map around the vehicle, in which scans are inserted."""

import zlib
from collections.abc import Iterator
from itertools import product

import numpy as np

from roadscene.arrays import Array
from roadscene.config import MapConfig
from roadscene.errors import RoadsceneError
from roadscene.mapping import updates
from roadscene.mapping.voxel_map import BLOCK, STORED_FIELDS, VoxelMap, grouped

_WIDEST = 1024
_HEIGHT_METRES = 12.8
_MOST_CELLS = 4_000_000
_SLACK = 0.65 * BLOCK  # More than half a block, or a sensor that trembles on a boundary would roll to and fro
_TIDY_SECONDS = 0.3
_PER_STORED_UNIT = 1 / 60
Key = tuple[int, ...]


def _power_of_two(voxels: float) -> int:
    return max(1 << int(np.ceil(np.log2(voxels - 1e-6))), 4 * BLOCK)


class Window:
    """With `keeps`, what leaves the window is packed away, and comes back with it. Without, memory is constant."""

    def __init__(self, config: MapConfig, keeps: bool) -> None:
        side = _power_of_two(2 * config.range / config.voxel_size)
        if side > _WIDEST:
            most = _WIDEST / 2 * config.voxel_size
            raise RoadsceneError(f"with voxels of {config.voxel_size} m, map.range can be {most:g} m at most")
        self.config, self._keeps = config, keeps
        # Pages that are never written take no memory.
        layers = _power_of_two(_HEIGHT_METRES / config.voxel_size)
        self._grid = np.zeros((layers, side, side), np.float32)
        self._cells, self._count = np.zeros(_MOST_CELLS, updates.CELL), 0
        self._shape, self._corner = np.roll(self._grid.shape, -1), (0, 0, 0)
        self._kept_free: dict[Key, bytes] = {}
        self._kept_cells: dict[Key, Array] = {}
        self._now, self._tidied, self.scans = 0.0, 0.0, 0

    def insert(self, points: Array, odom_from_sensor: Array, seconds: float) -> None:
        """Add finite [n, 3] `float32` points in the sensor's frame. `seconds` must rise from call to call."""
        self._now, size = seconds, self.config.voxel_size
        self._follow(odom_from_sensor[:3, 3] / size)
        matrix, reach = self._index_from(odom_from_sensor), self.config.range / size
        self._count, rays = updates.add_returns(*self._state, self._fitting(points), matrix, reach, seconds)
        origin = tuple(matrix[:, 3].tolist())
        hit, miss = (float(np.log(p / (1 - p))) for p in (self.config.hit, self.config.miss))
        odds = hit, miss, max(updates.returns_per_steradian(rays, origin), 1.0)
        updates.trace(*self._state[:3], rays, origin, reach, odds, seconds)
        self.scans += 1

    def complete(self, centres: Array, labels: Array, confidence: Array, odom_from_frame: Array) -> None:
        """Add the occupied voxels of a completed grid, after its scan."""
        voxels = self._fitting(centres), labels, confidence
        self._count = updates.add_completion(*self._state, voxels, self._index_from(odom_from_frame), self._now)

    def snapshot(self, to_keep: bool = False) -> VoxelMap:
        """A map `to_keep` has free space too, and lacks what has only just moved in."""
        self._tidy(self._corner)
        parts = [updates.occupied(part, to_keep) for part in (self._cells[: self._count], *self._kept_cells.values())]
        # As bytes, records are copied whole and not field by field.
        cells = np.concatenate([part.view(np.uint8) for part in parts]).view(updates.CELL)
        cells = cells[[name for name, *_ in STORED_FIELDS]]
        if not to_keep:
            return VoxelMap(self.config.voxel_size, cells)
        blocks = {key: np.packbits(odds.transpose(1, 2, 0) < 0) for key, odds in self._free_blocks()}
        keys, bits = np.array(list(blocks), np.int32), np.array(list(blocks.values()), np.uint8)
        return VoxelMap(self.config.voxel_size, cells, keys.reshape(-1, 3), bits.reshape(-1, BLOCK**3 // 8))

    @property
    def _state(self) -> tuple[Array, updates.Corner, Array, int]:
        return self._grid, self._corner, self._cells, self._count

    def _fitting(self, points: Array) -> Array:
        """Each point may need a cell. Where they run out, the cloud is cut short."""
        return points[: len(self._cells) - self._count]

    def _index_from(self, odom_from_frame: Array) -> Array:
        matrix = odom_from_frame[:3] / self.config.voxel_size
        matrix[:, 3] -= self._corner
        return matrix

    def _follow(self, position: Array) -> None:
        offset = position - self._corner - self._shape / 2
        x, y, z = (self._corner + BLOCK * np.round(offset / BLOCK).astype(int) * (np.abs(offset) > _SLACK)).tolist()
        if (x, y, z) == self._corner:
            if self._now - self._tidied > _TIDY_SECONDS:
                self._tidy(self._corner)
            return
        before, after = self._keys(self._corner), self._keys((x, y, z))
        self._tidy((x, y, z))
        for key in before - after:
            if (block := self._block(key)).any():
                if self._keeps:
                    self._kept_free[key] = zlib.compress(np.floor(block / _PER_STORED_UNIT).astype(np.int8).data, 1)
                block[:] = 0
        self._corner = x, y, z
        for key in after - before:
            if key in self._kept_free:
                self._block(key)[:] = _unpacked(self._kept_free.pop(key))
            if key in self._kept_cells:
                self._restore(self._fitting(self._kept_cells.pop(key)))

    def _tidy(self, corner: updates.Corner) -> None:
        self._count, end = updates.tidy(self._grid, corner, self._cells, self._count, self._now)
        self._tidied, leaving = self._now, self._cells[self._count : end]
        if self._keeps:
            self._kept_cells |= {
                key: leaving.take(rows) for key, rows in grouped(list(leaving["index"].T // BLOCK)).items()
            }

    def _restore(self, cells: Array) -> None:
        rows = np.arange(self._count, self._count + len(cells))
        x, y, z = (cells["index"] % self._shape).T
        self._cells[rows], self._grid[z, x, y] = cells, rows + 1
        self._count += len(cells)

    def _keys(self, corner: updates.Corner) -> set[Key]:
        spans = zip(corner, self._shape.tolist(), strict=True)
        return set(product(*(range(low // BLOCK, (low + side) // BLOCK) for low, side in spans)))

    def _block(self, key: Key) -> Array:
        x, y, z = (index * BLOCK % side for index, side in zip(key, self._shape.tolist(), strict=True))
        return self._grid[z : z + BLOCK, x : x + BLOCK, y : y + BLOCK]

    def _free_blocks(self) -> Iterator[tuple[Key, Array]]:
        yield from ((key, _unpacked(packed)) for key, packed in self._kept_free.items())
        yield from ((key, block) for key in sorted(self._keys(self._corner)) if (block := self._block(key)).min() < 0)


def _unpacked(packed: bytes) -> Array:
    return np.frombuffer(zlib.decompress(packed), np.int8).reshape(BLOCK, BLOCK, BLOCK) * np.float32(_PER_STORED_UNIT)
