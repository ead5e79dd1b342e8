"""`sgm.match` on an NVIDIA GPU, with exactly its results. Each path runs in one warp, a lane to a few disparities."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from roadscene.stereo import census, lanes, sgm

RADIUS, GRADIENT_CLIP, GRADIENT_COST_LIMIT = map(
    tl.constexpr, (census.RADIUS, census.GRADIENT_CLIP, census.GRADIENT_COST_LIMIT)
)
LEAD_IN, SUBPIXELS, RIVAL_OFFSET, NO_MARGIN = map(
    tl.constexpr, (sgm.LEAD_IN, sgm.SUBPIXELS, sgm.RIVAL_OFFSET, sgm.NO_MARGIN)
)
MARGIN_LAG = tl.constexpr(sgm.MARGIN_LAG)
_PIXELS = 32


def match(
    smooth: Tensor, disparities: int, step_penalties: tuple[int, int], jump_penalty: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Take a [2, height, width] pair after `census.smooth`, and return the parts of `sgm.Matches`.

    It holds three cost volumes of a byte per pixel and disparity.
    """
    (_, height, width), device = smooth.shape, smooth.device
    count, strips = lanes.BLOCK * len(lanes.shape(disparities)), len(sgm.strips(height))
    sizes = {"count": count, "lane_count": triton.next_power_of_2(count)}
    codes = torch.empty((2, height, width), dtype=torch.int32, device=device)
    paths = torch.empty((3, height, width, count), dtype=torch.uint8, device=device)
    best = torch.empty((2, height, width), dtype=torch.int16, device=device)
    winners, totals, margins = torch.empty_like(best[0]), torch.empty_like(smooth[0]), torch.empty_like(smooth[0])

    wide, narrow = (triton.cdiv(width, 256), height), (triton.cdiv(width, _PIXELS), height)
    _describe[(*wide, 2)](smooth, codes, height, width, block=256)
    _aggregate[(2 * height + strips * width,)](
        smooth, codes, paths, height, width, strips, *step_penalties, jump_penalty, num_warps=1, **sizes
    )
    _pick_left[narrow](paths, best, height, width, disparities, block=_PIXELS, **sizes)
    _pick_right[narrow](paths, best[1], width, disparities, block=_PIXELS, **sizes)
    _refine[wide](codes, paths, best, winners, totals, margins, height, width, disparities, count, strips, block=256)
    return winners, totals, margins


@triton.jit
def _grey(image: tl.tensor, y: tl.tensor, x: tl.tensor, height: int, width: int) -> tl.tensor:
    return tl.load(
        image + tl.minimum(tl.maximum(y, 0), height - 1) * width + tl.minimum(tl.maximum(x, 0), width - 1)
    ).to(tl.int32)


@triton.jit
def _describe(smooth: tl.tensor, codes: tl.tensor, height: int, width: int, block: tl.constexpr) -> None:
    """Pack the census below the gradient."""
    x, y, side = tl.program_id(0) * block + tl.arange(0, block), tl.program_id(1), tl.program_id(2) * height * width
    image = smooth + side
    centre, code = _grey(image, y, x, height, width), tl.zeros([block], tl.int32)
    for down in tl.static_range(-RADIUS, RADIUS + 1, 2):
        for across in tl.static_range(-RADIUS, RADIUS + 1, 2):
            if down != 0 or across != 0:
                code = 2 * code + (_grey(image, y + down, x + across, height, width) < centre).to(tl.int32)
    rise = _grey(image, y, x + 1, height, width) - _grey(image, y, x - 1, height, width)
    gradient = tl.minimum(tl.maximum(rise, -GRADIENT_CLIP), GRADIENT_CLIP) + GRADIENT_CLIP
    tl.store(codes + side + y * width + x, code | (gradient << 24), x < width)


