"""A bag of one or more files, as topics and deserialised messages."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.recordings.frame_files import in_order

_ZSTD = b"\x28\xb5\x2f\xfd"
_ROS1, _MCAP, _SQLITE = b"#ROSBAG V2.0", b"\x89MCAP", b"SQLite format 3"
_SUFFIXES = re.compile(r"(_\d+)?\.(bag|mcap|db3)(\.zstd|\.active)?$")
_LARGEST_MESSAGE = 1 << 30


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def bag_files(path: Path) -> list[Path]:
    """Return the bag at a path: one file, or a folder that holds the numbered parts of one recording."""
    if path.is_file():
        return [path] if _SUFFIXES.search(path.name) or _start(path).startswith((_ROS1, _MCAP, _SQLITE)) else []
    names = {
        child.name
        for child in path.iterdir()
        if _SUFFIXES.search(child.name) and child.is_file() and child.name[0] != "."
    }
    parts = in_order(
        [name for name in names if name.removesuffix(".zstd") == name or name.removesuffix(".zstd") not in names]
    )
    is_one_recording = (path / "metadata.yaml").is_file() or len(
        {re.sub(r"_[\d-]{19}", "", _SUFFIXES.sub("", name)) for name in parts}
    ) == 1
    return [path / name for name in parts] if is_one_recording else []


class Bag:
    """`damaged` is told of each part that ends early."""

    def __init__(self, path: Path, damaged: Callable[[str], None]) -> None:
        from roadscene.recordings.bags import storage  # Its libraries take 0.1 s, which other inputs can do without

        self.path, self._damaged = path, damaged
        self.topics: dict[str, storage.Topic] = {}
        self._parts: dict[Path, storage.Storage] = {}
        kinds: dict[bytes, Callable[[Path], storage.Storage]] = {
            _ROS1: storage.Ros1Bag,
            _MCAP: storage.McapBag,
            _SQLITE: storage.SqliteBag,
        }
        problems = []
        for file in bag_files(path):
            try:
                plain = self._unpacked(file) if _start(file).startswith(_ZSTD) else file
                kind = next((kind for magic, kind in kinds.items() if _start(plain).startswith(magic)), None)
                if kind is None:
                    raise RoadsceneError(f"{file} is empty, or is not a bag")
                self._parts[file] = kind(plain)
            except Exception as error:  # Damage surfaces as any error of the parser or the decompressor
                problems.append(
                    str(error) if isinstance(error, RoadsceneError) else f"{file} is cut off or damaged: {error!r}"
                )
        if not self._parts:
            raise RoadsceneError(problems[0])
        for problem in problems:
            damaged(f"A part of the bag is left out: {problem}")
        for part in self._parts.values():
            for name, topic in part.topics.items():
                if topic.count:
                    self.topics[name] = replace(
                        topic, count=topic.count + (self.topics[name].count if name in self.topics else 0)
                    )

    def _unpacked(self, file: Path) -> Path:
        import zstandard

        folder = Path(tempfile.mkdtemp(prefix="roadscene-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with file.open("rb") as packed, (folder / file.stem).open("wb") as plain:
            zstandard.ZstdDecompressor().copy_stream(packed, plain)
        return folder / file.stem

    def records(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Yield the topic, the time logged and the serialised message, as far as each part can be read."""
        for file, part in self._parts.items() if topics else ():
            try:
                yield from part.records(topics)
            except Exception as error:
                self._damaged(f"{file} is cut off or damaged; the frames before that are kept ({error!r}).")

    def decode(self, topic: str, data: bytes) -> Any:
        kind = self.topics[topic]
        try:
            if data[:4] == _ZSTD:
                import zstandard

                data = zstandard.ZstdDecompressor().stream_reader(data).read(_LARGEST_MESSAGE)
            store = _typestore(kind.is_ros1)
            return (store.deserialize_ros1 if kind.is_ros1 else store.deserialize_cdr)(data, kind.type)
        except Exception as error:
            raise BadFrameError(f"a message on {topic} is damaged: {error!r}") from error

    def first(self, topic: str) -> Any:
        """Return the topic's first message that can be read, or None."""
        for _, _, data in self.records([topic]):
            try:
                return self.decode(topic, data)
            except BadFrameError:
                continue
        return None

    def of_type(self, *types: str) -> list[str]:
        return sorted(name for name, topic in self.topics.items() if topic.type in types)


@cache
def _typestore(is_ros1: bool) -> Any:
    """Only standard messages are read, whose layouts do not change, so the bag's definitions are not needed."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return store
