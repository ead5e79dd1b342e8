"""The three containers that bags come in. Each gives its topics, and their serialised messages in the order logged."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mcap.reader import NonSeekingReader, SeekingReader
from rosbags.rosbag1 import Reader, ReaderError

from roadscene.errors import RoadsceneError

Record = tuple[str, int, bytes]
"""The topic, the time at which it was logged, and the message."""


@dataclass(frozen=True)
class Topic:
    type: str
    count: int
    is_ros1: bool


class Storage(Protocol):
    topics: dict[str, Topic]

    def records(self, topics: Collection[str]) -> Iterator[Record]: ...


def _ros2_name(message_type: str) -> str:
    package, _, name = message_type.replace("/msg/", "/").partition("/")
    return "tf2_msgs/msg/TFMessage" if name == "tfMessage" else f"{package}/msg/{name}"


class Ros1Bag:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with Reader(path) as reader:
                self.topics = {
                    name: Topic(_ros2_name(info.msgtype or ""), info.msgcount, True)
                    for name, info in reader.topics.items()
                }
        except ReaderError as error:
            raise RoadsceneError(f"{path} is cut off or damaged ({error}); `rosbag reindex` may recover it") from error

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with Reader(self._path) as reader:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                yield from ((connection.topic, logged, data) for connection, logged, data in reader.messages(wanted))


class SqliteBag:
    def __init__(self, path: Path) -> None:
        self._address = f"{path.resolve().as_uri()}?mode=ro" + ("" if Path(f"{path}-wal").exists() else "&immutable=1")
        with closing(sqlite3.connect(self._address, uri=True)) as database:
            counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
            rows = database.execute("SELECT id, name, type FROM topics").fetchall()
        self._names = {number: name for number, name, _ in rows}
        self.topics = {
            name: Topic(_ros2_name(kind), counts[number], False) for number, name, kind in rows if number in counts
        }

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        numbers = [number for number, name in self._names.items() if name in topics]
        blanks = ",".join("?" * len(numbers))
        query = f"SELECT id, topic_id, timestamp FROM messages WHERE topic_id IN ({blanks}) ORDER BY timestamp, id"
        with closing(sqlite3.connect(self._address, uri=True, check_same_thread=False)) as database:
            # The data is fetched apart, or sorting a bag without an index would copy all of it.
            for row, number, logged in database.execute(query, numbers):
                yield (
                    self._names[number],
                    logged,
                    database.execute("SELECT data FROM messages WHERE id = ?", (row,)).fetchone()[0],
                )


class McapBag:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.topics: dict[str, Topic] = {}
        with path.open("rb") as file:
            try:
                summary = SeekingReader(file).get_summary()
            except Exception:  # A recording that was cut off has no summary, and its last bytes may be anything
                summary = None
        self._indexed = bool(summary and summary.statistics and summary.chunk_indexes and summary.channels)
        if summary and summary.statistics and self._indexed:
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                if schema := summary.schemas.get(channel.schema_id):
                    self._count(channel.topic, schema.name, channel.message_encoding, count)
        else:
            self._count_by_reading()

    def _count(self, topic: str, message_type: str, encoding: str, count: int) -> None:
        if encoding in ("cdr", "ros1"):
            before = self.topics[topic].count if topic in self.topics else 0
            self.topics[topic] = Topic(_ros2_name(message_type), before + count, encoding == "ros1")

    def _count_by_reading(self) -> None:
        with self._path.open("rb") as file:
            try:
                for schema, channel, _ in NonSeekingReader(file).iter_messages(log_time_order=False):
                    self._count(channel.topic, schema.name if schema else "", channel.message_encoding, 1)
            except Exception:
                if not self.topics:
                    raise

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with self._path.open("rb") as file:
            reader = (SeekingReader if self._indexed else NonSeekingReader)(file, validate_crcs=True)
            for _, channel, message in reader.iter_messages(topics, log_time_order=self._indexed):
                yield channel.topic, message.log_time, message.data
