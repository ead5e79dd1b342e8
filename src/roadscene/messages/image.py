"""`Image` and `CompressedImage`."""

from io import BytesIO
from typing import Any

import cv2
import numpy as np

from roadscene import carla
from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.formats import read_image
from roadscene.images import check_size, to_eight_bits
from roadscene.messages.header import Fields

# Encoding: element type, channels, and the conversion to grey or RGB.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "32fc1": ("f4", 1, None),
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
}
# OpenCV names a Bayer pattern by its second row, from the second column.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
for _bits, _type in ((8, "u1"), (16, "u2")):
    _ENCODINGS |= dict.fromkeys((f"mono{_bits}", f"{_bits}uc1"), (_type, 1, None))
    _ENCODINGS |= dict.fromkeys((f"bgr{_bits}", f"{_bits}uc3"), (_type, 3, cv2.COLOR_BGR2RGB))
    _ENCODINGS |= dict.fromkeys((f"bgra{_bits}", f"{_bits}uc4"), (_type, 4, cv2.COLOR_BGRA2RGB))
    _ENCODINGS |= {f"rgb{_bits}": (_type, 3, None), f"rgba{_bits}": (_type, 4, cv2.COLOR_RGBA2RGB)}
    _ENCODINGS |= {f"bayer_{pattern}{_bits}": (_type, 1, code) for pattern, code in _BAYER.items()}
_WRITTEN = {("uint8", 2): "mono8", ("uint8", 3): "rgb8", ("float32", 2): "32FC1"}


def image_values(message: Any) -> Array:
    """Return a raw image's [height, width] or [height, width, channels] numbers, whatever its padding."""
    encoding = message.encoding.lower()
    if encoding not in _ENCODINGS:
        raise BadFrameError(f"the image encoding {message.encoding!r} is not supported")
    check_size(message.width, message.height)
    kind, channels, _ = _ENCODINGS[encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    rows = message.height * 3 // 2 if encoding.startswith("nv") else message.height
    pixel, data = channels * dtype.itemsize, memoryview(message.data)
    step = message.step or message.width * pixel
    if step < message.width * pixel or len(data) < (rows - 1) * step + message.width * pixel:
        raise BadFrameError(
            f"a {message.width} x {message.height} {message.encoding} image with rows of {step} bytes "
            f"does not fit its {len(data)} bytes of data"
        )
    values = np.ndarray((rows, message.width, channels), dtype, data, strides=(step, pixel, dtype.itemsize))
    return np.require(values if channels > 1 else values[..., 0], dtype.newbyteorder("="), ["C", "W", "A"])


def decode_image(message: Any) -> Array:
    """Return a camera's raw or compressed image as `uint8`, grey or RGB."""
    if hasattr(message, "format"):
        image, encoding = read_image(BytesIO(message.data)), message.format.partition(";")[0].strip().lower()
        return (
            _converted(image, encoding)
            if encoding.startswith("bayer") and encoding in _ENCODINGS and image.ndim == 2
            else image
        )
    values = image_values(message)
    if values.dtype == np.float32:
        raise BadFrameError("a 32FC1 image is depth, not a camera's picture")
    image = _converted(values, message.encoding.lower())
    return to_eight_bits(image) if image.dtype == np.uint16 else image


def _converted(values: Array, encoding: str) -> Array:
    conversion = _ENCODINGS[encoding][2]
    try:
        return values if conversion is None else cv2.cvtColor(values, conversion)
    except cv2.error as error:
        raise BadFrameError(
            f"an image cannot be {encoding} at a size of {values.shape[1]} x {values.shape[0]}"
        ) from error


def decode_depth(message: Any) -> Array:
    """Return `float32` metres, 0 where unknown, from `32FC1` metres, `16UC1` millimetres or CARLA's `bgra8`."""
    if hasattr(message, "format"):
        raise BadFrameError("compressed depth is not supported; use the topic without /compressedDepth")
    values = image_values(message)
    if message.encoding.lower() == "bgra8":
        return carla.unpack_depth(values[..., 2::-1])
    if values.ndim != 2 or values.dtype == np.uint8:
        raise BadFrameError(f"a depth image must be 32FC1 or 16UC1, not {message.encoding}")
    if values.dtype == np.uint16:
        return values * np.float32(0.001)
    return np.where((values > 0) & (values < np.inf), values, np.float32(0))


def encode_image(image: Array, header: Fields) -> Fields:
    height, width = image.shape[:2]
    encoding = _WRITTEN[image.dtype.name, image.ndim]
    return {
        "header": header,
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": image[0].nbytes,
        "data": image,
    }


def encode_depth(metres: Array, header: Fields) -> Fields:
    return encode_image(np.where(metres > 0, metres, np.float32(np.nan)), header)
