"""From a node's topics to moments: subscribing, calibration, transforms and synchronising."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from roadscene.assembler import FOREIGN_CLOCK_ADVICE, PAIR_TOLERANCE, SCAN_TOLERANCE, Assembler, Moment
from roadscene.config import Config, Topics
from roadscene.frame import NANOSECONDS
from roadscene.messages.assembling import MessageAssembler
from roadscene.messages.camera_info import decode_camera_info
from roadscene.messages.deskewing import moved_to
from roadscene.messages.frame_builder import FrameBuilder
from roadscene.messages.header import CAMERA_INFO, CLOUD, IMAGE, ODOMETRY, TF, TRANSFORM
from roadscene.messages.poses import feed_buffer
from roadscene.messages.sensor_topics import MOUNTS_TOPIC
from roadscene.recordings.calibration_files import read_given_rig
from roadscene_ros import pairing
from roadscene_ros.conversion import message_class
from roadscene_ros.outlets import LocalTopics
from roadscene_ros.qos import STATIC
from roadscene_ros.subscriptions import Subscription, image_topics

STEADY = Clock(clock_type=ClockType.STEADY_TIME)
"""Under simulated time, ordinary timers stop when /clock does."""


@dataclass(frozen=True)
class Input:
    type: str
    topics: Sequence[str]
    """In order of preference."""
    tolerance: int
    usual: str | None = None
    """The topic to listen on while none has a publisher, if not the first."""


@dataclass(frozen=True)
class Needs:
    leads: tuple[str, ...]
    streams: Mapping[str, Input]
    infos: Mapping[str, Sequence[str]]
    """The `camera_info` topics of each side."""


def sensor_needs(topics: Topics) -> Needs:
    """A stereo pair, and a lidar if there is one."""
    streams = {
        "left": Input(IMAGE, image_topics(topics.left_image), PAIR_TOLERANCE),
        "right": Input(IMAGE, image_topics(topics.right_image), PAIR_TOLERANCE),
        "scan": Input(CLOUD, [topics.points], SCAN_TOLERANCE),
    }
    return Needs(("left",), streams, {"left": [topics.left_info], "right": [topics.right_info]})


def range_needs(topics: Topics, **more: tuple[str, str]) -> Needs:
    """A lidar, depth or both, and `more` streams by their type and topic."""
    streams = {"depth": (IMAGE, topics.depth_image)}
    if not topics.has_own_depth:
        streams |= {"source": (IMAGE, "depth/source"), "uncertainty": (IMAGE, "depth/uncertainty")}
    streams |= more | {"scan": (CLOUD, topics.points)}
    inputs = {stream: Input(kind, [topic], SCAN_TOLERANCE) for stream, (kind, topic) in streams.items()}
    return Needs(("scan", "depth"), inputs, {"left": [topics.depth_info, topics.left_info]})


class Inputs:
    """Calls `offer` with each whole moment, from the executor's thread or from another node's of this process."""

    def __init__(
        self,
        node: Node,
        needs: Needs,
        config: Config,
        local: LocalTopics,
        offer: Callable[[Moment], None],
        note: Callable[[str], None],
    ) -> None:
        self._node, self._offer, self._note, self.leads = node, offer, note, needs.leads
        self.builder = FrameBuilder(config, read_given_rig(Path(config.rig)) if config.rig else None, note)
        is_paired = "right" in needs.streams and pairing.message_filters_is_installed()
        tolerances = {stream: spec.tolerance for stream, spec in needs.streams.items()}
        self._assembler = MessageAssembler(
            (pairing.FilteredAssembler if is_paired else Assembler)(needs.leads, tolerances, 0)
        )
        self._changed, self._awaits_calibration = threading.Condition(), True
        self.configure(config)
        self.infos = {
            side: Subscription(node, CAMERA_INFO, topics, partial(self._on_info, side), local)
            for side, topics in needs.infos.items()
        }
        self._poses = self._follow_transforms(config, local) if "scan" in needs.streams else []
        self.streams = {
            stream: Subscription(node, spec.type, spec.topics, partial(self._on_message, stream), local, spec.usual)
            for stream, spec in needs.streams.items()
        }
        node.create_timer(0.05, self._poll, clock=STEADY)
        node.create_timer(0.25, self._follow_graph, clock=STEADY)

    def configure(self, config: Config) -> None:
        self._assembler.stamped.patience, self.builder.config = round(config.sync.patience * NANOSECONDS), config

    def await_calibration(self, moment: Moment) -> None:
        """The first camera_info may come just after the first image."""
        if self._awaits_calibration and not moment.messages.keys().isdisjoint(("left", "depth", "labels")):
            sides = [side for side in self.infos if side == "left" or side in moment.messages]
            with self._changed:
                self._changed.wait_for(lambda: all(map(self.builder.calibration, sides)), 0.25)
            self._awaits_calibration = False

    def _follow_transforms(self, config: Config, local: LocalTopics) -> list[Subscription]:
        moved_to(0, np.ones((1, 4), np.float32), 0, np.zeros(1, np.float32), lambda _: np.eye(4))  # Compiles it
        moving, static = (partial(feed_buffer, self.builder.transforms, static=kind) for kind in (False, True))
        self._node.create_subscription(message_class(TRANSFORM), MOUNTS_TOPIC, static, STATIC)
        if message_class(TF):
            self._node.create_subscription(message_class(TF), "/tf_static", static, STATIC)
            self._node.create_subscription(message_class(TF), "/tf", moving, 100)
        return [Subscription(self._node, ODOMETRY, [config.topics.odometry], moving, local)]

    def _follow_graph(self) -> None:
        for subscription in (*self.streams.values(), *self.infos.values(), *self._poses):
            subscription.refresh()

    def _on_info(self, side: str, message: Any) -> None:
        with self._changed:
            self.builder.calibrations[side] = decode_camera_info(message)
            self._changed.notify()

    def _on_message(self, stream: str, message: Any) -> None:
        with self._changed:
            self.builder.topics[stream] = self.streams[stream].full_topic
            for moment in self._assembler.add(stream, message, time.monotonic_ns()):
                self._offer(moment)
            for foreign in self._assembler.stamped.foreign_clocks:
                self._note(f"{self.streams[foreign].topic} {FOREIGN_CLOCK_ADVICE}")

    def _poll(self) -> None:
        with self._changed:
            for moment in self._assembler.poll(time.monotonic_ns()):
                self._offer(moment)
