"""Several nodes in one process, which pass their results to one another without serialising them."""

import sys
from itertools import takewhile

from map_node import MapNode
from roadscene.errors import RoadsceneError
from roadscene_ros.node import run_nodes
from roadscene_ros.stack import BAD_SETTINGS, chosen_nodes
from segmentation_node import SegmentationNode
from ssc_node import SscNode
from stereo_depth_node import StereoDepthNode

_NODES = {node.node_name: node for node in (StereoDepthNode, SegmentationNode, SscNode, MapNode)}


def main() -> None:
    """The arguments before `--ros-args` name the nodes. None means all."""
    try:
        names = chosen_nodes(",".join(takewhile(lambda word: word != "--ros-args", sys.argv[1:])) or None)
    except RoadsceneError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_SETTINGS)
    run_nodes(*(_NODES[name] for name in names))
