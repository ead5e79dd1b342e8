"""Subscribing to whichever of several topics is published, in the way that its publisher needs."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from roadscene.messages.header import CLOUD, COMPRESSED_IMAGE, IMAGE, ODOMETRY, stamp_of
from roadscene_ros.conversion import message_class
from roadscene_ros.outlets import LocalTopics
from roadscene_ros.qos import RELIABLE

_QUEUED = {CLOUD: 20, ODOMETRY: 50}  # Parts of a sweep, and poses, come in quick succession


def image_topics(*names: str) -> list[str]:
    """Return these topics, then the compressed and the unrectified topics that ROS's naming puts beside them."""
    raw = [name.replace("image_rect", "image_raw") for name in names if name.endswith("image_rect")]
    return [f"{name}{ending}" for group in (names, raw) for ending in ("", "/compressed") for name in group if name]


class Subscription:
    """A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large messages."""

    def __init__(
        self,
        node: Node,
        message_type: str,
        topics: Sequence[str],
        callback: Callable[[Any], None],
        local: LocalTopics,
        usual: str | None = None,
    ) -> None:
        self._node, self._type, self._candidates, self._callback = node, message_type, topics, callback
        self.topic, self._policies = usual or topics[0], (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self.arrivals: deque[float] = deque(maxlen=20)
        self.stamps: list[int] | None = None
        """Set it to a list to have every message's stamp added."""
        listeners = local.get(node.resolve_topic_name(topics[0]))
        self._is_local = self.has_publisher = listeners is not None
        if listeners is None:
            self._handle = self._subscribe()
        else:
            self.topic, self.full_topic = topics[0], node.resolve_topic_name(topics[0])
            listeners.append(self._on_message)

    def _on_message(self, message: Any) -> None:
        self.arrivals.append(time.monotonic())
        if self.stamps is not None:
            self.stamps.append(stamp_of(message))
        self._callback(message)

    def refresh(self) -> None:
        """Follow the graph. Call it a few times a second."""
        if self._is_local:
            return
        found = (
            (topic, self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic)))
            for topic in self._candidates
        )
        topic, publishers = next(((topic, publishers) for topic, publishers in found if publishers), (self.topic, []))
        self.has_publisher = bool(publishers)
        offered = [publisher.qos_profile for publisher in publishers]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
        policies = (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if publishers and (topic, policies) != (self.topic, self._policies):
            self._node.destroy_subscription(self._handle)
            self.topic, self._policies = topic, policies
            self._handle = self._subscribe()

    def _subscribe(self) -> Any:
        kind = COMPRESSED_IMAGE if self._type == IMAGE and self.topic.endswith("/compressed") else self._type
        depth, self.full_topic = _QUEUED.get(kind, RELIABLE.depth), self._node.resolve_topic_name(self.topic)
        qos = QoSProfile(depth=depth, reliability=self._policies[0], durability=self._policies[1])
        return self._node.create_subscription(message_class(kind), self.topic, self._on_message, qos)
