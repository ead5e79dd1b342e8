"""Filling rclpy's message objects."""

from array import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from roadscene.messages.header import Fields


@cache
def message_class(message_type: str) -> Any:
    """Return the class for a name such as `sensor_msgs/msg/Image`, or None if its package is not installed."""
    package, *_, name = message_type.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except ImportError:
        return None


def to_message(message_type: str, fields: Fields) -> Any:
    return _fill(message_class(message_type)(), fields)


def _fill(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        current = getattr(message, name)
        if isinstance(value, dict):
            _fill(current, value)
        elif isinstance(value, np.ndarray) and isinstance(current, array):
            # Assigning to the field would check every byte in Python.
            current.frombytes(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif isinstance(current, list):
            item_type = message.get_fields_and_field_types()[name].removeprefix("sequence<").removesuffix(">")
            setattr(message, name, [to_message(item_type, item) for item in value])
        else:
            # An int or a NumPy scalar in a float field would be sent as garbage.
            setattr(message, name, type(current)(value) if isinstance(current, int | float) else value)
    return message
