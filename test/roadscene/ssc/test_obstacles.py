from dataclasses import replace

import numpy as np
import pytest

from roadscene import Frame
from roadscene.classes import IS_GROUND, VOXEL_CLASSES
from roadscene.simulation import KITTI_RIG, mesh, traffic
from roadscene.ssc.obstacles import BLOCKED, DRIVABLE, UNKNOWN, find_obstacles
from support.scenes import CONCRETE, open_road

pytest.importorskip("embreex")
NARROW_RIG = replace(KITTI_RIG, baseline=0.12)


def look(pipeline, sensor, *things, **options):
    frame = open_road(*things, rig=NARROW_RIG, **options).frame(0, [sensor])
    voxels = pipeline(Frame("", frame.rig, frame.left, frame.right, frame.scan)).voxels
    obstacles = find_obstacles(voxels, vehicle_height=2.0)
    centres = voxels.grid.centres(obstacles.voxels)
    return voxels, obstacles.occupancy, centres[np.abs(centres[:, 1]) < 1.7]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sensor", ["lidar", "stereo"])
def test_a_child_eight_metres_ahead_is_an_obstacle_and_an_empty_lane_is_not(pipeline, sensor, seed):
    child = traffic.person(np.random.default_rng(seed), height=1.0).placed(8, 0.7 * (seed - 1), 0, seed)
    _, occupancy, in_lane = look(pipeline, sensor, child, seed=seed)
    assert (np.abs(in_lane[:, 0] - 8) < 0.7).sum() >= 2
    assert (occupancy[36:44, 120:136] == BLOCKED).any()
    assert not len(look(pipeline, sensor, seed=seed)[2])


@pytest.mark.parametrize("slope", [0.15, 0.1, 0.05, -0.01])
def test_a_slope_is_no_obstacle_and_a_box_on_it_is(pipeline, slope):
    assert not len(look(pipeline, "lidar", slope=slope)[2])
    in_lane = look(pipeline, "lidar", mesh.box(CONCRETE, (18, 19), (-0.5, 0.5), (0, 0.8)), slope=slope)[2]
    assert len(in_lane) and (np.abs(in_lane[:, 0] - 18.5) < 2.6).all()


def test_a_road_that_sinks_below_the_grid_leaves_no_floor_of_cars(pipeline):
    floor = look(pipeline, "lidar", slope=-0.04)[0].labels[..., 0]
    assert IS_GROUND[floor[floor > 0]].mean() > 0.97


def test_what_is_overhead_is_ignored(pipeline):
    voxels, _, in_lane = look(pipeline, "lidar", mesh.box(CONCRETE, (40, 42), (-8, 8), (2.9, 4)))
    assert voxels.labels[198:212, 120:136, 14:].any()
    assert not len(in_lane)


def test_only_what_was_seen_is_drivable(pipeline):
    _, occupancy, _ = look(pipeline, "lidar", mesh.box(CONCRETE, (15, 15.4), (-6, 6), (0, 3)))
    assert (occupancy[30:70, 118:138] == DRIVABLE).mean() > 0.95
    assert not (occupancy[80:, 118:138] == DRIVABLE).any()
    assert (occupancy[120:, 118:138] == UNKNOWN).all()


def test_a_measured_obstacle_counts_whatever_its_class(pipeline):
    voxels, _, _ = look(pipeline, "lidar", mesh.box(CONCRETE, (8, 8.4), (-0.2, 0.2), (0, 1)))
    all_road = replace(voxels, labels=(voxels.labels > 0) * np.uint8(VOXEL_CLASSES.index("road")))
    assert (find_obstacles(all_road, 2.0).occupancy[39:43, 125:131] == BLOCKED).any()
