"""`PointCloud2`."""

from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.formats import check_point_count
from roadscene.frame import NANOSECONDS
from roadscene.messages.header import Fields, stamp_of

_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_CODES = {np.dtype(name): code for code, name in _TYPES.items()}
_TIME_FIELDS = ("t", "time", "timestamp", "offset_time", "time_stamp")
_LONGEST_SWEEP = 0.5


def cloud_field(message: Any, name: str) -> Array | None:
    """Return one field of every point, as a [height, width] view."""
    field = next((field for field in message.fields if field.name == name), None)
    if field is None:
        return None
    if field.datatype not in _TYPES:
        raise BadFrameError(f"the cloud's field {name} has the unknown type {field.datatype}")
    height, width, step, data = message.height, message.width, message.point_step, memoryview(message.data)
    check_point_count(height * width)
    dtype = np.dtype((">" if message.is_bigendian else "<") + _TYPES[field.datatype])
    if not height * width:
        return np.empty((0, 0), dtype)
    row_step = max(message.row_step, width * step)
    if field.offset + dtype.itemsize > step or len(data) < (height - 1) * row_step + width * step:
        raise BadFrameError(
            f"a cloud of {height} x {width} points of {step} bytes does not fit its fields or its {len(data)} bytes"
        )
    return np.ndarray((height, width), dtype, data, field.offset, (row_step, step))


def decode_cloud(message: Any) -> Array:
    """Return [points, 4] `float32`: x, y, z, and intensity or 0. Missing returns are kept as they are."""
    columns = [cloud_field(message, name) for name in ("x", "y", "z", "intensity")]
    if any(column is None for column in columns[:3]):
        raise BadFrameError(
            f"a cloud needs the fields x, y and z, and this one has {[field.name for field in message.fields]}"
        )
    scan = np.zeros((message.height * message.width, 4), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for axis, column in enumerate(columns):
            if column is not None:
                scan.reshape(*column.shape, 4)[..., axis] = column
    return scan


def point_times(message: Any) -> Array | None:
    """Return each point's seconds after the cloud's stamp, if it has times that make sense.

    Drivers give seconds or nanoseconds, from the stamp or from the epoch.
    """
    field = next((found for name in _TIME_FIELDS if (found := cloud_field(message, name)) is not None), None)
    if field is None or not field.size:
        return None
    values, stamp = field.astype(float).ravel(), stamp_of(message) / NANOSECONDS
    for unit, origin in ((1, 0), (1e-9, 0), (1, stamp), (1e-9, stamp)):
        first, last = unit * values.min() - origin, unit * values.max() - origin
        if -_LONGEST_SWEEP < first < last - 1e-3 and last < _LONGEST_SWEEP:
            return np.asarray(unit * values - origin, np.float32)
    return None


def encode_cloud(points: Array, header: Fields, dense: bool = True) -> Fields:
    """Take a structured array of [points], or of [height, width] for an organised cloud."""
    height, width = np.atleast_2d(points).shape
    assert points.dtype.fields
    fields = [
        {"name": name, "offset": offset, "datatype": _CODES[dtype], "count": 1}
        for name, (dtype, offset, *_) in points.dtype.fields.items()
    ]
    sizes = {"height": height, "width": width, "point_step": points.itemsize, "row_step": width * points.itemsize}
    return {"header": header, "fields": fields, "data": points, "is_dense": dense, "is_bigendian": False, **sizes}


def named(values: Array, *names: str) -> Array:
    """View the last axis of a `float32` array as fields."""
    return np.ascontiguousarray(values, np.float32).view([(name, "f4") for name in names])[..., 0]


def packed_colors(rgb: Array) -> Array:
    """Return [...] `float32` whose bits are 0x00RRGGBB, as RViz and PCL read `rgb`."""
    packed = np.zeros((*rgb.shape[:-1], 4), np.uint8)
    for channel in range(3):
        packed[..., channel] = rgb[..., 2 - channel]
    return packed.view(np.float32)[..., 0]
