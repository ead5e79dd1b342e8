"""Voxelising on an NVIDIA GPU, by the CPU's formulas. Each part mirrors its namesake in `evidence` or `rays`."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from roadscene.geometry import apply
from roadscene.grid import LAYERS, Grid
from roadscene.maps import sampling_step
from roadscene.rig import Camera
from roadscene.ssc import evidence, rays
from roadscene.ssc.network import by_pillar

FRACTION = tl.constexpr(rays.FRACTION)
_BLOCK = 128


class Evidence(NamedTuple):
    hits: Tensor
    crossed: Tensor
    surfaces: Tensor
    cover: Tensor

    def pillars(self) -> Tensor:
        crossed = by_pillar(self.crossed).sum(2, dtype=torch.uint8) * evidence.CROSSED_LEVEL
        return torch.cat([by_pillar(self.hits).flatten(2), crossed, evidence.cover_level(self.cover).byte()], 2)


def gather_evidence(
    grid: Grid, lidar: tuple[Tensor, Tensor] | None, camera: tuple[tuple[Tensor, ...], Camera, Tensor] | None
) -> Evidence:
    """The matrices are those of `Grid.index_from`. Points that are NaN are padding."""
    if camera:
        ends, surfaces, cover = _mark_depth(grid, *camera)
        if not lidar:
            return Evidence(torch.zeros_like(surfaces), _trace(ends, camera[2], surfaces), surfaces, cover)
    assert lidar
    ends = apply(lidar[1], *lidar[0].T)
    hits = _mark(grid.shape, ends)
    if camera:
        few, reach = (hits != 0).sum() < evidence.ENOUGH_HITS, evidence.LIDAR_REACH
        near = nn.functional.max_pool3d(hits[None].half(), [2 * side + 1 for side in reach], 1, reach)
        surfaces, cover = surfaces * (few | (near[0] == 0)), cover * few
    else:
        surfaces, cover = torch.zeros_like(hits), torch.zeros_like(hits[::2, ::2], dtype=torch.float32)
    return Evidence(hits, _trace(ends, lidar[1], hits), surfaces, cover)


def _voxels(shape: tuple[int, ...], ends: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """Return which points are in the grid, and their flat indices. Others get various ones, lest writes queue up."""
    inside, (x, y, z) = rays.inside(shape, *ends), (part.long() for part in ends)
    elsewhere = torch.arange(len(x), device=x.device) % (shape[0] * shape[1] * shape[2])
    return inside, torch.where(inside, (x * shape[1] + y) * shape[2] + z, elsewhere)


def _mark(shape: tuple[int, ...], ends: tuple[Tensor, ...]) -> Tensor:
    inside, voxels = _voxels(shape, ends)
    levels = torch.where(inside, rays.hit_level(ends[2].double()), 0).int()
    return levels.new_zeros(shape).view(-1).scatter_reduce_(0, voxels, levels, "amax").view(shape).byte()


def _mark_depth(
    grid: Grid, maps: tuple[Tensor, ...], camera: Camera, index_from_camera: Tensor
) -> tuple[tuple[Tensor, ...], Tensor, Tensor]:
    step = sampling_step(maps[0].numel())
    depth, source, error = (part[::step, ::step] for part in maps)
    down, across = (
        ((torch.arange(0, side, step, device=depth.device).double() - centre) / focal).float()
        for side, centre, focal in zip(maps[0].shape, (camera.cy, camera.cx), (camera.fy, camera.fx), strict=True)
    )
    depth = torch.where((depth > 0) & (error < evidence.USEFUL_METRES), depth, torch.nan)
    x, y, z = ends = tuple(
        part.flatten() for part in apply(index_from_camera, across * depth, down[:, None] * depth, depth)
    )
    inside, voxels = _voxels(grid.shape, ends)
    faces = step * step / (camera.fx * camera.fy * grid.voxel_size**2) * depth * depth
    area, share = (torch.where(inside, part.flatten(), 0) for part in evidence.pixel_weights(faces, source, error))
    plan = grid.shape[0] // 2, grid.shape[1] // 2, LAYERS
    cover = area.new_zeros(plan).view(-1).index_add_(0, _voxels(plan, (x / 2, y / 2, z))[1], area).view(plan)

    # As on the CPU, a surface is placed by the pixel that completes it.
    voxels, order = voxels.sort(stable=True)
    share = share.long()[order]
    before = share.cumsum(0) - share
    before = before - before[torch.searchsorted(voxels, voxels)]
    completes = (before < evidence.COVERED) & (before + share >= evidence.COVERED)
    ends = tuple(torch.where(completes, part[order], torch.nan) for part in ends)
    return ends, _mark(grid.shape, ends), cover


def _trace(ends: tuple[Tensor, ...], index_from_sensor: Tensor, marked: Tensor) -> Tensor:
    ends = tuple(part.double() for part in ends)
    inside, voxels = _voxels(marked.shape, ends)
    x, y, z = ends
    aimed = torch.where(inside, torch.stack(rays.aim(x, y, z, marked.view(-1)[voxels].double())), torch.stack(ends))
    steps, start, step = rays.path(marked.shape, index_from_sensor[:, 3].double(), *aimed)
    paths = torch.stack([torch.where(x.isnan(), 0, steps), *start, *step]).long()
    crossed = torch.zeros_like(marked)
    _cross[(triton.cdiv(len(x), _BLOCK),)](paths, crossed, len(x), *marked.shape[1:], _BLOCK)
    return crossed


@triton.jit
def _cross(paths: tl.tensor, crossed: tl.tensor, count: int, size_y: int, size_z: int, block: tl.constexpr) -> None:
    ray = paths + tl.minimum(tl.program_id(0) * block + tl.arange(0, block), count - 1)
    steps, x, y, z = tl.load(ray), tl.load(ray + count), tl.load(ray + 2 * count), tl.load(ray + 3 * count)
    step_x, step_y, step_z = tl.load(ray + 4 * count), tl.load(ray + 5 * count), tl.load(ray + 6 * count)
    for step in range(tl.max(steps)):
        tl.store(crossed + ((x >> FRACTION) * size_y + (y >> FRACTION)) * size_z + (z >> FRACTION), 1, step < steps)
        x, y, z = x + step_x, y + step_y, z + step_z
