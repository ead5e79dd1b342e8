"""What every node does around its task: assemble inputs, keep up, publish, and say what is wrong."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from roadscene.assembler import FOREIGN_CLOCK_ADVICE, Assembler, Moment
from roadscene.config import Config
from roadscene.errors import RoadsceneError
from roadscene.frame import NANOSECONDS
from roadscene.messages.camera_info import decode_camera_info
from roadscene.messages.frame_builder import FrameBuilder
from roadscene.messages.header import CAMERA_INFO, ODOMETRY, TF, TRANSFORM, stamp_of
from roadscene.messages.poses import feed_buffer
from roadscene.messages.result_topics import LATCHED_TOPICS, Outputs
from roadscene.messages.sensor_topics import MOUNTS_TOPIC, ODOMETRY_TOPIC
from roadscene.recordings.calibration_files import read_given_rig
from roadscene_ros import pairing, parameters
from roadscene_ros.conversion import message_class, to_message
from roadscene_ros.diagnostics import Diagnostics
from roadscene_ros.session import ros_session
from roadscene_ros.stack import BAD_SETTINGS
from roadscene_ros.subscriptions import LATCHED, RELIABLE, STATIC, Subscription

Task = TypeVar("Task")


@dataclass(frozen=True)
class Input:
    type: str
    topics: Sequence[str]
    """In order of preference."""
    tolerance: int
    usual: str | None = None
    """The topic to listen on while none has a publisher, if not the first."""


class PerceptionNode(Node, Generic[Task]):  # type: ignore[misc]
    """Callbacks only queue. One worker takes the newest whole moment, so a slow task drops frames and never lags."""

    leads: ClassVar[tuple[str, ...]]
    outputs: ClassVar[Mapping[str, str]]

    def inputs(self, config: Config) -> tuple[dict[str, Input], dict[str, list[str]]]:
        """Return the streams to assemble, and the `camera_info` topics of each side."""
        raise NotImplementedError

    def load(self, config: Config) -> Task:
        """Build the task, and run it once so that the first frame does not wait for the compiler."""
        raise NotImplementedError

    def process(self, task: Task, moment: Moment, notes: list[str]) -> Outputs:
        raise NotImplementedError

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.config = parameters.declare_config(self)
        given = read_given_rig(Path(self.config.rig)) if self.config.rig else None
        self.task, self.diagnostics = self.load(self.config), Diagnostics(self)
        self.builder = FrameBuilder(self.config, given, self.diagnostics.note)
        self._outlets = {
            topic: self.create_publisher(message_class(kind), topic, LATCHED if topic in LATCHED_TOPICS else RELIABLE)
            for topic, kind in self.outputs.items()
        }
        self._waiting: Moment | None = None
        self._wake, self._stopping = threading.Condition(), False
        self._subscribe()
        parameters.follow_changes(self, lambda: self.config, self._reconfigure)
        # Under simulated time, ordinary timers stop when /clock does.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.05, lambda: self._offer(self._assembler.poll(time.monotonic_ns())), clock=steady)
        self.create_timer(0.25, self._follow_graph, clock=steady)
        self.create_timer(1.0, lambda: self.diagnostics.publish(self._streams, self.leads), clock=steady)
        self._worker = threading.Thread(target=self._work)
        self._worker.start()
        self.get_logger().info("Ready.")

    def _subscribe(self) -> None:
        streams, infos = self.inputs(self.config)
        kind = pairing.FilteredAssembler if "right" in streams and pairing.message_filters_is_installed() else Assembler
        tolerances = {stream: spec.tolerance for stream, spec in streams.items()}
        self._assembler = kind(self.leads, tolerances, round(self.config.sync.patience * NANOSECONDS))
        self._infos = {
            side: Subscription(self, CAMERA_INFO, topics, partial(self._on_info, side))
            for side, topics in infos.items()
        }
        self._poses: list[Subscription] = []
        if "scan" in streams:
            static = partial(feed_buffer, self.builder.transforms, static=True)
            self.create_subscription(message_class(TRANSFORM), MOUNTS_TOPIC, static, STATIC)
            self._poses.append(
                Subscription(self, ODOMETRY, [ODOMETRY_TOPIC], partial(feed_buffer, self.builder.transforms))
            )
            if message_class(TF):
                self.create_subscription(message_class(TF), "/tf_static", static, STATIC)
                self.create_subscription(message_class(TF), "/tf", partial(feed_buffer, self.builder.transforms), 100)
        self._streams = {
            stream: Subscription(self, spec.type, spec.topics, partial(self._on_message, stream), spec.usual)
            for stream, spec in streams.items()
        }

    def _follow_graph(self) -> None:
        for subscription in (*self._streams.values(), *self._infos.values(), *self._poses):
            subscription.refresh()

    def _reconfigure(self, config: Config) -> None:
        self.task, self.config = self.load(config), config
        self._assembler.patience = round(config.sync.patience * NANOSECONDS)

    def _on_info(self, side: str, message: Any) -> None:
        with self._wake:
            self.builder.calibrations[side] = decode_camera_info(message)
            self._wake.notify()

    def _on_message(self, stream: str, message: Any) -> None:
        self.diagnostics.arrived(stream)
        self.builder.topics[stream] = self.resolve_topic_name(self._streams[stream].topic)
        self._offer(self._assembler.add(stream, stamp_of(message), time.monotonic_ns(), message))
        for foreign in self._assembler.foreign_clocks:
            self.diagnostics.note(f"{self._streams[foreign].topic} {FOREIGN_CLOCK_ADVICE}")

    def _offer(self, moments: list[Moment]) -> None:
        for moment in moments:
            with self._wake:
                self.diagnostics.counts["dropped"] += self._waiting is not None
                self._waiting = moment
                self._wake.notify()

    def _work(self) -> None:
        awaits_calibration = True
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping or not (moment := self._waiting):
                    return
                self._waiting = None
                # The first camera_info may come just after the first image.
                if awaits_calibration and moment.messages.keys() != {"scan"}:
                    sides = [side for side in self._infos if side == "left" or side in moment.messages]
                    self._wake.wait_for(lambda: all(map(self.builder.calibration, sides)), 0.25)  # noqa: B023
                    awaits_calibration = False
            self._answer(moment)

    def _answer(self, moment: Moment) -> None:
        wanted = [topic for topic, outlet in self._outlets.items() if outlet.get_subscription_count()]
        if not wanted:
            return
        notes: list[str] = []
        try:
            outputs = self.process(self.task, moment, notes)
            for topic in wanted:
                if topic in outputs:
                    self._outlets[topic].publish(to_message(self.outputs[topic], outputs[topic]()))
        except Exception as error:  # Whatever one message provokes, the next may be sound
            if rclpy.ok():
                self.diagnostics.counts["rejected"] += 1
                reason = error if isinstance(error, RoadsceneError) else repr(error)
                self.diagnostics.note(f"A frame was rejected: {reason}", is_error=True)
            return
        self.diagnostics.processed((time.monotonic_ns() - moment.arrival) / NANOSECONDS)
        for note in notes:
            self.diagnostics.note(note)

    def stop(self) -> None:
        with self._wake:
            self._stopping = True
            self._wake.notify()
        self._worker.join()


def run_node(make: Callable[[], PerceptionNode[Any]]) -> None:
    try:
        with suppress(KeyboardInterrupt), ros_session():
            node = make()
            try:
                rclpy.spin(node)
            finally:
                # A terminal and a launcher may each send a signal, and the second must not break off the cleaning up.
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                node.stop()
    except RoadsceneError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_SETTINGS)
