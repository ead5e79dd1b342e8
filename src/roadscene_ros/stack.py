"""Which nodes to start, with which parameters. Launch files and `roadscene up` both ask here."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from roadscene.config import Config, chosen
from roadscene.errors import RoadsceneError
from roadscene.kernels import usable_cores

PACKAGE = "roadscene"
_EXECUTABLES = {
    "stereo": "stereo_depth_node",
    "segmentation": "segmentation_node",
    "ssc": "ssc_node",
    "map": "map_node",
}
RESPAWN_SECONDS = 1.0
BAD_SETTINGS = 2
"""The exit status of a node that would only fail again."""
ENVIRONMENT = {
    # The nodes' matrices are small, and BLAS's idle threads would spin.
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would give each frame's arrays back to the kernel, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    namespace: str
    parameters: dict[str, Any]
    arguments: tuple[str, ...] = ()


def checked_namespace(namespace: str) -> str:
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+|/", absolute := "/" + namespace.strip("/"), re.ASCII):
        raise RoadsceneError(f"{namespace!r} is not a ROS namespace; use letters, digits, underscores and slashes")
    return absolute


def chosen_nodes(nodes: Collection[str] | None) -> list[str]:
    """Return the executables for tasks or their nodes, named in a list or with commas. None means all."""
    if nodes is not None:
        tasks = {executable: task for task, executable in _EXECUTABLES.items()}
        nodes = [tasks.get(name.strip(), name) for name in (nodes.split(",") if isinstance(nodes, str) else nodes)]
    return [_EXECUTABLES[task] for task in chosen(nodes, tuple(_EXECUTABLES), "node")]


def node_specs(
    config: Config,
    nodes: Collection[str] | None = None,
    namespace: str = "",
    use_sim_time: bool = False,
    composed: bool = False,
) -> list[NodeSpec]:
    """By default, all nodes, but for stereo where a camera gives its own depth."""
    names = chosen_nodes(nodes)[nodes is None and config.topics.has_own_depth :]
    defaults, namespace = Config().flat(), checked_namespace(namespace)
    parameters = {name: value for name, value in config.flat().items() if value != defaults[name]}
    parameters["use_sim_time"] = use_sim_time
    if len(names) > 1:
        # The nodes form a chain, of which about two links are busy at once.
        parameters.setdefault("threads", max(usable_cores() // 2, 1))
    if composed:
        return [NodeSpec("composed_node", namespace, parameters, tuple(names))]
    return [NodeSpec(name, namespace, parameters) for name in names]
