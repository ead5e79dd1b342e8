"""The map beside OctoMap."""

import tempfile
from dataclasses import replace
from itertools import count, cycle, product
from pathlib import Path

import numpy as np
from timing import drive_frames, row, seconds, side_by_side, yardstick

from roadscene import Config, Pipeline, open_recording
from roadscene.geometry import transform_points
from roadscene.mapping.surfaces import build_mesh
from roadscene.mapping.window import Window
from roadscene.outputs.drive_map import map_drive
from roadscene.processing import Processing
from roadscene.simulation import Drive, DriveSettings
from roadscene.simulation.writing import write_drive
from support.true_surfaces import TrueSurfaces, mapped

CONFIG = Config()
SIZE = CONFIG.map.voxel_size


def new_octomap():
    from pyoctomap import OcTree

    tree = OcTree(SIZE)
    tree.setProbHit(CONFIG.map.hit)
    tree.setProbMiss(CONFIG.map.miss)
    return tree


def insert(tree, frame):
    pose = frame.odom_from_base @ frame.rig.base_from_lidar
    tree.insertPointCloud(transform_points(pose, frame.scan).astype(float), pose[:3, 3].copy(), CONFIG.map.range)


def mapping():
    frames, tree, window, clock = drive_frames(), new_octomap(), Window(CONFIG.map, keeps=True), count()
    ours, theirs = cycle(frames), cycle(frames)

    def insert_ours():
        frame = next(ours)
        window.insert(frame.scan[:, :3].copy(), frame.odom_from_base @ frame.rig.base_from_lidar, next(clock) / 10)

    mine, peer = side_by_side(insert_ours, lambda: insert(tree, next(theirs)), repeats=10)
    row("OctoMap, inserting a scan", peer, yardstick())
    row("inserting a scan", mine, yardstick(), f"{peer / mine:.0f} times as fast")

    with tempfile.TemporaryDirectory() as name:
        folder, pipeline = Path(name), Pipeline(["ssc"], ["lidar"])
        list(write_drive(Drive(DriveSettings(frames=100, seed=1)), folder / "drive", ["lidar"], voxels=False))
        whole = open_recording(folder / "drive")
        _, short, long = (
            seconds(
                lambda: map_drive(Processing(replace(whole, entries=whole.entries[:scans]), pipeline), folder, True)
            )
            for scans in (3, 20, 100)
        )
    further = (long - short) / 80
    row("a further scan of `roadscene map`, at 10 m/s", further, yardstick(), f"{peer / further:.1f} times as fast")


def _keys(indices):
    return (indices.astype(np.int64) + (1 << 19)) @ (1 << 40, 1 << 20, 1)


def _octomap_voxels(tree):
    """Return the index and the probability of every voxel that it observed."""
    leaves = np.array(
        [(*at.getCoordinate(), at.getSize(), at.current_node.getOccupancy()) for at in tree.begin_leafs()]
    )
    indices, probabilities = [], []
    for side in np.unique(np.rint(leaves[:, 3] / SIZE)).astype(int):
        same = leaves[np.rint(leaves[:, 3] / SIZE) == side]
        corners = np.rint(same[:, :3] / SIZE - side / 2).astype(int)
        indices.append((corners[:, None] + np.array(list(product(range(side), repeat=3)))).reshape(-1, 3))
        probabilities.append(same[:, 4].repeat(side**3))
    return np.concatenate(indices), np.concatenate(probabilities)


def _average_precision(scores, true):
    _, levels = np.unique(-scores, return_inverse=True)
    found, taken = np.bincount(levels, true), np.bincount(levels)
    return 100 * (found * found.cumsum() / taken.cumsum()).sum() / true.sum()


def map_quality(seeds=(21, 22, 23)):
    """Over the voxels within 30 m of the drive that any ray reached. What moves is not in the truth."""
    pipeline = Pipeline(["ssc"], ["lidar"])
    for seed in seeds:
        drive = Drive(DriveSettings(frames=30, seed=seed))
        frames, tree = [drive.frame(number, ["lidar"]) for number in range(30)], new_octomap()
        for frame in frames:
            insert(tree, frame)
        ours, truth = mapped(frames, CONFIG, pipeline), TrueSurfaces(drive, 30)
        indices, theirs = _octomap_voxels(tree)
        near = truth.covers((indices + 0.5) * SIZE)
        order = np.argsort(keys := _keys(indices[near]))
        keys, theirs = keys[order], theirs[near][order]
        mine, measured = np.zeros(len(keys)), _keys(ours.cells["index"][ours.measured])
        _, there, here = np.intersect1d(keys, measured, True, True)
        mine[there] = ours.probabilities[ours.measured][here]
        true = np.isin(keys, _keys(np.floor(truth.points / SIZE)))
        vertices = build_mesh(ours).vertices[::20]
        errors = truth.distances(vertices[truth.covers(vertices)])
        print(
            f"  seed {seed}: average precision {_average_precision(mine, true):.1f}, "
            f"OctoMap's {_average_precision(theirs, true):.1f}; the mesh is {100 * errors.mean():.1f} cm from the truth"
        )
