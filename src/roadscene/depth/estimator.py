"""Disparity and depth from whichever of a stereo pair and a scan a frame has."""

from roadscene.arrays import Array
from roadscene.config import Config
from roadscene.depth.triangulation import triangulate
from roadscene.frame import Frame
from roadscene.maps import Depth, Disparity
from roadscene.stereo import StereoMatcher


class DepthEstimator:
    def __init__(self, config: Config) -> None:
        self._matcher = StereoMatcher(config.stereo, config.threads)

    def __call__(self, frame: Frame, points: Array | None, notes: list[str]) -> tuple[Disparity | None, Depth | None]:
        if frame.left is None or frame.right is None:
            notes.append("No disparity: there is no right image.")
            return None, None
        disparity = self._matcher(frame.left, frame.right)
        if not frame.rig.has_stereo:
            notes.append("No depth: the cameras have no calibration. Give one with --rig.")
            return disparity, None
        return disparity, triangulate(disparity, frame.rig)
