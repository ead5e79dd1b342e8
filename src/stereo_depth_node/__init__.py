"""Disparity and depth from a stereo pair, fused with a lidar if there is one."""

from roadscene.assembler import PAIR_TOLERANCE, SCAN_TOLERANCE, Moment
from roadscene.config import SENSORS, Config
from roadscene.depth.estimator import DepthEstimator
from roadscene.errors import BadFrameError
from roadscene.messages.header import CLOUD, IMAGE, header_of
from roadscene.messages.result_topics import STEREO_TOPICS, Outputs, stereo_outputs
from roadscene.scans import usable_points
from roadscene.warm_up import unmasked, warm_up_frame
from roadscene_ros.node import Input, PerceptionNode, run_node
from roadscene_ros.subscriptions import image_topics


class StereoDepthNode(PerceptionNode[DepthEstimator]):
    leads = ("left",)
    outputs = STEREO_TOPICS

    def inputs(self, config: Config) -> tuple[dict[str, Input], dict[str, list[str]]]:
        topics = config.topics
        streams = {
            "left": Input(IMAGE, image_topics(topics.left_image), PAIR_TOLERANCE),
            "right": Input(IMAGE, image_topics(topics.right_image), PAIR_TOLERANCE),
            "scan": Input(CLOUD, [topics.points], SCAN_TOLERANCE),
        }
        return streams, {"left": [topics.left_info], "right": [topics.right_info]}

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
    run_node(lambda: StereoDepthNode("stereo_depth_node"))
