"""Explaining what is wrong with a running graph."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from roadscene.assembler import PAIR_TOLERANCE, Moment
from roadscene.config import Config
from roadscene.evaluation.doctor import Examination, examine
from roadscene.evaluation.timing import Finding
from roadscene.frame import NANOSECONDS
from roadscene.messages.frame_builder import FrameBuilder
from roadscene.messages.header import COMPRESSED_IMAGE, IMAGE, frame_of
from roadscene.recordings import Recording
from roadscene.recordings.bags.frames import BagEntry
from roadscene_ros.inputs import Input, Inputs, Needs, sensor_needs
from roadscene_ros.listener import Listener

_DISCOVERY_SECONDS = 2.0
_SAMPLED = 6
_SETTINGS = {"left": "left_image", "right": "right_image", "depth": "depth_image", "scan": "points"}


def examine_graph(config: Config, namespace: str, seconds: float) -> Examination:
    """Listen as the nodes would, and judge names, QoS, clocks, TF, a few frames, and what the nodes report."""
    node, needs = Node("doctor", namespace=namespace), _needs(config)
    entries: list[BagEntry] = []
    recording, reports = Recording(Path(namespace), "live graph", entries, _SAMPLED), dict[str, Any]()

    def keep(moment: Moment) -> None:
        if entries and moment.arrival - entries[-1].moment.arrival < seconds * NANOSECONDS / _SAMPLED:
            if len(moment.messages) < len(entries[-1].moment.messages):
                return
            moment = replace(moment, arrival=entries.pop().moment.arrival)
        entries.append(BagEntry(f"{len(entries):06d}", moment, inputs.builder.snapshot()))

    inputs = Inputs(node, needs, config, {}, keep, recording.note)
    node.create_subscription(
        DiagnosticArray, "/diagnostics", lambda report: reports.update((s.name, s) for s in report.status), 10
    )
    listener = Listener(node, {})
    for duration in (_DISCOVERY_SECONDS, seconds):
        entries.clear()
        for subscription in inputs.streams.values():
            subscription.stamps = []
        listener.spin_for(duration)

    stamps = {stream: (s.full_topic, np.array(s.stamps)) for stream, s in inputs.streams.items() if s.stamps}
    result = examine(recording, config, stamps)
    result.findings[:0] = [*_name_findings(node, inputs, needs), *_qos_findings(node)]
    result.findings += _clock_findings(node, stamps)
    if entries:
        result.findings += _transform_findings(entries[-1].builder, entries[-1].moment)
    result.findings += _node_findings(reports, namespace)
    return result


def _needs(config: Config) -> Needs:
    needs = sensor_needs(config.topics)
    streams, infos = dict(needs.streams), dict(needs.infos)
    if config.topics.has_own_depth:
        del streams["right"], infos["right"]
        streams["depth"] = Input(IMAGE, [config.topics.depth_image], PAIR_TOLERANCE)
    return Needs(("left", "depth", "scan"), streams, infos)


def _name_findings(node: Node, inputs: Inputs, needs: Needs) -> Iterator[Finding]:
    published = {topic: kinds for topic, kinds in node.get_topic_names_and_types() if node.count_publishers(topic)}
    found = {stream for stream, subscription in inputs.streams.items() if subscription.has_publisher}
    if not found:
        yield Finding(True, "No sensor is found.", "Check ROS_DOMAIN_ID, --namespace, and the topics in --config.")
    for stream, subscription in inputs.streams.items():
        topic, kind = subscription.full_topic, needs.streams[stream].type
        if stream not in found:
            kinds = {kind, COMPRESSED_IMAGE} if kind == IMAGE else {kind}
            others = ", ".join(name for name, types in sorted(published.items()) if kinds & set(types)) or "none"
            remedy = f"If the vehicle has that sensor, set topics.{_SETTINGS[stream]}. Topics of its type: {others}."
            yield Finding(stream in ("left", "depth") and "right" in found, f"Nothing publishes {topic}.", remedy)
        elif kind not in published.get(topic, [kind]) and COMPRESSED_IMAGE not in published[topic]:
            yield Finding(True, f"{topic} is {', '.join(published[topic])}, and must be {kind}.")
        elif not subscription.stamps:
            remedy = "Check the driver. If it is best effort, give it the Fast DDS profile that the manual names."
            yield Finding(True, f"{topic} has a publisher, but no message came.", remedy)
    for side, info in inputs.infos.items():
        if side in found and not info.has_publisher and not inputs.builder.given.rig.has_stereo:
            yield Finding(False, f"Nothing publishes {info.full_topic}.", f"Set topics.{side}_info, or give --rig.")


def _qos_findings(node: Node) -> Iterator[Finding]:
    for topic, _ in node.get_topic_names_and_types():
        offered = [publisher.qos_profile for publisher in node.get_publishers_info_by_topic(topic)]
        for reader in node.get_subscriptions_info_by_topic(topic) if offered else ():
            if reader.node_name == node.get_name():
                continue
            for policy, strict, text in (
                ("reliability", ReliabilityPolicy.RELIABLE, "reliable, and it is published best effort"),
                ("durability", DurabilityPolicy.TRANSIENT_LOCAL, "transient local, and it is published volatile"),
            ):
                if getattr(reader.qos_profile, policy) == strict and all(getattr(q, policy) != strict for q in offered):
                    problem = f"{reader.node_name} hears nothing on {topic}: it subscribes {text}."
                    yield Finding(True, problem, f"Give both the same {policy}.")


def _clock_findings(node: Node, stamps: Mapping[str, tuple[str, Any]]) -> Iterator[Finding]:
    if node.count_publishers("/clock"):
        yield Finding(False, "/clock is published, so the nodes and RViz need use_sim_time.")
        return
    for topic, found in stamps.values():
        if abs(behind := (time.time_ns() - int(found[-1])) / NANOSECONDS) > 2:
            text = f"The stamps of {topic} are {abs(behind):,.0f} s from this computer's clock."
            yield Finding(False, text, "The nodes cope; Nav2 and RViz need TF and sensors on one clock.")


def _transform_findings(builder: FrameBuilder, moment: Moment) -> Iterator[Finding]:
    base, odom, stamp = builder.config.base_frame, builder.config.odom_frame, moment.stamps[moment.lead]
    if not builder.given.rig.on_road:
        for frame in sorted({frame_of(message) for stream, message in moment.messages.items() if stream != "right"}):
            if builder.transforms.lookup(base, frame, stamp, rigid=True) is None:
                remedy = "Publish it, set base_frame, or give the mounts with --rig."
                yield Finding(True, f"There is no TF from {base} to {frame}.", remedy)
    if builder.transforms.lookup(odom, base, stamp) is not None:
        yield Finding(False, f"The motion of {base} in {odom} is known.")
    elif builder.transforms.lookup(odom, base, stamp, rigid=True) is not None:
        yield Finding(True, f"TF from {odom} to {base} is not of the sensors' time.", "Put both on one clock.")
    else:
        remedy = "The map and deskewing need it. Publish it, or set odom_frame and topics.odometry."
        yield Finding(False, f"There is no TF or odometry from {odom} to {base}.", remedy)


def _node_findings(reports: Mapping[str, Any], namespace: str) -> Iterator[Finding]:
    ours = [
        status
        for name, status in sorted(reports.items())
        if status.hardware_id == "roadscene" and name.rpartition("/")[0] == namespace.rstrip("/")
    ]
    if not ours:
        yield Finding(False, f"No roadscene node is running in {namespace}.", "`roadscene up` starts them.")
    for status in ours:
        is_problem = status.level not in (DiagnosticStatus.OK, DiagnosticStatus.WARN)
        yield Finding(is_problem, f"{status.name} reports: {status.message}")
