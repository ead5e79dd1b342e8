from dataclasses import replace

import numpy as np
import pytest

from roadscene import Config, Pipeline
from roadscene.frame import Stamps
from roadscene.geometry import pose
from roadscene.mapping import Mapper, Observation, floor_plan
from roadscene.mapping.surfaces import build_mesh
from roadscene.simulation import Drive, DriveSettings, mesh, traffic
from roadscene.simulation.street import Mover
from roadscene.ssc.obstacles import BLOCKED, DRIVABLE, UNKNOWN
from support.scenes import CONCRETE, open_road
from support.true_surfaces import TrueSurfaces, mapped

pytest.importorskip("embreex")
CONFIG = Config()
WALL = mesh.box(CONCRETE, (25.1, 25.5), (-6, 6), (0, 3))


def scans(drive, count):
    return [drive.frame(number, ["lidar"]) for number in range(count)]


@pytest.fixture(scope="module")
def approach():
    return scans(open_road(WALL), 10)


def moved(frame, change):
    return replace(frame, odom_from_base=change @ frame.odom_from_base)


def maps_of(frames):
    mapper = Mapper(CONFIG.map, keeps=True)
    ended = [mapper.add(Observation.of_frame(f, None, None, CONFIG), f.odom_from_base, []) for f in frames]
    return [*filter(None, ended), mapper.window]


def wall_thickness(window):
    centres = window.snapshot().centres
    return np.ptp(centres[centres[:, 2] > 0.6, 0])


FAULTS = {
    "missing": lambda frame: replace(frame, odom_from_base=None),
    "shifted": lambda frame: moved(frame, pose((1, 0, 0))),
    "turned": lambda frame: moved(frame, pose(roll_pitch_yaw=(0, 0, 0.15))),
    "infinite": lambda frame: replace(frame, odom_from_base=pose((np.inf, 0, 0))),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("at", [1, 5])
def test_one_bad_pose_costs_its_scan_alone(approach, fault, at):
    (window,) = maps_of([FAULTS[fault](frame) if number == at else frame for number, frame in enumerate(approach)])
    assert window.scans == 9 and wall_thickness(window) < 0.3


@pytest.mark.parametrize("fault", ["jump", "time"])
def test_a_lasting_jump_or_time_going_back_begins_a_new_map_and_loses_no_scan(approach, fault):
    later = [moved(frame, pose((3, 0, 0))) for frame in approach[5:]]
    if fault == "time":
        later = [replace(frame, stamps=Stamps(scan=frame.stamp - 5 * 10**8)) for frame in later]
    windows = maps_of(approach[:5] + later)
    assert [window.scans for window in windows] == [5, 5] and max(map(wall_thickness, windows)) < 0.3


@pytest.mark.parametrize(("speed", "pace"), [(0, 12), (10, -12), (10, 16)])
def test_a_passing_car_leaves_no_trail_after_two_seconds(speed, pace):
    car = Mover(traffic.vehicle(np.random.default_rng(0)).placed(0, 3.5), 30 if pace < 0 else -8, pace)
    drive = Drive(DriveSettings(speed=speed), street=replace(open_road().street, movers=[car]))
    frames, pipeline = scans(drive, 36), Pipeline(["ssc"], ["lidar"])
    centres = (found := mapped(frames, CONFIG, pipeline, to_keep=False)).centres[found.measured]
    raised = centres[centres[:, 2] > 0.3, 0]
    assert len(raised) and (np.sign(pace) * (raised - (car.x + pace * 1.5)) > -3).all()


def test_the_mesh_is_near_the_true_surface_and_faces_the_sensor():
    drive = Drive(DriveSettings(frames=8, seed=3))
    drive = Drive(drive.settings, street=replace(drive.street, movers=[]))
    surface, truth = build_mesh(mapped(scans(drive, 8), CONFIG)), TrueSurfaces(drive, 30)
    vertices = surface.vertices[::50]
    assert truth.distances(vertices[truth.covers(vertices)]).mean() < 0.05
    first, second, third = surface.vertices[surface.faces].transpose(1, 0, 2)
    normals, on_road = np.cross(second - first, third - first), np.linalg.norm(first - drive.pose(4)[:3, 3], axis=1) < 3
    assert normals[on_road, 2].sum() / 2 > 0.9 * np.pi * 3**2


def test_the_floor_plan_follows_a_hill_and_ignores_reflections_and_what_is_overhead():
    box, bridge = mesh.box(CONCRETE, (22, 23), (2, 3), (0, 0.6)), mesh.box(CONCRETE, (30, 32), (-8, 8), (2.6, 3))
    frames = scans(open_road(box, bridge, slope=0.1), 1)
    mirrored = np.float32([(12 + x, y, -4, 0) for x in np.arange(0, 1, 0.1) for y in np.arange(-1, 0, 0.1)])
    plan = floor_plan(mapped([replace(frames[0], scan=np.vstack([frames[0].scan, mirrored]))], CONFIG), 2.0)
    blocked = np.argwhere(plan.cells == BLOCKED) * plan.resolution + plan.origin[:2]
    assert len(blocked) and (np.abs(blocked - (22.5, 2.5)) < 1).all()
    assert (plan.cells == DRIVABLE).sum() > 3000 and (plan.cells == UNKNOWN).mean() > 0.5


def test_shallow_reflections_under_a_road_that_drift_has_thickened_block_nothing():
    def layer(height, spacing, half_width):
        across = np.arange(-half_width, half_width, spacing)
        return [(x, y, height - 1.73, 0) for x in np.arange(4.03, 14, spacing) for y in across]

    scan = np.float32(layer(0.03, 0.05, 5) + layer(-0.25, 0.19, 5) + layer(-0.75, 0.09, 0.1))
    plan = floor_plan(mapped([replace(scans(open_road(), 1)[0], scan=scan)], CONFIG), 2.0)
    assert not (plan.cells == BLOCKED).any() and (plan.cells == DRIVABLE).mean() > 0.8
