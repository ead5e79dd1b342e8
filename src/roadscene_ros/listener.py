"""Driving running nodes frame by frame, and collecting their answers."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from roadscene.errors import RoadsceneError
from roadscene_ros.conversion import message_class
from roadscene_ros.qos import RELIABLE


class Listener:
    def __init__(self, node: Node, topics: Mapping[str, str], check: Callable[[], None] = lambda: None) -> None:
        """`check` is called while waiting, and may raise an error to give up."""
        self._node, self._check, self._executor = node, check, SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self.latest: dict[str, Any] = {}
        self._subscriptions = {
            topic: node.create_subscription(
                message_class(kind), topic, partial(self.latest.__setitem__, topic), RELIABLE
            )
            for topic, kind in topics.items()
        }

    def wait_until(self, done: Callable[[], bool], seconds: float, what: str) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            self._check()
            if time.monotonic() > deadline or not rclpy.ok():
                raise RoadsceneError(
                    f"waited {seconds:.0f} s for {what}; check that DDS can use the loopback interface"
                )
            self._executor.spin_once(0.02)

    def spin_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._check()
            self._executor.spin_once(min(left, 0.02))

    def wait_for_nodes(self, seconds: float) -> None:
        topics = [subscription.topic_name for subscription in self._subscriptions.values()]
        self.wait_until(lambda: all(map(self._node.count_publishers, topics)), seconds, "the nodes to start")

    def answers(self, publish: Callable[[], None], seconds: float = 30) -> dict[str, Any]:
        """Publish something, and return the next message on every topic."""
        self.latest.clear()
        publish()
        self.wait_until(lambda: self.latest.keys() == self._subscriptions.keys(), seconds, "the nodes to answer")
        return dict(self.latest)
