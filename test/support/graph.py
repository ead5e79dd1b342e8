"""Publishing any messages at running nodes, and recording what they say."""

import os
from collections import defaultdict
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from itertools import count

from roadscene.config import SENSORS, Config
from roadscene.messages import sensor_topics
from roadscene.messages.header import TRANSFORM, stamp_of, time_fields
from roadscene_ros.stack import node_specs
from roadscene_ros.supervisor import running

START_SECONDS = 300
PERIOD = 10**8
_graphs = count()


def stamped(frame, stamp):
    """Return a frame's messages by topic, as (type, fields)."""
    found = {
        topic: (kind, deepcopy(fields))
        for topic, kind, fields in sensor_topics.sensor_messages(frame.checked(SENSORS), Config())
    }
    for _, fields in found.values():
        fields["header"]["stamp"] = time_fields(stamp)
    return found


class Graph:
    def __init__(self, namespace, topics, check=lambda: None, keep=True):
        """Without `keep`, only the stamps of what is heard are kept."""
        from rclpy.node import Node

        from roadscene_ros.conversion import message_class
        from roadscene_ros.listener import Listener

        self.node, self.namespace = Node("test", namespace=namespace), namespace
        self.heard, self.reports, self.publishers, self._topics = defaultdict(dict), {}, {}, topics
        self._keep = keep
        self._listener = Listener(self.node, {}, check)
        for topic, kind in topics.items():
            self.node.create_subscription(message_class(kind), topic, partial(self._hear, topic), 20)
        self.node.create_subscription(message_class("diagnostic_msgs/DiagnosticArray"), "/diagnostics", self._note, 20)

    def _hear(self, topic, message):
        self.heard[topic][stamp_of(message)] = message if self._keep else None

    def _note(self, report):
        for status in report.status:
            space, _, name = status.name.rpartition("/")
            if space == self.namespace:
                self.reports[name] = {"message": status.message} | {pair.key: pair.value for pair in status.values}

    def until(self, done, what="it", seconds=30):
        self._listener.wait_until(done, seconds, what)

    def pause(self, seconds):
        self._listener.spin_for(seconds)

    def wait_for_nodes(self):
        names = [self.node.resolve_topic_name(topic) for topic in self._topics]
        self.until(lambda: self.reports and all(map(self.node.count_publishers, names)), "the nodes", START_SECONDS)

    def advertise(self, types, qos=20):
        """Replace all publishers, and give the nodes time to follow."""
        from roadscene_ros.conversion import message_class
        from roadscene_ros.qos import STATIC

        for topic in self.publishers.keys() - {"mounts"}:
            self.node.destroy_publisher(self.publishers.pop(topic))
        for topic, kind in types.items():
            if topic not in self.publishers:
                chosen = STATIC if topic == "mounts" else qos
                self.publishers[topic] = self.node.create_publisher(message_class(kind), topic, chosen)
        self.pause(1.2)

    def advertise_frame(self, frame, qos=20):
        self.advertise({topic: kind for topic, (kind, _) in stamped(frame, 0).items()} | {"mounts": TRANSFORM}, qos)
        for mount in sensor_topics.mount_transforms(frame, Config()):
            self.publish({"mounts": (TRANSFORM, mount)})
        self.pause(0.2)

    def publish(self, messages, without=()):
        from roadscene_ros.conversion import to_message

        for topic, message in messages.items():
            if topic not in without:
                self.publishers[topic].publish(to_message(*message))

    def answer(self, topic, stamp):
        self.until(lambda: stamp in self.heard[topic], f"{topic} at {stamp}")
        return self.heard[topic][stamp]

    def call(self, service):
        from std_srvs.srv import Trigger

        client = self.node.create_client(Trigger, service)
        assert client.wait_for_service(20)
        self.until((future := client.call_async(Trigger.Request())).done, service, 120)
        return future.result()


@contextmanager
def nodes_running(topics, settings=None, nodes=None, composed=False, config=None, keep=True):
    namespace = f"/graph_{os.getpid()}_{next(_graphs)}"
    config = (config or Config()).updated(settings or {})
    with running(node_specs(config, nodes, namespace, composed=composed)) as supervisor:
        graph = Graph(namespace, topics, partial(supervisor.check, restart=False), keep)
        graph.processes = supervisor.processes
        try:
            graph.wait_for_nodes()
            yield graph
        finally:
            graph.node.destroy_node()
    assert {process.returncode for process in supervisor.processes.values()} == {0}
