"""A generated street through the nodes, and a picture of what they publish."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.config import Config
from roadscene.errors import RoadsceneError
from roadscene.geometry import invert, transform_points
from roadscene.grid import Grid
from roadscene.mapping import Mapper
from roadscene.messages.cloud import cloud_field, decode_cloud
from roadscene.messages.header import CLOUD, IMAGE
from roadscene.messages.image import decode_depth, image_values
from roadscene.outputs.drive_map import observe
from roadscene.outputs.map_view import render_map
from roadscene.outputs.overview import write_overview, write_result_overview
from roadscene.pipeline import Pipeline
from roadscene.rig import ASSUMED_BASE_FROM_LIDAR
from roadscene.simulation import Drive
from roadscene.ssc.completer import grid_for
from roadscene_ros.session import private_graph, ros_is_available, ros_session
from roadscene_ros.stack import node_specs
from roadscene_ros.supervisor import running

log = logging.getLogger("roadscene")
_START_SECONDS = 600


def run_demo(drive: Drive, config: Config, picture: Path, report: Callable[[float], None]) -> None:
    if ros_is_available():
        _through_nodes(drive, config, picture, report)
        return
    log.warning("ROS 2 (rclpy) is not installed, so the same pipeline runs in this process, without nodes.")
    pipeline, mapper = Pipeline(config=config), Mapper(config.map)
    for number in range(drive.settings.frames):
        result = pipeline(frame := drive.frame(number))
        mapper.add(observe(frame, result, config), frame.odom_from_base, [])
        report((number + 1) / drive.settings.frames)
    found = mapper.window.snapshot()
    write_result_overview(picture, frame, result, render_map(found.cells["index"], found.labels, found.measured))


def _through_nodes(drive: Drive, config: Config, picture: Path, report: Callable[[float], None]) -> None:
    os.environ.update(private_graph())
    from rclpy.node import Node

    from roadscene_ros.listener import Listener
    from roadscene_ros.player import Player

    log.info("Starting four nodes. The first start compiles their kernels, which takes up to a minute.")
    # Frames are published one at a time, so even on a slow machine none needs to be given up on.
    patient = config.updated({"sync.patience": 20, "map.rate": 100, "inputs.max_rate": 0})
    namespace, done = f"/demo_{os.getpid()}", 0
    with running(node_specs(patient, namespace=namespace)) as nodes, ros_session([]):
        node = Node("demo", namespace=namespace)
        topics = {"depth/image": IMAGE, "segmentation/labels": IMAGE, "voxels": CLOUD, "map/voxels": CLOUD}
        listener, player = Listener(node, topics, partial(nodes.check, restart=False)), Player(node, config)
        player.announce(drive.frame(0))
        listener.wait_for_nodes(_START_SECONDS)
        player.wait_for_subscribers(30, len(topics))
        for done in range(1, drive.settings.frames + 1):
            answers = listener.answers(partial(player.publish, frame := drive.frame(done - 1)))
            report(done / drive.settings.frames)
        grid = grid_for(config.ssc)
        depth, labels = decode_depth(answers["depth/image"]), image_values(answers["segmentation/labels"])
        voxels, mapped = (labels_of_cloud(answers["voxels"], grid), grid), answers["map/voxels"]
        indices = np.floor(decode_cloud(mapped)[:, :3] / config.map.voxel_size).astype(int)
        from_above = render_map(indices, _field(mapped, "label"), _field(mapped, "measured"))
        write_overview(picture, frame.left, None, depth, labels, voxels, from_above)
        log.info("The nodes answered all %d frames with depth, labels, voxels and a map.", done)
        return
    raise RoadsceneError(f"the demo was stopped after {done} frames")


def labels_of_cloud(message: Any, grid: Grid) -> Array:
    """Put a `voxels` message from KITTI's rig back on its grid."""
    centres = transform_points(invert(ASSUMED_BASE_FROM_LIDAR), decode_cloud(message))
    labels = np.zeros(grid.shape, np.uint8)
    labels[tuple(((centres - grid.origin) // grid.voxel_size).astype(int).T)] = _field(message, "label")
    return labels


def _field(message: Any, name: str) -> Array:
    return np.asarray(cloud_field(message, name)).ravel()