@triton.jit
def _cost(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    # The interpreter cannot call the GPU's own instruction for counting bits.
    bits = ((left ^ right) & 0xFFFFFF).to(tl.uint32)
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    differing = ((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24).to(tl.int32)
    return differing + tl.minimum(tl.abs((left >> 24) - (right >> 24)), GRADIENT_COST_LIMIT)


@triton.jit
def _aggregate(
    smooth: tl.tensor,
    codes: tl.tensor,
    paths: tl.tensor,
    height: int,
    width: int,
    strips: int,
    column_penalty: int,
    row_penalty: int,
    jump_penalty: int,
    count: tl.constexpr,
    lane_count: tl.constexpr,
) -> None:
    """Follow one path. The long, horizontal ones come first, so that the short ones fill in around them."""
    number, d = tl.program_id(0), tl.arange(0, lane_count)
    vertical, leftward = number >= 2 * height, number % 2
    strip = (number - 2 * height) // width
    first_stored = tl.where(vertical, strip * height // strips, 0)
    x = tl.where(vertical, (number - 2 * height) % width, leftward * (width - 1))
    y = tl.where(vertical, tl.maximum(first_stored - LEAD_IN, 0), number // 2)
    step_x, step_y = tl.where(vertical, 0, 1 - 2 * leftward), vertical.to(tl.int32)
    length = tl.where(vertical, (strip + 1) * height // strips - y, width)
    penalty = tl.where(vertical, row_penalty, column_penalty)
    paths += tl.where(vertical, 2, leftward).to(tl.int64) * height * width * count
    rights, at = codes + height * width, y * width + x

    path, before = tl.where(d < count, 0, 255), _grey(smooth, y - step_y, x - step_x, height, width)
    grey, left, right = tl.load(smooth + at).to(tl.int32), tl.load(codes + at), tl.load(rights + at - d, d <= x, 0)
    for step in range(length):
        # The next pixel is fetched while this one is worked on.
        more, ahead = step + 1 < length, at + step_y * width + step_x
        next_grey, next_left = tl.load(smooth + ahead, more, 0).to(tl.int32), tl.load(codes + ahead, more, 0)
        next_right = tl.load(rights + ahead - d, d <= tl.where(more, x + step_x, -1), 0)
        jump = tl.maximum(16 * jump_penalty // (16 + tl.abs(grey - before)), jump_penalty // 5)
        neighbour = tl.minimum(
            tl.gather(path, tl.maximum(d - 1, 0), 0), tl.gather(path, tl.minimum(d + 1, lane_count - 1), 0)
        )
        path = _cost(left, right) + tl.minimum(tl.minimum(path, neighbour + penalty) - tl.min(path, 0), jump)
        path = tl.where(d < count, path, 255)
        tl.store(paths + at.to(tl.int64) * count + d, path.to(tl.uint8), d < tl.where(y >= first_stored, count, 0))
        before, grey, left, right = grey, next_grey, next_left, next_right
        at, x, y = ahead, x + step_x, y + step_y


@triton.jit
def _pick_left(
    paths: tl.tensor,
    best: tl.tensor,
    height: int,
    width: int,
    disparities: int,
    count: tl.constexpr,
    lane_count: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """Sum the paths into the first volume, and find each left pixel's winner."""
    x = tl.program_id(0) * block + tl.arange(0, block)
    y = tl.program_id(1).to(tl.int64)
    d = tl.arange(0, lane_count)[None, :]
    cells, used = paths + (y * width + x)[:, None] * count + d, (x < width)[:, None] & (d < count)
    volume = (0 * y + height) * width * count
    total = (
        tl.load(cells, used, 0).to(tl.int32) + tl.load(cells + volume, used, 0) + tl.load(cells + 2 * volume, used, 0)
    )
    total = tl.minimum(total, 255)
    tl.store(cells, total.to(tl.uint8), used)
    winner = tl.min(tl.where(d < disparities, total << 16 | d, 1 << 30), 1) & 0xFFFF
    tl.store(best + y * width + x, winner.to(tl.int16), x < width)


@triton.jit
def _pick_right(
    totals: tl.tensor,
    best: tl.tensor,
    width: int,
    disparities: int,
    count: tl.constexpr,
    lane_count: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """Read the left pixels' totals in whole rows, each skewed so that a column belongs to one right pixel."""
    start, y = tl.program_id(0) * block, tl.program_id(1).to(tl.int64)
    x, keys = start + tl.arange(0, block), tl.full([block, block], 1 << 30, tl.int32)
    for offset in tl.static_range(0, count + block, block):
        left_x = (start + offset + tl.arange(0, block))[:, None]
        d = left_x - x[None, :]
        used = (d >= 0) & (d < disparities) & (left_x < width)
        total = tl.load(totals + y * width * count + (left_x * count + d), used, 0).to(tl.int32)
        keys = tl.minimum(keys, tl.where(used, total << 16 | d, 1 << 30))
    tl.store(best + y * width + x, (tl.min(keys, 0) & 0xFFFF).to(tl.int16), x < width)


@triton.jit
def _refine(
    codes: tl.tensor,
    totals: tl.tensor,
    best: tl.tensor,
    winners: tl.tensor,
    winning_totals: tl.tensor,
    margins: tl.tensor,
    height: int,
    width: int,
    disparities: int,
    count: int,
    strips: int,
    block: tl.constexpr,
) -> None:
    x = tl.program_id(0) * block + tl.arange(0, block)
    y, used = tl.program_id(1), x < width
    at, strip_start = y * width + x, ((y + 1) * strips - 1) // height * height // strips
    left, rights = tl.load(codes + at, used, 0), codes + height * width + at
    d = tl.load(best + tl.maximum(y - MARGIN_LAG, strip_start) * width + x, used, 0).to(tl.int32)
    lower = tl.where(d >= RIVAL_OFFSET, d - RIVAL_OFFSET, d + RIVAL_OFFSET)
    upper = tl.where(d + RIVAL_OFFSET < count, d + RIVAL_OFFSET, d - RIVAL_OFFSET)
    rivals = _cost(left, tl.load(rights - lower, used & (lower <= x), 0)) + _cost(
        left, tl.load(rights - upper, used & (upper <= x), 0)
    )
    tl.store(
        margins + at, (rivals + NO_MARGIN - 2 * _cost(left, tl.load(rights - d, used & (d <= x), 0))).to(tl.uint8), used
    )

    d = tl.load(best + at, used, 0).to(tl.int32)
    kept = used & (d > 0) & (d < disparities - 1) & (d <= x)
    kept &= tl.abs(tl.load(best + height * width + at - d, kept, 0) - d) <= 1
    cell = totals + at.to(tl.int64) * count + d
    before = tl.load(cell - 1, kept, 0).to(tl.int32)
    here = tl.load(cell, used, 0).to(tl.int32)
    after = tl.load(cell + 1, kept, 0).to(tl.int32)
    slope = tl.maximum(tl.maximum(before, after) - here, 1)
    refined = d * SUBPIXELS - SUBPIXELS // 2 + ((before - after + slope) * SUBPIXELS + slope) // (2 * slope)
    tl.store(winners + at, tl.where(kept, refined, 0).to(tl.int16), used)
    tl.store(winning_totals + at, here.to(tl.uint8), used)
