"""A completed semantic voxel grid from a lidar, depth and labels, whichever exist."""

from roadscene.assembler import SCAN_TOLERANCE, Moment
from roadscene.config import Config
from roadscene.messages.header import CLOUD, IMAGE
from roadscene.messages.result_maps import decode_result_maps
from roadscene.messages.result_topics import SSC_TOPICS, Outputs, ssc_outputs
from roadscene.scans import usable_points
from roadscene.ssc import SceneCompleter
from roadscene.ssc.obstacles import find_obstacles
from roadscene.warm_up import warm_up_frame, warm_up_maps
from roadscene_ros.node import Input, PerceptionNode, run_node


class SscNode(PerceptionNode[SceneCompleter]):
    leads = ("scan", "depth")
    outputs = SSC_TOPICS

    def inputs(self, config: Config) -> tuple[dict[str, Input], dict[str, list[str]]]:
        images = {
            "depth": config.topics.depth_image,
            "source": "depth/source",
            "uncertainty": "depth/uncertainty",
            "labels": "segmentation/labels",
            "confidence": "segmentation/confidence",
        }
        streams = {stream: Input(IMAGE, [topic], SCAN_TOLERANCE) for stream, topic in images.items()}
        streams["scan"] = Input(CLOUD, [config.topics.points], SCAN_TOLERANCE)
        return streams, {"left": [config.topics.depth_info, config.topics.left_info]}

    def load(self, config: Config) -> SceneCompleter:
        frame, completer = warm_up_frame(), SceneCompleter(config)
        assert frame.scan is not None
        voxels = completer(frame.rig, usable_points(frame.scan, frame.rig, config.vehicle), *warm_up_maps(), [])
        find_obstacles(voxels, config.vehicle.height)
        return completer

    def process(self, task: SceneCompleter, moment: Moment, notes: list[str]) -> Outputs:
        frame, (depth, segmentation) = self.builder.build(moment), decode_result_maps(moment.messages)
        points = None if frame.scan is None else usable_points(frame.scan, frame.rig, self.config.vehicle)
        voxels = task(frame.rig, points, depth, segmentation, notes)
        placement = self.builder.placement(frame.rig, moment.messages[moment.lead], is_lidar=moment.lead == "scan")
        return ssc_outputs(voxels, frame.stamps.scan, placement, frame.odom_from_base, self.config)


def main() -> None:
    run_node(lambda: SscNode("ssc_node"))
