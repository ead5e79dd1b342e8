"""Preparing pairs of evidence and truth for completion, from any drive with a lidar."""

from contextlib import suppress

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.classes import FREE, IGNORE
from roadscene.config import Config
from roadscene.depth.estimator import DepthEstimator
from roadscene.errors import BadFrameError
from roadscene.geometry import BODY_FROM_OPTICAL, invert, pose
from roadscene.grid import Grid
from roadscene.kernels import Workers
from roadscene.scans import keep_beams
from roadscene.ssc import accumulation, mounting
from roadscene.ssc.evidence import gather_evidence
from roadscene.training.drives import Stretch
from roadscene.training.made_up_stereo import CAMERA, stereo_from_scan

_SHORT_METRES = 25.0


def draw_lidar_sample(stretch: Stretch, random: Generator, plain: bool) -> tuple[Array, Array]:
    return draw_sample(stretch, random, plain, cameras=False)


def draw_sample(stretch: Stretch, random: Generator, plain: bool, cameras: bool = True) -> tuple[Array, Array]:
    """Return the network's input and the truth for one frame, as a random rig would have seen it unless `plain`."""
    stored = [index for index, scan in enumerate(stretch.scans) if scan.frame.truth.voxels]
    ahead = stretch.travelled[-1] - stretch.travelled
    # Frames with more of the drive in front of them have fuller truth.
    chances = np.minimum(ahead, 40) ** 2 + 1 if ahead[0] > _SHORT_METRES else np.ones(len(ahead))
    own = int(random.choice(stored) if stored else random.choice(len(ahead), p=chances / chances.sum()))
    scan, grid = stretch.scans[own], Grid()
    frame = scan.frame
    if cameras and not plain and random.random() < (0.2 if ahead[0] < _SHORT_METRES else 0.9):
        with suppress(BadFrameError):  # The scan alone makes a sample too
            frame = scan.entry.load(("stereo",)).checked(("stereo",))
    has_stereo = (
        frame.left is not None
        and frame.right is not None
        and frame.rig.has_stereo
        and frame.rig.left_from_lidar is not None
    )

    made_up = cameras and not plain and not has_stereo and not scan.frame.truth.voxels and random.random() < 0.2

    model_from_lidar = mounting.model_from_lidar(scan.frame.rig, scan.points)
    if scan.frame.truth.voxels:
        truth = scan.frame.truth.voxels()
    else:
        if not plain:
            turned = not has_stereo and random.random() < (0.75 if ahead[0] < _SHORT_METRES else 0.25)
            model_from_lidar = _random_placement(random, turned, moved=not made_up) @ model_from_lidar
        chosen = accumulation.scans_to_accumulate(stretch.travelled, own)
        # Real poses are a little off, which thickens surfaces in the truth. Simulated ones are not.
        errors = {i: np.eye(4) if plain or i == own else _pose_error(random) for i in chosen}
        others = (
            (
                stretch.scans[i].points,
                stretch.scans[i].labels,
                model_from_lidar @ stretch.lidar_from(own, i) @ errors[i],
            )
            for i in chosen
        )
        truth = accumulation.accumulate(others, grid)
        if scan.labels is not None and not plain:
            # What moves is left out of accumulated truth, and its class must be learned all the same.
            now = accumulation.accumulate([(scan.points, scan.labels, model_from_lidar)], grid)
            truth = np.where((truth == IGNORE) & (now != FREE), now, truth)

    every = 1 if plain else int(random.choice([1, 2, 4, 8], p=[0.64, 0.12, 0.21, 0.03]))
    cameras_alone = made_up or (has_stereo and random.random() < 0.95)
    points = None if cameras_alone else keep_beams(scan.points, 32 if has_stereo else every, int(random.integers(8)))
    camera, workers = None, Workers(1)
    if has_stereo:
        assert frame.rig.left and frame.rig.left_from_lidar is not None
        _, depth = DepthEstimator(Config(threads=1))(frame, points, [])
        camera = (depth, frame.rig.left, model_from_lidar @ invert(frame.rig.left_from_lidar)) if depth else None
    if made_up:
        model_from_camera = pose(model_from_lidar[:3, 3] + (0.3, 0, -0.1)) @ BODY_FROM_OPTICAL
        depth = stereo_from_scan(scan.points, np.linalg.inv(model_from_camera) @ model_from_lidar, random)
        camera = depth, CAMERA, model_from_camera
    evidence = gather_evidence(grid, None if points is None else (points, model_from_lidar), camera, workers)
    return evidence.pillars(workers), truth


def _pose_error(random: Generator) -> Array:
    return pose(random.normal(0, (0.025, 0.025, 0.012)), random.normal(0, (0.0008, 0.0008, 0.002)))


def _random_placement(random: Generator, turned: bool, moved: bool) -> Array:
    """Tilt, lift and stretch the world a little. If `turned`, face any way: from anywhere in the grid if `moved`."""
    yaw = random.uniform(-np.pi, np.pi) if turned else random.normal(0, 0.08)
    forward = random.uniform(0, 35) if turned and moved and random.random() < 0.6 else random.uniform(-0.3, 0.5)
    position = forward, random.normal(0, 3 if turned else 0.5), random.normal(0, 0.08)
    placement = pose(position, (random.normal(0, 0.008), random.normal(0, 0.006), yaw))
    placement[:3, :2] *= random.uniform(0.92, 1.08, 2)
    return placement
