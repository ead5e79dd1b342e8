"""A semantic map in a window that rolls with the vehicle."""

import threading
from dataclasses import replace
from pathlib import Path

from roadscene.assembler import Moment
from roadscene.config import Config
from roadscene.files import unused_path
from roadscene.frame import NANOSECONDS
from roadscene.mapping import Mapper, Observation, VoxelMap
from roadscene.messages.header import CLOUD
from roadscene.messages.result_maps import ResultMaps, decode_completion
from roadscene.messages.result_topics import MAP_TOPICS, Outputs, map_outputs
from roadscene.outputs.map_folder import write_map_folder
from roadscene.warm_up import warm_up_map
from roadscene_ros.inputs import Needs, range_needs
from roadscene_ros.node import PerceptionNode, run_nodes
from roadscene_ros.outlets import LocalTopics
from roadscene_ros.services import offer_trigger


class MapNode(PerceptionNode[ResultMaps]):
    node_name = "map_node"
    outputs = MAP_TOPICS
    remembers = True

    def __init__(self, local: LocalTopics) -> None:
        self._lock, self._published = threading.Lock(), -1
        super().__init__(local)
        self._mapper = Mapper(self.config.map)
        offer_trigger(self, "map/reset", self._reset)
        offer_trigger(self, "map/save", self._save)

    def needs(self, config: Config) -> Needs:
        return range_needs(config.topics, voxels=(CLOUD, "voxels"))

    def load(self, config: Config) -> ResultMaps:
        for build in map_outputs(lambda: warm_up_map(config), 0, config).values():
            build()
        return ResultMaps(config)

    def process(self, task: ResultMaps, moment: Moment, notes: list[str]) -> Outputs:
        messages = {"scan": moment.messages["scan"]} if "scan" in moment.messages else moment.messages
        frame = self.builder.build(replace(moment, messages=messages))
        stamp, voxels = frame.stamps.left, moment.messages.get("voxels")
        completion = voxels and decode_completion(voxels, stamp, self.builder)
        observation = Observation.of_frame(frame, task(messages, notes)[0], completion, self.config)
        with self._lock:
            self._mapper.window.config = self.config.map
            restarted = self._mapper.add(observation, frame.odom_from_base, notes)
            slot = int(stamp * self.config.map.rate // NANOSECONDS)
            if frame.odom_from_base is None or (slot == self._published and not restarted):
                return {}
            self._published = slot
        return map_outputs(self._snapshot, stamp, self.config)

    def _snapshot(self, to_keep: bool = False) -> VoxelMap:
        with self._lock:
            return self._mapper.window.snapshot(to_keep)

    def _reset(self) -> str:
        with self._lock:
            self._mapper.reset()
            self._published = -1
        return "The map is empty."

    def _save(self) -> str:
        folder = unused_path(Path(self.config.map.folder).expanduser().resolve() / "map")
        write_map_folder(folder, self._snapshot(to_keep=True), self.config.vehicle.height)
        return str(folder)


def main() -> None:
    run_nodes(MapNode)
