"""A run's results as a bag, with the topics that the nodes would publish."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from roadscene.files import claim_file, refuse_writing_into
from roadscene.frame import NANOSECONDS, Frame
from roadscene.messages import result_topics, sensor_topics
from roadscene.messages.frame_builder import Placement
from roadscene.messages.header import TF, Fields, header
from roadscene.outputs.bag_writer import open_bag_writer
from roadscene.outputs.result_folder import nothing_to_do
from roadscene.pipeline import Pipeline, Result
from roadscene.processing import Processing

_TYPES = result_topics.STEREO_TOPICS | result_topics.SEGMENTATION_TOPICS | result_topics.SSC_TOPICS


def write_result_bag(processing: Processing, out: Path, overwrite: bool) -> dict[str, int]:
    """Write the results, the rectified sensors and TF. Returns the number of messages on each result's topic."""
    refuse_writing_into(processing.recording.path, out)
    claim_file(out, overwrite)
    config = processing.pipeline.config.for_replay()
    written: Counter[str] = Counter()
    mounts: dict[str, Fields] = {}
    logged, rewound = -1, 0
    with open_bag_writer(out) as bag:
        for frame, result in processing:
            # A recording that loops must still be logged in order.
            rewound += 0 if frame.stamp + rewound > logged else logged - frame.stamp - rewound + NANOSECONDS // 10
            frame, logged = _with_mounts(frame), frame.stamp + rewound
            if sensor_topics.update_mounts(mounts, frame, config):
                bag.write("tf_static", TF, {"transforms": list(mounts.values())}, logged, latched=True)
            if motion := sensor_topics.motion_transforms(frame, config):
                bag.write("tf", TF, {"transforms": motion}, logged)
            outputs = _outputs(frame, result, processing.pipeline)
            for topic, message_type, fields in sensor_topics.sensor_messages(frame, config):
                if topic not in outputs:
                    bag.write(topic, message_type, fields, logged)
            for topic, build in outputs.items():
                bag.write(topic, _TYPES[topic], build(), logged, latched=topic in result_topics.LATCHED_TOPICS)
                written[topic] += 1
        if not written:
            raise nothing_to_do(processing)
    return written


def _with_mounts(frame: Frame) -> Frame:
    """State what the tasks assumed, so that a viewer can place the results."""
    rig = frame.rig
    if frame.scan is None:
        return replace(frame, rig=replace(rig, base_from_left=rig.left_mount))
    return replace(frame, rig=replace(rig, base_from_lidar=rig.lidar_mount))


def _outputs(frame: Frame, result: Result, pipeline: Pipeline) -> result_topics.Outputs:
    config, head = pipeline.config, header(frame.stamps.left, sensor_topics.LEFT_FRAME)
    outputs: result_topics.Outputs = {}
    if "stereo" in pipeline.tasks:
        outputs |= result_topics.stereo_outputs(frame, result.disparity, result.depth_maps, head, config)
    if "segmentation" in pipeline.tasks and result.segmentation:
        outputs |= result_topics.segmentation_outputs(result.segmentation, frame.left, head)
    if result.voxels:
        placement = Placement(config.base_frame, np.eye(4))
        outputs |= result_topics.ssc_outputs(result.voxels, frame.stamp, placement, frame.odom_from_base, config)
    return outputs
