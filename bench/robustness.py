"""Completion with the lidar mounted otherwise, and with fewer beams."""

import numpy as np
from timing import DATA

from roadscene import Frame, Pipeline, Rig, open_recording
from roadscene.evaluation.metrics import CompletionScore
from roadscene.geometry import invert, pose, transform_points
from roadscene.grid import Grid
from roadscene.rig import ASSUMED_BASE_FROM_LIDAR
from roadscene.scans import keep_beams

# The lidar's new pose against its old one, whether the rig states it, and which beams are kept.
CHANGES = {
    "as recorded": (pose(), True, 1),
    "raised by 0.5 m": (pose((0, 0, 0.5)), True, 1),
    "raised by 0.5 m, with no TF": (pose((0, 0, 0.5)), False, 1),
    "turned by 90 degrees": (pose(roll_pitch_yaw=(0, 0, np.pi / 2)), True, 1),
    "turned by 180 degrees": (pose(roll_pitch_yaw=(0, 0, np.pi)), True, 1),
    "every fourth beam": (pose(), True, 4),
}


def on_the_truths_grid(voxels, base_from_truth):
    grid = Grid()
    centres = grid.centres(np.indices(grid.shape).reshape(3, -1).T)
    at = np.floor(transform_points(grid.index_from(invert(voxels.base_from_model) @ base_from_truth), centres))
    return voxels.labels[tuple(at.astype(int).clip(0, np.array(grid.shape) - 1).T)].reshape(grid.shape)


def robustness():
    pipeline = Pipeline(["ssc"], ["lidar"])
    for title, (change, stated, every) in CHANGES.items() if DATA.is_dir() else ():
        score, mount = CompletionScore(), ASSUMED_BASE_FROM_LIDAR @ change if stated else ASSUMED_BASE_FROM_LIDAR
        for frame in open_recording(DATA / "kitti-completion").frames(["lidar"]):
            scan = transform_points(invert(change), keep_beams(frame.scan, every))
            voxels = pipeline(Frame(rig=Rig(base_from_lidar=mount, on_road=stated), scan=scan)).voxels
            score.add(on_the_truths_grid(voxels, mount @ invert(change)), frame.truth.voxels())
        print(f"  {title:<46}IoU {score.scores()['iou']:.1f}, upper IoU {score.scores()['upper_iou']:.1f}")
