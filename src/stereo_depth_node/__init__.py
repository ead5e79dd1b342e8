"""Disparity and depth from a stereo pair, fused with a lidar if there is one."""

from roadscene.assembler import Moment
from roadscene.config import SENSORS, Config
from roadscene.depth.estimator import DepthEstimator
from roadscene.errors import BadFrameError
from roadscene.messages.header import header_of
from roadscene.messages.result_topics import STEREO_TOPICS, Outputs, stereo_outputs
from roadscene.scans import usable_points
from roadscene.warm_up import unmasked, warm_up_frame
from roadscene_ros.inputs import Needs, sensor_needs
from roadscene_ros.node import PerceptionNode, run_nodes


class StereoDepthNode(PerceptionNode[DepthEstimator]):
    node_name = "stereo_depth_node"
    outputs = STEREO_TOPICS

    def needs(self, config: Config) -> Needs:
        return sensor_needs(config.topics)

    def load(self, config: Config) -> DepthEstimator:
        frame, estimator = warm_up_frame(), DepthEstimator(unmasked(config))
        assert frame.scan is not None
        for points in (None, usable_points(frame.scan, frame.rig, config.vehicle)):
            estimator(frame, points, [])
        return DepthEstimator(config) if config.vehicle.camera_mask else estimator

    def process(self, task: DepthEstimator, moment: Moment, notes: list[str]) -> Outputs:
        frame = self.builder.build(moment).checked(SENSORS)
        if frame.rig.left is None or (frame.right is not None and not frame.rig.has_stereo):
            raise BadFrameError(
                "the cameras have no calibration; publish their camera_info, or set the parameter `rig`"
            )
        points = None if frame.scan is None else usable_points(frame.scan, frame.rig, self.config.vehicle)
        disparity, depth = task(frame, points, notes)
        return stereo_outputs(
            frame, disparity.pixels if disparity else None, depth, header_of(moment.messages["left"]), self.config
        )


def main() -> None:
    run_nodes(StereoDepthNode)
