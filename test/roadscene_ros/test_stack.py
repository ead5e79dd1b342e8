import importlib.util
import os
import runpy
from pathlib import Path

import pytest
import yaml

from roadscene import Config, RoadsceneError
from roadscene.config import load_config
from roadscene.kernels import usable_cores
from roadscene.messages import result_topics
from roadscene_ros.stack import node_specs

ROOT = Path(__file__).parents[2]


def test_nodes_are_chosen_by_task_or_name_and_get_what_differs():
    specs = node_specs(
        Config().updated({"stereo.disparities": 64}), "ssc, stereo_depth_node", "car/front/", use_sim_time=True
    )
    assert [(spec.executable, spec.namespace) for spec in specs] == [
        ("stereo_depth_node", "/car/front"),
        ("ssc_node", "/car/front"),
    ]
    assert specs[0].parameters == {
        "stereo.disparities": 64,
        "use_sim_time": True,
        "threads": max(usable_cores() // 2, 1),
    }
    with pytest.raises(RoadsceneError, match="not a ROS namespace"):
        node_specs(Config(), namespace="my car")


@pytest.mark.parametrize("path", sorted((ROOT / "config/drivers").iterdir()), ids=lambda path: path.stem)
def test_a_drivers_settings_load_and_its_own_depth_replaces_the_stereo_node(path):
    executables = [spec.executable for spec in node_specs(load_config(path))]
    assert ("stereo_depth_node" in executables) == (path.stem not in ("realsense", "oak-d"))


def test_the_rviz_layout_shows_topics_that_exist():
    displays = yaml.safe_load((ROOT / "config/perception.rviz").read_text())["Visualization Manager"]["Displays"]
    published = result_topics.STEREO_TOPICS | result_topics.SEGMENTATION_TOPICS | result_topics.SSC_TOPICS
    published |= result_topics.MAP_TOPICS
    for display in displays:
        assert published[display["Topic"]["Value"]].split("/")[-1] == display["Class"].split("/")[-1].replace(
            "Map", "OccupancyGrid"
        )


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="launch_ros is not installed")
@pytest.mark.parametrize(
    ("name", "extra"),
    [("perception", {"use_sim_time"}), ("replay", {"input", "rate", "loop"}), ("carla", {"interface"})],
)
def test_launch_files_declare_their_arguments(name, extra):
    description = runpy.run_path(str(ROOT / f"launch/{name}.launch.py"))["generate_launch_description"]()
    assert {argument.name for argument in description.get_launch_arguments()} == {
        "namespace",
        "config",
        "nodes",
        "composed",
        "rviz",
    } | extra


def test_a_node_that_starts_late_gets_the_static_transforms(ros, frames):
    static = pytest.importorskip("tf2_msgs.msg").TFMessage
    from rclpy.node import Node

    from roadscene.messages import sensor_topics
    from roadscene.messages.header import CLOUD, TF
    from roadscene_ros.conversion import message_class, to_message
    from roadscene_ros.listener import Listener
    from roadscene_ros.qos import LATCHED
    from roadscene_ros.supervisor import running

    node = Node("test", namespace=f"/tf_{os.getpid()}")
    mounts = {"transforms": sensor_topics.mount_transforms(frames[0], Config())}
    node.create_publisher(static, "/tf_static", LATCHED).publish(to_message(TF, mounts))
    *_, (topic, kind, scan) = sensor_topics.sensor_messages(frames[0], Config())
    publisher = node.create_publisher(message_class(kind), topic, 1)
    node.create_timer(0.5, lambda: publisher.publish(to_message(kind, scan)))
    with running(node_specs(Config(), "ssc", node.get_namespace())):
        listener = Listener(node, {"voxels": CLOUD})
        frames_used = [listener.answers(lambda: None, 300)["voxels"].header.frame_id for _ in range(3)]
    node.destroy_node()
    assert frames_used[-1] == "base_link"
