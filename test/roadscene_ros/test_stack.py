import importlib.util
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from roadscene import Config, RoadsceneError
from roadscene.config import load_config
from roadscene.geometry import pose
from roadscene.kernels import usable_cores
from roadscene.messages import result_topics, sensor_topics
from roadscene.messages.header import CLOUD, OCCUPANCY, TRANSFORM, header
from roadscene.messages.poses import encode_transform
from roadscene_ros.stack import node_specs
from roadscene_ros.supervisor import running
from support.graph import PERIOD, START_SECONDS, Graph, stamped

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


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="launch_ros is not installed")
@pytest.mark.parametrize(("name", "composed"), [("perception", "false"), ("carla", "true")])
def test_a_launch_file_starts_its_nodes_and_restarts_a_killed_one(ros, name, composed):
    graph = Graph(f"/{name}_{os.getpid()}", {})
    arguments = [("namespace", graph.namespace), ("nodes", "ssc,map"), ("composed", composed)]
    script = f"""
import launch
source = launch.launch_description_sources.PythonLaunchDescriptionSource({str(ROOT / f"launch/{name}.launch.py")!r})
service = launch.LaunchService()
service.include_launch_description(launch.actions.IncludeLaunchDescription(source, launch_arguments={arguments}))
service.run()"""
    launched = subprocess.Popen([sys.executable, "-c", script], cwd="/", start_new_session=True)
    try:
        graph.until(lambda: len(graph.reports) == 2, "the nodes", START_SECONDS)
        assert ("/carla/hero/lidar" if name == "carla" else "points") in graph.reports["ssc_node"]
        subprocess.run(["pkill", "-KILL", "-P", str(launched.pid)], check=True)
        graph.pause(0.5)
        graph.reports.clear()
        graph.until(lambda: len(graph.reports) == 2, "the restart", START_SECONDS)
    finally:
        graph.node.destroy_node()
        os.killpg(launched.pid, signal.SIGINT)
        launched.wait(30)


def test_a_node_that_starts_late_gets_static_transforms_and_follows_tf(ros, frames):
    tf2_ros = pytest.importorskip("tf2_ros")
    from roadscene_ros.conversion import to_message

    graph, frame = Graph(f"/tf_{os.getpid()}", {"voxels": CLOUD, "occupancy": OCCUPANCY}), frames[0]
    static, moving = tf2_ros.StaticTransformBroadcaster(graph.node), tf2_ros.TransformBroadcaster(graph.node)
    static.sendTransform([to_message(TRANSFORM, mount) for mount in sensor_topics.mount_transforms(frame, Config())])
    with running(node_specs(Config(), "ssc", graph.namespace)):
        graph.wait_for_nodes()
        graph.advertise({"points": CLOUD})
        moved = encode_transform(pose((500, 0, 0)), header(PERIOD, "odom"), "base_link")
        moving.sendTransform(to_message(TRANSFORM, moved))
        graph.publish({"points": stamped(frame, PERIOD)["points"]})
        voxels, grid = graph.answer("voxels", PERIOD), graph.answer("occupancy", PERIOD)
    graph.node.destroy_node()
    assert (voxels.header.frame_id, grid.header.frame_id) == ("base_link", "odom")
    assert grid.info.origin.position.x == pytest.approx(500, abs=1)
