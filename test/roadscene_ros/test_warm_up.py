import subprocess
import sys
from pathlib import Path

SCRIPT = """
import sys
import numba, rclpy
from composed_node import MapNode, SegmentationNode, SscNode, StereoDepthNode
from roadscene import open_recording
from roadscene.assembler import Moment
from roadscene.messages.camera_info import decode_camera_info
from roadscene.messages.header import as_message
from roadscene.messages.poses import feed_buffer
from roadscene.messages import sensor_topics
from support.graph import stamped

def compiled():
    kernels = (value for module in list(sys.modules.values()) if module.__name__.startswith("roadscene")
               for value in vars(module).values() if isinstance(value, numba.core.dispatcher.Dispatcher))
    return {(kernel.__name__, str(signature)) for kernel in kernels for signature in kernel.signatures}

rclpy.init()
frame = next(iter(open_recording(sys.argv[1])))
topics = {topic: as_message(fields) for topic, (_, fields) in stamped(frame, 1).items()}
STREAMS = {"left": "left/image_rect", "right": "right/image_rect", "scan": "points", "depth": "depth/image",
           "source": "depth/source", "uncertainty": "depth/uncertainty", "labels": "segmentation/labels",
           "confidence": "segmentation/confidence", "voxels": "voxels"}
for kind in (StereoDepthNode, SegmentationNode, SscNode, MapNode):
    node = kind({})
    for side in ("left", "right"):
        node.builder.calibrations[side] = decode_camera_info(topics[f"{side}/camera_info"])
    for pose in (topics["odom"], *map(as_message, sensor_topics.mount_transforms(frame, node.config))):
        feed_buffer(node.builder.transforms, pose, static=True)
    before = compiled()
    for absent in ("scan", None):
        streams = [stream for stream in node.needs(node.config).streams if stream != absent]
        messages = {stream: topics[STREAMS[stream]] for stream in streams}
        lead = next(stream for stream in node.needs(node.config).leads if stream in streams)
        stamps = dict.fromkeys(streams, 10**9 * (absent is None))
        outputs = node.process(node.task, Moment(lead, messages, stamps, 0), [])
        topics |= {topic: as_message(build()) for topic, build in outputs.items()}
    print(*compiled() - before, end="")
"""


def test_no_kernel_is_left_to_compile_at_the_first_frame(ros, drive_folder):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, drive_folder],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
