"""The files that datasets and results share: images, KITTI's 16-bit maps, scans and packed voxels."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.files import write_whole
from roadscene.images import check_size, to_eight_bits

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp"}
MAX_POINTS = 5_000_000
_POINT_BYTES = 16
_MAP_SCALE = 256


@contextmanager
def _opened(path: Path | BytesIO) -> Iterator[Image.Image]:
    """Pillow refuses a truncated file, where OpenCV would fill in the rest with grey."""
    try:
        with Image.open(path) as image:
            check_size(*image.size)
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError, BadFrameError) as error:
        reason = "it is empty, or not an image" if isinstance(error, UnidentifiedImageError) else error
        raise BadFrameError(
            f"cannot read {path if isinstance(path, Path) else 'a compressed image'}: {reason}"
        ) from error


def read_image(path: Path | BytesIO) -> Array:
    """Return a photograph as `uint8`, grey or RGB, the way up that a viewer shows it."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            return to_eight_bits(np.asarray(image))
        return np.array(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def read_values(path: Path) -> Array:
    """Return the numbers in an image file unchanged. A palette image gives its indices."""
    with _opened(path) as image:
        return np.array(image)


def write_png(path: Path, image: Array) -> None:
    ordered = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    write_whole(path, cv2.imencode(".png", ordered)[1].tobytes())


def read_map(path: Path) -> Array:
    """Return disparity or depth from KITTI's encoding, as `float32`."""
    return read_values(path).astype(np.float32) / np.float32(_MAP_SCALE)


def write_map(path: Path, values: Array) -> None:
    """Write disparity or depth in KITTI's encoding. What is too large for it is written as unknown."""
    scaled = np.rint(values * np.float32(_MAP_SCALE))
    write_png(path, np.where(scaled <= np.iinfo(np.uint16).max, scaled, 0).astype(np.uint16))


def check_point_count(count: int) -> None:
    if count > MAX_POINTS:
        raise BadFrameError(f"a scan of {count:,} points is over the limit of {MAX_POINTS:,}")


def read_array(path: Path, dtype: str, count: int) -> Array:
    """Read a headerless file that must hold exactly `count` values."""
    expected = count * np.dtype(dtype).itemsize
    if (size := file_size(path)) != expected:
        raise BadFrameError(f"{path} has {size:,} bytes where {expected:,} are expected")
    return np.fromfile(path, dtype)


def scan_length(path: Path) -> int:
    size = file_size(path)
    if size == 0 or size % _POINT_BYTES:
        raise BadFrameError(
            f"cannot read {path}: it is truncated, or not a KITTI scan "
            f"({size:,} bytes, where a point takes {_POINT_BYTES})"
        )
    check_point_count(size // _POINT_BYTES)
    return size // _POINT_BYTES


def read_scan(path: Path) -> Array:
    """Return [points, 4] `float32`: x, y, z and reflectance."""
    return read_array(path, "<f4", 4 * scan_length(path)).reshape(-1, 4)


def file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as error:
        raise BadFrameError(f"cannot read {path}: {error.strerror}") from error
