"""Sensors that stall, restart and disagree about time, against real nodes over DDS."""

import signal
from contextlib import contextmanager
from itertools import count

import cv2
import numpy as np
import pytest

from roadscene import Pipeline
from roadscene.maps import Source
from roadscene.messages.cloud import encode_cloud, named
from roadscene.messages.header import CLOUD, COMPRESSED_IMAGE, IMAGE, OCCUPANCY, time_fields
from roadscene.messages.image import decode_depth, image_values
from support.bags import LEFT, LEFT_INFO, POINTS, RIGHT, RIGHT_INFO
from support.commands import roadscene
from support.graph import PERIOD, nodes_running, stamped

DEPTH, SOURCE, LABELS = "depth/image", "depth/source", "segmentation/labels"
_stamps = count(1000 * PERIOD, PERIOD)


@pytest.fixture(scope="module")
def stack(ros):
    topics = {DEPTH: IMAGE, SOURCE: IMAGE, LABELS: IMAGE, "voxels": CLOUD, "occupancy": OCCUPANCY}
    with nodes_running(topics, {"sync.patience": 1}, "stereo,segmentation,ssc") as graph:
        yield graph


@pytest.fixture
def graph(stack, frames):
    stack.advertise_frame(frames[0])
    recovers(stack, frames[0])
    return stack


def send(graph, frame, change=lambda messages: None, without=()):
    change(messages := stamped(frame, stamp := next(_stamps)))
    graph.publish(messages, without)
    return stamp


def sources(graph, stamp):
    return set(np.unique(image_values(graph.answer(SOURCE, stamp))).tolist())


def recovers(graph, frame):
    """The second frame after a fault is whole."""
    send(graph, frame)
    graph.pause(0.3)
    assert {Source.LIDAR, Source.STEREO} <= sources(graph, stamp := send(graph, frame))
    graph.answer("voxels", stamp)


def shifted(topic, nanoseconds):
    def change(messages):
        head = messages[topic][1]["header"]
        head["stamp"] = time_fields(head["stamp"]["sec"] * 10**9 + head["stamp"]["nanosec"] + nanoseconds)

    return change


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_stamps_a_few_milliseconds_apart_pair(graph, frames):
    assert Source.STEREO in sources(graph, send(graph, frames[0], shifted(RIGHT, 4 * 10**6)))


def test_a_lost_image_costs_its_pair_alone_and_a_late_one_still_pairs(graph, frames):
    lost = send(graph, frames[0], without=[RIGHT])
    graph.pause(0.1)
    late = stamped(frames[1], stamp := next(_stamps))
    graph.publish(late, without=[LEFT])
    assert Source.STEREO not in sources(graph, lost)
    graph.publish({LEFT: late[LEFT]})
    assert Source.STEREO in sources(graph, stamp)


@pytest.mark.parametrize("stopped", [[POINTS], [LEFT, RIGHT]], ids=["lidar", "cameras"])
def test_the_others_go_on_when_a_sensor_stops_and_it_is_taken_back(graph, frames, stopped):
    def says_so():
        assert graph.answer("voxels", stamp := send(graph, frames[0], without=stopped)).width > 10_000
        assert POINTS not in stopped or Source.LIDAR not in sources(graph, stamp)
        return f"{stopped[0]} is stale" in graph.reports["stereo_depth_node"]["message"]

    graph.until(says_so, "the report")
    recovers(graph, frames[0])


def test_a_lidar_on_its_own_clock_is_aligned_by_arrival_and_the_remedy_is_named(graph, frames):
    def says_so():
        stamp = send(graph, frames[0], shifted(POINTS, 500 * 10**9))
        graph.pause(0.1)
        found = sources(graph, stamp)
        return "TIME_FROM_ROS_TIME" in graph.reports["stereo_depth_node"]["message"] and Source.LIDAR in found

    graph.until(says_so, "the report")
    recovers(graph, frames[0])


def test_the_nodes_start_afresh_when_time_goes_back(graph, frames):
    graph.publish(stamped(frames[0], PERIOD))
    graph.pause(0.3)
    graph.publish(stamped(frames[0], 2 * PERIOD))
    assert {Source.LIDAR, Source.STEREO} <= sources(graph, 2 * PERIOD)
    graph.answer("voxels", 2 * PERIOD)


def test_best_effort_publishers_work_with_no_setting(graph, frames):
    from rclpy.qos import qos_profile_sensor_data

    graph.advertise_frame(frames[0], qos_profile_sensor_data)
    recovers(graph, frames[0])


