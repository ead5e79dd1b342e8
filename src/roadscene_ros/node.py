"""What every node does around its task: keep up with its inputs, publish, and say what is wrong."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, ClassVar, Generic, TypeVar

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from roadscene.assembler import Moment
from roadscene.config import Config
from roadscene.errors import RoadsceneError
from roadscene.frame import NANOSECONDS
from roadscene.messages.header import Fields
from roadscene.messages.result_topics import LATCHED_TOPICS, Outputs, all_unknown
from roadscene_ros import parameters
from roadscene_ros.diagnostics import STALE_SECONDS, Diagnostics
from roadscene_ros.inputs import STEADY, Inputs, Needs
from roadscene_ros.outlets import LocalTopics, Outlet
from roadscene_ros.rate import RateCap
from roadscene_ros.session import ros_session
from roadscene_ros.stack import BAD_SETTINGS

Task = TypeVar("Task")


class PerceptionNode(Node, Generic[Task]):  # type: ignore[misc]
    """Callbacks only queue. One worker takes the newest whole moment, so a slow task drops frames and never lags."""

    node_name: ClassVar[str]
    outputs: ClassVar[Mapping[str, str]]
    remembers: ClassVar[bool] = False
    """Whether what the node has seen stays true, so that it works with no subscriber and its grid never expires."""

    def needs(self, config: Config) -> Needs:
        raise NotImplementedError

    def load(self, config: Config) -> Task:
        """Build the task, and run it once so that the first frame does not wait for the compiler."""
        raise NotImplementedError

    def process(self, task: Task, moment: Moment, notes: list[str]) -> Outputs:
        raise NotImplementedError

    def __init__(self, local: LocalTopics) -> None:
        super().__init__(self.node_name)
        self.config = parameters.declare_config(self)
        if self.config.threads:
            cv2.setNumThreads(self.config.threads)
        self.task, self.diagnostics = self.load(self.config), Diagnostics(self)
        self._outlets = {topic: Outlet(self, topic, kind, local) for topic, kind in self.outputs.items()}
        self._waiting: Moment | None = None
        self._grids: dict[str, tuple[float, Fields]] = {}
        self._wake, self._stopping, self._cap = threading.Condition(), False, RateCap()
        self._inputs = Inputs(self, self.needs(self.config), self.config, local, self._offer, self.diagnostics.note)
        self.builder = self._inputs.builder
        parameters.follow_changes(self, lambda: self.config, self._reconfigure)
        self.create_timer(1.0, lambda: self.diagnostics.publish(self._inputs.streams, self._inputs.leads), clock=STEADY)
        self._worker = threading.Thread(target=self._work)

    def start(self) -> None:
        self._worker.start()
        self.get_logger().info("Ready.")

    def _reconfigure(self, config: Config) -> None:
        self.task, self.config = self.load(config), config
        self._inputs.configure(config)

    def _offer(self, moment: Moment) -> None:
        if self._cap.admits(moment, self.config.inputs.max_rate):
            with self._wake:
                self.diagnostics.counts["dropped"] += self._waiting is not None
                self._waiting = moment
                self._wake.notify()

    def _work(self) -> None:
        while not self._stopping:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or self._stopping, STALE_SECONDS / 4)
                moment, self._waiting = self._waiting, None
            try:
                self._expire_grids()
                if moment:
                    self._answer(moment)
            except Exception as error:  # Whatever one message provokes, the next may be sound
                if rclpy.ok():
                    self.diagnostics.counts["rejected"] += 1
                    reason = error if isinstance(error, RoadsceneError) else repr(error)
                    self.diagnostics.note(f"A frame was rejected: {reason}", is_error=True)

    def _expire_grids(self) -> None:
        """A latched grid would otherwise tell a planner for ever that the road is clear."""
        for topic in [topic for topic, (sent, _) in self._grids.items() if time.monotonic() - sent > STALE_SECONDS]:
            self._outlets[topic].publish(all_unknown(self._grids.pop(topic)[1]))

    def _answer(self, moment: Moment) -> None:
        wanted = [topic for topic, outlet in self._outlets.items() if outlet.is_wanted]
        if not (wanted or self.remembers):
            return
        self._inputs.await_calibration(moment)
        notes: list[str] = []
        outputs = self.process(self.task, moment, notes)
        for topic in filter(outputs.__contains__, wanted):
            self._outlets[topic].publish(fields := outputs[topic]())
            if topic in LATCHED_TOPICS and not self.remembers:
                self._grids[topic] = time.monotonic(), fields
        self.diagnostics.processed((time.monotonic_ns() - moment.arrival) / NANOSECONDS)
        for note in notes:
            self.diagnostics.note(note)

    def stop(self) -> None:
        with self._wake:
            self._stopping = True
            self._wake.notify()
        self._worker.join()


def run_nodes(*makers: Callable[[LocalTopics], PerceptionNode[Any]]) -> None:
    """Run nodes in this process. Each gets what the earlier ones publish as arrays, without DDS."""
    local: LocalTopics = {}
    nodes: list[PerceptionNode[Any]] = []
    try:
        with suppress(KeyboardInterrupt), ros_session():
            try:
                executor = SingleThreadedExecutor()
                for make in makers:
                    executor.add_node(node := make(local))
                    node.start()
                    nodes.append(node)
                executor.spin()
            finally:
                # A terminal and a launcher may each send a signal, and the second must not break off the cleaning up.
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                for node in nodes:
                    node.stop()
    except RoadsceneError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_SETTINGS)
