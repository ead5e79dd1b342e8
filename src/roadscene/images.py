"""Images as the stack holds them: `uint8`, [height, width] grey or [height, width, 3] RGB."""

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError

MAX_PIXELS = 4096 * 4096
MAX_SIDE = 16384
GAMMA = 2.2


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise BadFrameError("the image is empty")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise BadFrameError(
            f"the image is {width} x {height}, over the limit of {MAX_PIXELS / 1e6:.1f} megapixels "
            f"or {MAX_SIDE} pixels a side; scale it down"
        )


def check_image(image: Array) -> None:
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise BadFrameError(f"an image must be uint8, grey or RGB, and this one is {image.dtype} {list(image.shape)}")
    check_size(image.shape[1], image.shape[0])


def check_pair(left: Array, right: Array) -> None:
    if left.shape[:2] != right.shape[:2]:
        raise BadFrameError(
            f"the left image is {size_text(left)} and the right is {size_text(right)}; a pair must be of one size"
        )


def size_text(image: Array) -> str:
    return f"{image.shape[1]} x {image.shape[0]}"


def to_eight_bits(image: Array) -> Array:
    """Sensors of 10 to 14 bits often leave the upper bits of a 16-bit image empty."""
    bits = max(int(image.max()).bit_length(), 8)
    return (image >> (bits + bits % 2 - 8)).astype(np.uint8)


def gamma_table(levels: int) -> Array:
    """Return the `uint8` value of each of so many even steps of linear light, from black to white."""
    table: Array = (255 * np.linspace(0, 1, levels) ** (1 / GAMMA)).round().astype(np.uint8)
    return table


def to_grey(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_rgb(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def resampled(values: Array, size: tuple[int, int]) -> Array:
    """Bring labels or depth, which must not be blended, to a (width, height)."""
    return values if values.shape[1::-1] == size else cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)


def no_wider_than(size: tuple[int, int], most: int) -> tuple[int, int]:
    """Return a (width, height) in proportion. A limit of 0 is none."""
    width, height = size
    return (most, max(round(height * most / width), 1)) if 0 < most < width else (width, height)


def narrowed(values: Array, most: int) -> Array:
    """Shrink labels or depth to at most this width."""
    return resampled(values, no_wider_than(values.shape[1::-1], most))


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Bilinear sampling alone would skip pixels, and averaging by a fractional factor is slow."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
