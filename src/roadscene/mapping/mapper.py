"""From observations and their poses to a map that no bad pose smears."""

from roadscene.arrays import Array
from roadscene.config import MapConfig
from roadscene.frame import NANOSECONDS
from roadscene.mapping.observation import Observation
from roadscene.mapping.pose_gate import Posed, PoseGate
from roadscene.mapping.window import Window


class Mapper:
    def __init__(self, config: MapConfig, keeps: bool = False) -> None:
        """With `keeps`, the map holds the whole drive. Without, only a window around the vehicle."""
        self.window, self._keeps = Window(config, keeps), keeps
        self._gate = PoseGate[Observation]()

    def reset(self) -> None:
        self.window, self._gate = Window(self.window.config, self._keeps), PoseGate()

    def add(self, observation: Observation, odom_from_base: Array | None, notes: list[str]) -> Window | None:
        """Returns the map so far if it had to be ended, because the pose jumped or time went back."""
        if odom_from_base is None:
            notes.append("Scans without a pose are left out of the map: it needs TF or odometry at their time.")
            return None
        trusted, restarts = self._gate.add(Posed(observation.stamp, odom_from_base, observation))
        ended = None
        if restarts:
            notes.append("The pose jumped or time went back, so a new map was begun.")
            ended, self.window = self.window, Window(self.window.config, self._keeps)
        elif self._gate.is_in_doubt:
            notes.append("Scans whose pose does not follow from the ones before are left out of the map.")
        for posed in trusted:
            self.window.insert(posed.item.points, posed.pose @ posed.item.base_from_sensor, posed.stamp / NANOSECONDS)
            if found := posed.item.completion:
                self.window.complete(found.centres, found.labels, found.confidence, posed.pose @ found.base_from_frame)
        return ended
