"""The matcher's filters on an NVIDIA GPU, with exactly the CPU's results."""

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from roadscene.gpu import nearest_known
from roadscene.stereo.holes import GUESS_STEP, GUESS_WINDOW, background, is_narrow
from roadscene.stereo.sgm import SUBPIXELS

_BLOCK = 128  # One pixel to a thread, under Triton's four warps


def blur(image: Tensor, side: int) -> Tensor:
    """As `cv2.blur` of `uint8`, with the edges repeated."""
    sums = nn.functional.pad(image[None].float(), [side // 2] * 4, mode="replicate")
    for window in ((1, side), (side, 1)):
        sums = nn.functional.avg_pool2d(sums, window, 1, divisor_override=1)
    return (sums[0] / side**2).round().byte()


def median(image: Tensor, side: int) -> Tensor:
    """As `cv2.medianBlur`."""
    image = image.contiguous()
    medians, launch = torch.empty_like(image), (triton.cdiv(image.numel(), _BLOCK),)
    _median[launch](image, medians, *image.shape, side, triton.next_power_of_2(side**2), _BLOCK)
    return medians


def without_speckles(disparity: Tensor, largest: int, tolerance: int) -> Tensor:
    """As `speckles.remove_speckles`: runs of pixels along rows are joined in a forest, and each tree is measured."""
    (height, width), launch = disparity.shape, (triton.cdiv(disparity.numel(), _BLOCK),)

    def like_the_one_before(axis: int) -> Tensor:
        before = disparity.roll(1, axis)
        before.select(axis, 0).zero_()
        return (disparity != 0) & (before != 0) & ((disparity - before).abs() <= tolerance)

    above, beside = like_the_one_before(0), like_the_one_before(1)
    starts = nearest_known(~beside, 1)[0]
    parents = (starts + width * torch.arange(height, device=starts.device)[:, None]).int()
    joined_already = beside & beside.roll(1, 0) & above.roll(1, 1)
    _join[launch](parents, above & ~joined_already, height * width, width, _BLOCK)
    lengths = (torch.arange(width, device=starts.device) + 1 - starts) * ~beside.roll(-1, 1)
    roots, areas = torch.empty_like(parents), torch.zeros_like(parents)
    _measure[launch](parents, lengths.int(), roots, areas, height * width, _BLOCK)
    return disparity * (areas.view(-1)[roots] > largest)


def fill_holes(winners: Tensor) -> Tensor:
    """As `holes.fill_holes`."""
    height, width = winners.shape
    first, last = nearest_known(winners != 0, 1)
    rows = nn.functional.pad(winners, (1, 1))
    before, after = rows.gather(1, first + 1), rows.gather(1, last + 1)
    guesses = median(background(before, after)[::GUESS_STEP, ::GUESS_STEP], GUESS_WINDOW)
    for axis, side in enumerate((height, width)):
        places = (torch.arange(side, device=winners.device) + GUESS_STEP // 2) // GUESS_STEP
        guesses = guesses.index_select(axis, places.clamp(max=guesses.shape[axis] - 1))
    filled = (winners == 0) & (before != 0) & (after != 0) & is_narrow(last - first, after - before)
    return torch.where(filled, guesses, winners) / SUBPIXELS


@triton.jit
def _median(
    image: tl.tensor,
    medians: tl.tensor,
    height: int,
    width: int,
    side: tl.constexpr,
    lane_count: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """The median is the least value of a window that over half of the window does not exceed."""
    at = tl.program_id(0) * block + tl.arange(0, block)
    y, x = (at // width)[:, None], (at % width)[:, None]
    places = tl.minimum(tl.arange(0, lane_count), side * side - 1)[None, :]
    values, ranks = _near(image, y, x, places, side, height, width), tl.zeros([block, lane_count], tl.int32)
    for place in tl.static_range(side * side):
        ranks += (_near(image, y, x, place, side, height, width) <= values).to(tl.int32)
    found = tl.min(tl.where(2 * ranks > side * side, values, float("inf")), 1)
    tl.store(medians + at, found.to(medians.dtype.element_ty), at < height * width)


@triton.jit
def _near(
    image: tl.tensor, y: tl.tensor, x: tl.tensor, place: tl.tensor, side: tl.constexpr, height: int, width: int
) -> tl.tensor:
    row = tl.minimum(tl.maximum(y + place // side - side // 2, 0), height - 1)
    column = tl.minimum(tl.maximum(x + place % side - side // 2, 0), width - 1)
    return tl.load(image + row * width + column).to(tl.float32)


@triton.jit
def _root(parents: tl.tensor, node: tl.tensor) -> tl.tensor:
    parent = tl.load(parents + node, volatile=True)
    while tl.max(node - parent) > 0:
        node = parent
        parent = tl.load(parents + node, volatile=True)
    return node


@triton.jit
def _join(parents: tl.tensor, upwards: tl.tensor, count: int, width: int, block: tl.constexpr) -> None:
    """Hang the later root under the earlier. If another thread has hung it meanwhile, go on with its new parent."""
    at = tl.program_id(0) * block + tl.arange(0, block)
    wanted = tl.load(upwards + at, at < count, 0) != 0
    one, other = tl.where(wanted, at, 0), tl.where(wanted, at - width, 0)
    while tl.max(tl.abs(one - other)) > 0:
        one, other = _root(parents, one), _root(parents, other)
        earlier, later = tl.minimum(one, other), tl.maximum(one, other)
        found = tl.atomic_min(parents + later, earlier, earlier != later)
        one, other = earlier, tl.where((earlier == later) | (found == later), earlier, found)


@triton.jit
def _measure(
    parents: tl.tensor, lengths: tl.tensor, roots: tl.tensor, areas: tl.tensor, count: int, block: tl.constexpr
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    root, length = _root(parents, tl.minimum(at, count - 1)), tl.load(lengths + at, at < count, 0)
    tl.store(roots + at, root, at < count)
    tl.atomic_add(areas + root, length, length > 0)
