"""A made-up frame that takes every path of the tasks, so that they are compiled before the first real one."""

import numpy as np

from roadscene.config import Config
from roadscene.frame import Frame
from roadscene.mapping import Completion, Mapper, Observation, VoxelMap
from roadscene.maps import Depth, Segmentation, Source
from roadscene.rig import ASSUMED_BASE_FROM_LEFT, ASSUMED_BASE_FROM_LIDAR, Camera, Rig

_CAMERA, _BASELINE, _DISPARITY = Camera(100, 100, 63.5, 31.5, 128, 64), 0.5, 5
_DISTANCE = _CAMERA.fx * _BASELINE / _DISPARITY


def warm_up_frame() -> Frame:
    """A textured wall, 10 m ahead."""
    random = np.random.default_rng(0)
    wall = random.integers(0, 256, (_CAMERA.height, _CAMERA.width + _DISPARITY, 3), np.uint8)
    scan = random.uniform((_DISTANCE, -8, -1.7), (_DISTANCE, 8, 2), (4000, 3)).astype(np.float32)
    rig = Rig(_CAMERA, _CAMERA, _BASELINE, ASSUMED_BASE_FROM_LEFT, ASSUMED_BASE_FROM_LIDAR)
    return Frame("", rig, wall[:, :-_DISPARITY].copy(), wall[:, _DISPARITY:].copy(), scan)


def warm_up_maps() -> tuple[Depth, Segmentation]:
    ones = np.ones((_CAMERA.height, _CAMERA.width), np.uint8)
    depth = Depth(ones * np.float32(_DISTANCE), ones * np.uint8(Source.STEREO), ones * np.float32(0.1))
    return depth, Segmentation(ones, ones)


def warm_up_map(config: Config) -> VoxelMap:
    frame, mapper = warm_up_frame(), Mapper(config.map)
    ones = np.ones(1, np.uint8)
    completion = Completion(np.ones((1, 3), np.float32), ones, ones, np.eye(4))
    mapper.add(Observation.of_frame(frame, None, completion, config), np.eye(4), [])
    return mapper.window.snapshot()


def unmasked(config: Config) -> Config:
    """The vehicle's mask is not of this frame's size."""
    return config.updated({"vehicle.camera_mask": ""})