def test_parts_of_a_sweep_give_the_whole_sweeps_depth(graph, frames):
    whole = decode_depth(graph.answer(DEPTH, send(graph, frames[0])))
    quarter = np.floor(np.arctan2(frames[0].scan[:, 1], frames[0].scan[:, 0]) / (np.pi / 2)) % 4
    messages = stamped(frames[0], stamp := next(_stamps))
    graph.publish(messages, without=[POINTS])
    for number in range(4):
        head = messages[POINTS][1]["header"] | {"stamp": time_fields(stamp - (3 - number) * PERIOD // 4)}
        graph.publish({POINTS: (CLOUD, encode_cloud(named(frames[0].scan[quarter == number], *"xyzi"), head))})
    assert np.isclose(decode_depth(graph.answer(DEPTH, stamp)), whole, atol=1e-3).mean() > 0.999


@pytest.mark.parametrize("name", ["image_rect/compressed", "image_raw"])
def test_compressed_and_raw_topics_are_found(graph, frames, name):
    def renamed(messages):
        for side, image in (("left", frames[0].left), ("right", frames[0].right)):
            kind, fields = messages.pop(f"{side}/image_rect")
            packed = {"header": fields["header"], "format": "png", "data": cv2.imencode(".png", image[..., ::-1])[1]}
            messages[f"{side}/{name}"] = (COMPRESSED_IMAGE, packed) if "compressed" in name else (kind, fields)

    usual = decode_depth(graph.answer(DEPTH, send(graph, frames[0])))
    renamed(messages := stamped(frames[0], 0))
    graph.advertise({topic: kind for topic, (kind, _) in messages.items()})
    assert np.array_equal(decode_depth(graph.answer(DEPTH, send(graph, frames[0], renamed))), usual)


def test_stalled_segmentation_holds_back_neither_depth_nor_voxels(graph, frames):
    with frozen(graph.processes["segmentation_node"]):
        for _ in range(3):
            graph.answer(DEPTH, stamp := send(graph, frames[0]))
            graph.answer("voxels", stamp)
    graph.answer(LABELS, send(graph, frames[0]))


def test_under_overload_the_newest_frame_is_answered_and_drops_are_counted(graph, frames):
    before = int(graph.reports["ssc_node"]["dropped"]) + int(graph.reports["segmentation_node"]["dropped"])
    burst = [(stamp, stamped(frames[0], stamp)) for stamp in (next(_stamps) for _ in range(40))]
    for _, messages in burst:
        graph.publish(messages)
    graph.answer(LABELS, burst[-1][0])
    assert sum(stamp in graph.heard[LABELS] for stamp, _ in burst) < len(burst)
    graph.until(lambda: sum(int(graph.reports[n]["dropped"]) for n in ("ssc_node", "segmentation_node")) > before)
    graph.pause(1.5)
    recovers(graph, frames[0])


def test_the_latched_grid_turns_unknown_when_the_sensors_stop(graph, frames):
    assert max(graph.answer("occupancy", stamp := send(graph, frames[0])).data) == 100
    graph.until(lambda: max(graph.heard["occupancy"][stamp].data) == -1, "the grid to expire")


def test_the_doctor_explains_a_live_graph(graph, frames, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    from rclpy.qos import qos_profile_sensor_data

    from roadscene_ros.conversion import message_class

    def examined(status, without=()):
        arguments = "doctor", "--namespace", graph.namespace, "--seconds", 2, "--out", tmp_path
        with ThreadPoolExecutor(1) as pool:
            printed = pool.submit(roadscene, *arguments, status=status)
            while not printed.done():
                send(graph, frames[0], without=without)
                graph.pause(0.3)
        return printed.result()

    printed = examined(0)
    assert "Stereo and the lidar agree" in printed and "ssc_node reports: ok" in printed
    assert "The motion of base_link in odom is known" in printed
    types = {topic: kind for topic, (kind, _) in stamped(frames[0], 0).items() if topic != POINTS}
    graph.advertise(types | {"velodyne_points": CLOUD}, qos_profile_sensor_data)
    deaf = graph.node.create_subscription(message_class(IMAGE), LEFT, lambda _: None, 1)
    printed = examined(1, without=[POINTS, RIGHT, RIGHT_INFO])
    graph.node.destroy_subscription(deaf)
    assert "right/image_rect has a publisher, but no message came" in printed
    assert "set topics.points" in printed and "/velodyne_points" in printed
    assert "it subscribes reliable, and it is published best effort" in printed


def test_a_second_stack_in_one_process_gives_the_same_results_in_its_own_namespace(graph, frames, pipeline):
    from roadscene.grid import Grid
    from roadscene_ros.demo import labels_of_cloud

    with nodes_running({"voxels": CLOUD}, {"sync.patience": 20}, composed=True) as other:
        other.advertise_frame(frames[1])
        own, foreign = send(graph, frames[0]), send(other, frames[1])
        assert np.array_equal(
            labels_of_cloud(other.answer("voxels", foreign), Grid()), pipeline(frames[1]).voxels.labels
        )
        graph.answer("voxels", own)
        assert foreign not in graph.heard["voxels"] and own not in other.heard["voxels"]
        assert other.node.count_subscribers(f"{other.namespace}/{DEPTH}") == 0


def test_settings_cap_rate_and_width_and_a_cameras_depth_stands_in_for_stereo(ros, frames):
    from roadscene.messages.image import encode_image

    def with_depth(messages):
        millimetres = (1000 * frames[0].truth.depth()).clip(0, 65535).astype(np.uint16)
        fields = messages[LEFT][1] | {"encoding": "16UC1", "step": 2 * millimetres.shape[1], "data": millimetres}
        messages["camera/depth"] = IMAGE, encode_image(frames[0].left, fields["header"]) | fields

    settings = {"topics.depth_image": "camera/depth", "inputs": {"max_rate": 5, "max_width": 310}, "sync.patience": 1}
    with nodes_running({"voxels": CLOUD, LABELS: IMAGE}, settings, "segmentation,ssc") as graph:
        graph.advertise({LEFT: IMAGE, "camera/depth": IMAGE, LEFT_INFO: stamped(frames[0], 0)[LEFT_INFO][0]})
        for number in range(6):
            with_depth(messages := stamped(frames[0], number * PERIOD + 10**9))
            graph.publish(messages, without=[RIGHT, RIGHT_INFO, POINTS, "odom"])
            graph.pause(0.2) if number % 2 else graph.answer("voxels", number * PERIOD + 10**9)
        assert sorted(graph.heard[LABELS]) == sorted(graph.heard["voxels"]) == [10**9, 12 * PERIOD, 14 * PERIOD]
        assert graph.heard[LABELS][10**9].width == 310
        expected = np.count_nonzero(Pipeline(["ssc"], ["stereo"])(frames[0]).voxels.labels)
        assert 0.5 < graph.heard["voxels"][10**9].width / expected < 1.5
