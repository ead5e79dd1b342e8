"""A semantic map over time: occupancy, classes and surfaces."""

from roadscene.mapping.floor_plan import FloorPlan, floor_plan
from roadscene.mapping.mapper import Mapper
from roadscene.mapping.observation import Completion, Observation
from roadscene.mapping.voxel_map import VoxelMap

__all__ = ["Completion", "FloorPlan", "Mapper", "Observation", "VoxelMap", "floor_plan"]
