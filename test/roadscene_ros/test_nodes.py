"""The three nodes as real processes, over DDS."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from roadscene import Config, Pipeline, open_recording, read_voxels
from roadscene.config import SENSORS, TASKS
from roadscene.formats import read_image, read_map, read_values
from roadscene.frame import Stamps
from roadscene.grid import Grid
from roadscene.messages import result_topics, sensor_topics
from roadscene.messages.header import stamp_of
from roadscene.messages.image import decode_depth, image_values
from roadscene_ros.demo import labels_of_cloud
from roadscene_ros.stack import node_specs
from roadscene_ros.supervisor import running
from support.commands import command, roadscene

TOPICS = result_topics.STEREO_TOPICS | result_topics.SEGMENTATION_TOPICS | result_topics.SSC_TOPICS
START_SECONDS = 300
_numbers = count(1)


def connect(topics, namespace, check=lambda: None):
    from rclpy.node import Node

    from roadscene_ros.listener import Listener
    from roadscene_ros.player import Player

    node = Node("test", namespace=namespace)
    return SimpleNamespace(node=node, listener=Listener(node, topics, check), player=Player(node, Config()))


def fresh(frame):
    """Tests share the nodes, so each frame gets a stamp of its own."""
    return replace(frame, stamps=Stamps(*[next(_numbers) * 10**8] * 3)).checked(SENSORS)


@pytest.fixture(scope="module")
def stack(ros, frames):
    namespace = f"/test_{os.getpid()}"
    with running(node_specs(Config().updated({"sync.patience": 20}), TASKS, namespace)) as nodes:
        graph = connect(TOPICS, namespace, partial(nodes.check, restart=False))
        graph.player.announce(frames[0].checked(SENSORS))
        graph.listener.wait_for_nodes(START_SECONDS)
        graph.player.wait_for_subscribers(30, 3)
        graph.answer = lambda frame: graph.listener.answers(partial(graph.player.publish, frame))
        yield graph
        graph.node.destroy_node()
    assert [process.returncode for process in nodes.processes.values()] == [0, 0, 0]


@pytest.mark.parametrize("source", ["drive_folder", "kitti_drive"])
def test_the_nodes_give_the_offline_runs_results(stack, source, request, tmp_path):
    roadscene("run", folder := request.getfixturevalue(source), "--out", tmp_path)
    stack.player.announce(next(iter(open_recording(folder))).checked(SENSORS))
    stack.player.wait_for_subscribers(5)
    for frame in open_recording(folder):
        answers = stack.answer(frame.checked(SENSORS))
        assert np.array_equal(
            np.maximum(image_values(answers["disparity"].image), 0), read_map(tmp_path / f"disparity/{frame.name}.png")
        )
        depth = read_map(tmp_path / f"depth/{frame.name}.png")
        assert np.abs(decode_depth(answers["depth/image"]) - depth)[depth > 0].max() <= 1 / 512
        assert np.array_equal(
            image_values(answers["segmentation/labels"]), read_values(tmp_path / f"labels/{frame.name}.png")
        )
        assert np.array_equal(
            labels_of_cloud(answers["voxels"], Grid()), read_voxels(tmp_path / f"voxels/{frame.name}.npz").labels
        )
        assert (stamp_of(answers["depth/image"]), stamp_of(answers["voxels"])) == (frame.stamps.left, frame.stamps.scan)


def test_a_malformed_message_costs_only_itself_and_is_reported(stack, frames):
    from diagnostic_msgs.msg import DiagnosticArray

    from roadscene_ros.conversion import message_class, to_message

    reports = []
    stack.node.create_subscription(DiagnosticArray, "/diagnostics", lambda report: reports.extend(report.status), 10)
    stack.answer(fresh(frames[0]))
    for topic, kind, fields in sensor_topics.sensor_messages(fresh(frames[0]), Config()):
        publisher = stack.node.create_publisher(message_class(kind), topic, 5)
        stack.listener.wait_until(publisher.get_subscription_count, 10, "a subscriber")
        publisher.publish(to_message(kind, fields | ({"data": np.zeros(9, np.uint8)} if "image" in topic else {})))
    stack.listener.wait_until(lambda: any("does not fit" in status.message for status in reports), 20, "the report")
    frame = fresh(frames[1])
    stack.player.publish(frame)
    stack.listener.wait_until(
        lambda: stamp_of(stack.listener.latest["depth/image"]) == frame.stamp, 30, "the next frame"
    )


def test_parameters_change_live_and_a_bad_one_is_rejected_with_the_reason(stack, frames):
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    client = stack.node.create_client(SetParameters, "stereo_depth_node/set_parameters")
    assert client.wait_for_service(20)

    def change(name, value):
        future = client.call_async(SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()]))
        stack.listener.wait_until(future.done, 120, "the parameter")
        return future.result().results[0]

    assert "512" in change("stereo.disparities", 9000).reason
    assert "'fast', 'opencv'" in change("stereo.matcher", "best").reason
    assert change("stereo.matcher", "opencv").successful
    stack.player.publish(frame := fresh(frames[0]))
    latest = stack.listener.latest
    stack.listener.wait_until(
        lambda: "disparity" in latest and stamp_of(latest["disparity"]) == frame.stamp, 30, "disparity"
    )
    expected = Pipeline(["stereo"], config=Config().updated({"stereo.matcher": "opencv"}))(frame).disparity
    assert change("stereo.matcher", "fast").successful
    assert np.array_equal(np.maximum(image_values(latest["disparity"].image), 0), expected)


def test_a_bare_node_follows_a_best_effort_publisher_and_stops_cleanly(ros, frames):
    from rclpy.qos import qos_profile_sensor_data

    from roadscene_ros.conversion import message_class, to_message

    process = subprocess.Popen([sys.executable, "-m", "ssc_node"], stderr=subprocess.PIPE, text=True)
    graph = connect({"voxels": TOPICS["voxels"]}, "/")
    try:
        lidar_alone = replace(frames[0], left=None, right=None, scan=frames[0].scan[::8], odom_from_base=None)
        publisher = graph.node.create_publisher(message_class(TOPICS["voxels"]), "points", qos_profile_sensor_data)
        graph.node.create_timer(
            0.2,
            lambda: [
                publisher.publish(to_message(kind, fields | {"header": fields["header"] | {"frame_id": "unplaced"}}))
                for _, kind, fields in sensor_topics.sensor_messages(fresh(lidar_alone), Config())
            ],
        )
        voxels = graph.listener.answers(lambda: None, START_SECONDS)["voxels"]
        assert voxels.header.frame_id == "unplaced" and voxels.width > 10_000
    finally:
        graph.node.destroy_node()
        process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=20)[1] and process.returncode == 0


def test_up_and_play_work_together_and_a_crashed_node_comes_back(ros, drive_folder):
    namespace = f"/up_{os.getpid()}"
    up = subprocess.Popen(
        command("up", "--tasks", "segmentation", "--namespace", namespace), stderr=subprocess.PIPE, text=True
    )
    play = subprocess.Popen(
        command("play", drive_folder, "--loop", "--namespace", namespace), stderr=subprocess.PIPE, text=True
    )
    graph = connect({"segmentation/labels": TOPICS["segmentation/labels"]}, namespace)
    try:
        assert graph.listener.answers(lambda: None, START_SECONDS)["segmentation/labels"].width == 620
        subprocess.run(["pkill", "-KILL", "-P", str(up.pid)], check=True)
        assert any("is restarted" in line for line in up.stderr)
        assert any("Ready" in line for line in up.stderr)
        for _ in range(7):
            graph.listener.answers(lambda: None, 60)
    finally:
        graph.node.destroy_node()
        for process in (up, play):
            process.send_signal(signal.SIGINT)
    assert [("Traceback" in process.communicate(timeout=30)[1], process.returncode) for process in (up, play)] == [
        (False, 0)
    ] * 2


def test_a_bad_parameter_at_the_start_is_named(ros):
    arguments = [sys.executable, "-m", "segmentation_node", "--ros-args", "-p", "segmentation.model:=/no/such/model"]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == 2 and done.stderr.strip() == "Error: the segmentation model /no/such/model does not exist"


def test_the_demo_draws_the_same_picture_with_nodes_and_without(ros, tmp_path):
    pytest.importorskip("embreex")
    assert "nodes answered all 2 frames" in roadscene("demo", "--frames", 2, "--out", tmp_path)
    script = "import sys; sys.modules['rclpy'] = None; from roadscene.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "demo", "--frames", "2", "--out", tmp_path],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "without nodes" in done.stderr
    assert (read_image(tmp_path / "demo.png") != read_image(tmp_path / "demo-2.png")).mean() < 0.001
