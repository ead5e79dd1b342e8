"""A completed semantic voxel grid from a lidar, depth and labels, whichever exist."""

import numpy as np

from roadscene.assembler import Moment
from roadscene.config import Config
from roadscene.messages.frame_builder import Placement
from roadscene.messages.header import IMAGE
from roadscene.messages.result_maps import ResultMaps
from roadscene.messages.result_topics import SSC_TOPICS, Outputs, ssc_outputs
from roadscene.scans import usable_points
from roadscene.ssc import SceneCompleter
from roadscene.warm_up import warm_up_frame, warm_up_maps
from roadscene_ros.inputs import Needs, range_needs
from roadscene_ros.node import PerceptionNode, run_nodes

Task = tuple[ResultMaps, SceneCompleter]


class SscNode(PerceptionNode[Task]):
    node_name = "ssc_node"
    outputs = SSC_TOPICS

    def needs(self, config: Config) -> Needs:
        labels, confidence = (IMAGE, "segmentation/labels"), (IMAGE, "segmentation/confidence")
        return range_needs(config.topics, labels=labels, confidence=confidence)

    def load(self, config: Config) -> Task:
        frame, completer = warm_up_frame(), SceneCompleter(config)
        assert frame.scan is not None
        voxels = completer(frame.rig, usable_points(frame.scan, frame.rig, config.vehicle), *warm_up_maps(), [])
        for build in ssc_outputs(voxels, 0, Placement(config.base_frame, np.eye(4)), np.eye(4), config).values():
            build()
        return ResultMaps(config), completer

    def process(self, task: Task, moment: Moment, notes: list[str]) -> Outputs:
        read_maps, complete = task
        frame, (depth, segmentation) = self.builder.build(moment), read_maps(moment.messages, notes)
        points = None if frame.scan is None else usable_points(frame.scan, frame.rig, self.config.vehicle)
        voxels = complete(frame.rig, points, depth, segmentation, notes)
        placement = self.builder.placement(frame.rig, moment.messages[moment.lead], is_lidar=moment.lead == "scan")
        return ssc_outputs(voxels, frame.stamps.scan, placement, frame.odom_from_base, self.config)


def main() -> None:
    run_nodes(SscNode)
