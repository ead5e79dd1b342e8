"""Publishing: over DDS, and directly to the other nodes of this process."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from roadscene.messages.header import Fields, as_message
from roadscene.messages.result_topics import LATCHED_TOPICS
from roadscene_ros.conversion import message_class, to_message
from roadscene_ros.qos import LATCHED, RELIABLE

LocalTopics = dict[str, list[Callable[[Any], None]]]
"""The listeners of each topic that a node of this process publishes, by its full name."""


class Outlet:
    def __init__(self, node: Node, topic: str, message_type: str, local: LocalTopics) -> None:
        self._is_latched = topic in LATCHED_TOPICS
        qos = LATCHED if self._is_latched else RELIABLE
        self._type, self._publisher = message_type, node.create_publisher(message_class(message_type), topic, qos)
        self._listeners = local.setdefault(self._publisher.topic_name, [])

    @property
    def is_wanted(self) -> bool:
        return bool(self._listeners or self._publisher.get_subscription_count())

    def publish(self, fields: Fields) -> None:
        for listener in self._listeners:
            listener(as_message(fields))
        if self._is_latched or self._publisher.get_subscription_count():
            self._publisher.publish(to_message(self._type, fields))
