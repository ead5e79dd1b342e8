"""Writing messages as a ROS 2 bag in one MCAP file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from mcap.writer import Writer
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from roadscene.files import whole_file
from roadscene.messages.header import Fields

_UNLIMITED = {"sec": 9223372036, "nsec": 854775807}
# Reliable and transient-local, in the numeric form that every release of rosbag2 reads.
_LATCHED = {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "deadline": _UNLIMITED, "lifespan": _UNLIMITED}
_LATCHED |= {"liveliness": 1, "liveliness_lease_duration": _UNLIMITED, "avoid_ros_namespace_conventions": False}
_ZEROS = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._channels: dict[str, int] = {}

    def write(self, topic: str, message_type: str, fields: Fields, logged: int, latched: bool = False) -> None:
        store, topic = _typestore(), "/" + topic.lstrip("/")
        if topic not in self._channels:
            schema = self._writer.register_schema(
                message_type, "ros2msg", store.generate_msgdef(message_type, ros_version=2)[0].encode()
            )
            profiles = (
                yaml.safe_dump([{name: dict(v) if isinstance(v, dict) else v for name, v in _LATCHED.items()}])
                if latched
                else ""
            )
            self._channels[topic] = self._writer.register_channel(
                topic, "cdr", schema, {"offered_qos_profiles": profiles}
            )
        data = store.serialize_cdr(build_message(store, message_type, fields), message_type)
        self._writer.add_message(self._channels[topic], logged, bytes(data), logged)


@contextmanager
def open_bag_writer(path: Path) -> Iterator[BagWriter]:
    """An interruption leaves a whole bag of what was written until then."""
    interruption = None
    with whole_file(path) as partial, partial.open("wb") as file:
        writer = Writer(file)
        writer.start("ros2", "roadscene")
        try:
            yield BagWriter(writer)
        except (KeyboardInterrupt, SystemExit) as error:
            interruption = error
        writer.finish()  # type: ignore[no-untyped-call]
    if interruption:
        raise interruption


@cache
def _typestore() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


def build_message(store: Any, message_type: str, fields: Fields) -> Any:
    """Fill one of rosbags' message objects. What `fields` leaves out is zero."""
    values = {
        name: _value(store, kind, detail, fields.get(name)) for name, (kind, detail) in store.fielddefs[message_type][1]
    }
    return store.types[message_type](**values)


def _value(store: Any, kind: Nodetype, detail: Any, given: Any) -> Any:
    if kind == Nodetype.BASE:
        return _ZEROS.get(detail[0], 0) if given is None else given
    if kind == Nodetype.NAME:
        return build_message(store, detail, given or {})
    (item_kind, item), length = detail
    if item_kind == Nodetype.NAME:
        return [build_message(store, item, fields) for fields in given or ()]
    if isinstance(given, np.ndarray):
        return np.ascontiguousarray(given).reshape(-1).view(item[0])
    return np.zeros(length, item[0]) if given is None else np.array(given, item[0])
