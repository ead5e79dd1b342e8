"""Preparing pairs of evidence and truth for completion, from any drive with a lidar."""

import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.config import StereoConfig
from roadscene.depth.triangulation import triangulate
from roadscene.geometry import invert, pose
from roadscene.grid import Grid
from roadscene.kernels import Workers
from roadscene.scans import keep_beams
from roadscene.ssc import accumulation, mounting
from roadscene.ssc.evidence import gather_evidence
from roadscene.stereo import StereoMatcher
from roadscene.training.drives import LoadedStretch

_SHORT_METRES = 25.0


def draw_sample(stretch: LoadedStretch, random: Generator, plain: bool) -> tuple[Array, Array]:
    """Return the network's input and the truth for one frame, as a random rig would have seen it unless `plain`."""
    stored = [index for index, scan in enumerate(stretch.scans) if scan.frame.truth.voxels]
    ahead = stretch.travelled[-1] - stretch.travelled
    # Frames with more of the drive in front of them have fuller truth.
    chances = np.minimum(ahead, 40) ** 2 + 1 if ahead[0] > _SHORT_METRES else np.ones(len(ahead))
    own = int(random.choice(stored) if stored else random.choice(len(ahead), p=chances / chances.sum()))
    scan, grid = stretch.scans[own], Grid()
    frame = scan.entry.load(("stereo",)).checked(("stereo",)) if not plain and random.random() < 0.6 else scan.frame
    has_stereo = frame.left is not None and frame.right is not None and frame.rig.has_stereo and frame.rig.left_from_lidar is not None

    levelled = mounting.base_from_model(scan.base_from_lidar, None if scan.frame.rig.on_road else scan.points)
    model_from_lidar = invert(levelled) @ scan.base_from_lidar
    if scan.frame.truth.voxels:
        truth = scan.frame.truth.voxels()
    else:
        if not plain:
            turned = not has_stereo and random.random() < (0.75 if ahead[0] < _SHORT_METRES else 0.25)
            model_from_lidar = _random_placement(random, turned) @ model_from_lidar
        chosen = accumulation.scans_to_accumulate(stretch.travelled, own)
        others = ((stretch.scans[i].points, stretch.scans[i].labels, model_from_lidar @ stretch.lidar_from(own, i)) for i in chosen)
        truth = accumulation.accumulate(others, grid)

    every = 1 if plain else int(random.choice([1, 2, 4, 8], p=[0.66, 0.14, 0.17, 0.03]))
    lidar, camera = (keep_beams(scan.points, every, int(random.integers(8))), model_from_lidar), None
    if has_stereo:
        assert frame.left is not None and frame.right is not None and frame.rig.left and frame.rig.left_from_lidar is not None
        depth = triangulate(StereoMatcher(StereoConfig(), threads=1)(frame.left, frame.right), frame.rig)
        camera = depth, frame.rig.left, model_from_lidar @ invert(frame.rig.left_from_lidar)
    workers = Workers(1)
    evidence = gather_evidence(grid, None if camera and random.random() < 0.6 else lidar, camera, workers)
    return evidence.pillars(workers), truth


def _random_placement(random: Generator, turned: bool) -> Array:
    """Tilt, lift and stretch the world a little. If `turned`, also face any way from anywhere in the grid."""
    yaw = random.uniform(-np.pi, np.pi) if turned else random.normal(0, 0.08)
    forward = random.uniform(0, 35) if turned and random.random() < 0.6 else random.uniform(-0.3, 0.5)
    position = forward, random.normal(0, 3 if turned else 0.5), random.normal(0, 0.08)
    placement = pose(position, (random.normal(0, 0.008), random.normal(0, 0.006), yaw))
    placement[:3, :2] *= random.uniform(0.92, 1.08, 2)
    return placement
