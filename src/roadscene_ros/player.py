"""Publishing any recording on the nodes' input topics."""

import logging
import time
from collections.abc import Callable, Collection
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node

from roadscene.config import SENSORS, Config
from roadscene.frame import NANOSECONDS, Frame
from roadscene.messages import sensor_topics
from roadscene.messages.header import TF, TRANSFORM, Fields, time_fields
from roadscene.recordings import Recording
from roadscene_ros.conversion import message_class, to_message
from roadscene_ros.qos import RELIABLE, STATIC

log = logging.getLogger("roadscene")
CLOCK = "rosgraph_msgs/msg/Clock"
_SETTLE_SECONDS = 1.0
_LONGEST_PAUSE, _USUAL_PAUSE = 2.0, 0.1


class Player:
    def __init__(self, node: Node, config: Config, clock: bool = False) -> None:
        self._node, self._config, self._clock = node, config, clock
        self._publishers: dict[str, Any] = {}
        self._mounts: dict[str, Fields] = {}

    def announce(self, frame: Frame) -> None:
        """Advertise a frame's topics and publish its mounts, so that subscribers connect before its data comes."""
        self._announce(frame, self._messages(frame))

    def publish(self, frame: Frame) -> None:
        messages = self._messages(frame)
        self._announce(frame, messages)
        # Calibration and poses go first, so that they are there when the data that needs them comes.
        for topic, message_type, fields in sorted(messages, key=lambda message: "data" in message[2]):
            self._publishers[topic].publish(to_message(message_type, fields))

    def wait_for_subscribers(self, seconds: float, nodes: int = 1) -> bool:
        """Wait until so many nodes listen to the sensors, and then until nobody new has joined for a moment."""
        topics = [
            publisher.topic_name
            for topic, publisher in self._publishers.items()
            if not topic.startswith(("/clock", "/tf"))
        ]
        deadline, changed, listening = time.monotonic() + seconds, time.monotonic(), set[tuple[str, str]]()
        while rclpy.ok() and time.monotonic() < (changed + _SETTLE_SECONDS if len(listening) >= nodes else deadline):
            found = (info for topic in topics for info in self._node.get_subscriptions_info_by_topic(topic))
            if (now := {(info.node_namespace, info.node_name) for info in found}) != listening:
                listening, changed = now, time.monotonic()
            time.sleep(0.05)
        return bool(listening)

    def flush(self) -> None:
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=2))

    def _announce(self, frame: Frame, messages: list[tuple[str, str, Fields]]) -> None:
        for topic, message_type, _ in messages:
            if topic not in self._publishers:
                self._publishers[topic] = self._node.create_publisher(message_class(message_type), topic, RELIABLE)
        if changed := sensor_topics.update_mounts(self._mounts, frame, self._config):
            for mount in changed:
                self._publish_static(sensor_topics.MOUNTS_TOPIC, TRANSFORM, mount)
            if message_class(TF):
                self._publish_static("/tf_static", TF, {"transforms": list(self._mounts.values())})

    def _messages(self, frame: Frame) -> list[tuple[str, str, Fields]]:
        messages: list[tuple[str, str, Fields]] = (
            [("/clock", CLOCK, {"clock": time_fields(frame.stamp)})] if self._clock else []
        )
        if message_class(TF) and (motion := sensor_topics.motion_transforms(frame, self._config)):
            messages.append(("/tf", TF, {"transforms": motion}))
        return [*messages, *sensor_topics.sensor_messages(frame, self._config)]

    def _publish_static(self, topic: str, message_type: str, fields: Fields) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(message_class(message_type), topic, STATIC)
        self._publishers[topic].publish(to_message(message_type, fields))


def play(
    player: Player,
    recording: Recording,
    sensors: Collection[str] = SENSORS,
    rate: float = 1.0,
    loop: bool = False,
    wait: tuple[float, int] = (10.0, 1),
    report: Callable[[float], None] = lambda _: None,
) -> None:
    """Publish each frame at its time, `rate` times as fast as it was recorded. `wait` is for `wait_for_subscribers`."""
    due, previous = 0.0, None
    while rclpy.ok():
        for number, frame in recording.numbered_frames(sensors=sensors):
            recording.report_skipped()
            if previous is None:
                player.announce(frame)
                if wait[0] and not player.wait_for_subscribers(*wait):
                    log.warning("Nothing subscribes yet. `roadscene up` starts the nodes.")
            else:
                pause = (frame.stamp - previous) / NANOSECONDS
                due += (min(pause, _LONGEST_PAUSE) if pause > 0 else _USUAL_PAUSE) / rate
            time.sleep(max(due - time.monotonic(), 0))
            due, previous = max(due, time.monotonic() - 0.02), frame.stamp
            if not rclpy.ok():
                return
            player.publish(frame)
            report((number + 1) / max(len(recording), number + 1))
        if previous is None:
            raise recording.unusable()
        recording.report_skipped()
        if not loop:
            player.flush()
            return
