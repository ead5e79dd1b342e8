"""A class for every pixel of the left image."""

from roadscene.assembler import PAIR_TOLERANCE, Moment
from roadscene.config import Config
from roadscene.messages.header import IMAGE, header_of
from roadscene.messages.image import decode_depth
from roadscene.messages.result_topics import SEGMENTATION_TOPICS, Outputs, segmentation_outputs
from roadscene.segmentation import Segmenter
from roadscene.warm_up import unmasked, warm_up_frame
from roadscene_ros.inputs import Input, Needs
from roadscene_ros.node import PerceptionNode, run_nodes
from roadscene_ros.subscriptions import image_topics


class SegmentationNode(PerceptionNode[Segmenter]):
    node_name = "segmentation_node"
    outputs = SEGMENTATION_TOPICS

    def needs(self, config: Config) -> Needs:
        topics = config.topics
        images = image_topics(topics.left_color_image, topics.left_image)
        streams = {"left": Input(IMAGE, images, PAIR_TOLERANCE, usual=topics.left_image)}
        if self.task.needs_depth:
            streams["depth"] = Input(IMAGE, [topics.depth_image], PAIR_TOLERANCE)
        return Needs(("left",), streams, {"left": [topics.left_info]})

    def load(self, config: Config) -> Segmenter:
        image, segmenter = warm_up_frame().left, Segmenter(unmasked(config))
        assert image is not None
        segmenter(image, image[..., 0].astype("f4"))
        return Segmenter(config) if config.vehicle.camera_mask else segmenter

    def process(self, task: Segmenter, moment: Moment, notes: list[str]) -> Outputs:
        image = self.builder.left_image(moment.messages["left"])
        depth = decode_depth(moment.messages["depth"]) if "depth" in moment.messages else None
        return segmentation_outputs(task(image, depth), image, header_of(moment.messages["left"]))


def main() -> None:
    run_nodes(SegmentationNode)
