"""Which nodes to start, with which parameters. Launch files and `roadscene up` both ask here."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from roadscene.config import TASKS, Config, chosen
from roadscene.errors import RoadsceneError

PACKAGE = "roadscene"
_EXECUTABLES = {"stereo": "stereo_depth_node", "segmentation": "segmentation_node", "ssc": "ssc_node"}
RESPAWN_SECONDS = 1.0
BAD_SETTINGS = 2
"""The exit status of a node that would only fail again."""


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    namespace: str
    parameters: dict[str, Any]


def checked_namespace(namespace: str) -> str:
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+|/", absolute := "/" + namespace.strip("/"), re.ASCII):
        raise RoadsceneError(f"{namespace!r} is not a ROS namespace; use letters, digits, underscores and slashes")
    return absolute


def node_specs(
    config: Config, nodes: Collection[str] | None = None, namespace: str = "", use_sim_time: bool = False
) -> list[NodeSpec]:
    """`nodes` names tasks or their nodes, as a list or with commas. None means all."""
    if nodes is not None:
        tasks = {executable: task for task, executable in _EXECUTABLES.items()}
        nodes = [tasks.get(name.strip(), name) for name in (nodes.split(",") if isinstance(nodes, str) else nodes)]
    defaults = Config().flat()
    parameters = {name: value for name, value in config.flat().items() if value != defaults[name]} | {
        "use_sim_time": use_sim_time
    }
    return [
        NodeSpec(_EXECUTABLES[task], checked_namespace(namespace), parameters) for task in chosen(nodes, TASKS, "node")
    ]
