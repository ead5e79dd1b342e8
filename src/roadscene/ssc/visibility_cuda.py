"""`visibility.seen_classes` on an NVIDIA GPU, for a whole grid at once."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from roadscene.rig import Camera
from roadscene.ssc import visibility

_BLOCK = 256


def seen_classes(
    occupied: Tensor, voxel_size: float, labels: Tensor, confidence: Tensor, camera: Camera, camera_from_index: Tensor
) -> tuple[Tensor, Tensor]:
    (height, width), per_pixel = labels.shape, visibility.cells_per_pixel(camera)
    i, j, k = (torch.arange(side, device=labels.device) for side in occupied.shape)
    depth, u, v, (top, bottom, left, right) = visibility.view_of(
        camera_from_index, camera.intrinsics, labels.shape, voxel_size, i[:, None, None], j[:, None], k
    )
    depth = depth * occupied
    nearest = depth.new_full((int(height * per_pixel) + 1, int(width * per_pixel) + 1), torch.inf)
    boxes = torch.stack([top * per_pixel + 0.5, bottom * per_pixel, left * per_pixel, right * per_pixel]).int()
    _draw[(triton.cdiv(depth.numel(), _BLOCK),)](depth, boxes, nearest, depth.numel(), nearest.shape[1], _BLOCK)
    seen = visibility.is_in_front(depth, _at(nearest, top * per_pixel, u * per_pixel))
    return _at(labels, v, u) * seen, _at(confidence, v, u) * seen


def _at(image: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return image[rows.int().clamp(0, image.shape[0] - 1), columns.int().clamp(0, image.shape[1] - 1)]


@triton.jit
def _draw(depths: tl.tensor, boxes: tl.tensor, nearest: tl.tensor, count: int, width: int, block: tl.constexpr) -> None:
    at = tl.minimum(tl.program_id(0) * block + tl.arange(0, block), count - 1)
    depth = tl.load(depths + at)
    top, bottom = tl.load(boxes + at, depth > 0, 0), tl.load(boxes + count + at, depth > 0, -1)
    left, right = tl.load(boxes + 2 * count + at, depth > 0, 0), tl.load(boxes + 3 * count + at, depth > 0, -1)
    for down in range(tl.max(bottom - top) + 1):
        for across in range(tl.max(right - left) + 1):
            within = (top + down <= bottom) & (left + across <= right)
            tl.atomic_min(nearest + (top + down) * width + left + across, depth, within)
