"""Time the product beside its peers. Name sections to run only those; with the reference data, it also scores them."""

import logging
import os
import subprocess
import sys
import tempfile
from collections import deque
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from mapping import map_quality, mapping
from nodes import nodes
from robustness import robustness
from scaling import gpu, scaling, startup
from timing import DATA, drive_frames, row, seconds, side_by_side, simulated_frame, timed_row, yardstick

from roadscene import Config, Frame, Pipeline, open_recording
from roadscene.config import SENSORS
from roadscene.evaluation.evaluate import score
from roadscene.images import to_grey
from roadscene.outputs.result_folder import write_results
from roadscene.processing import Processing
from roadscene.simulation import Drive, DriveSettings
from roadscene.simulation.writing import completion_truth, write_drive
from roadscene.weather import Weather
from roadscene_ros.session import private_graph


def through(pipeline, **changes):
    frames = cycle([replace(frame, **changes) for frame in drive_frames()])
    return lambda: pipeline(next(frames))


def scored(pipeline, name, section, *keys):
    if not DATA.is_dir():
        return ""
    scores = score(Processing(open_recording(DATA / name), pipeline)).scores()[section]
    return f"{name} {' '.join(f'{key} {scores[key]}' for key in keys)}; "


def stereo():
    for title, settings in (
        ("fast", {}),
        ("OpenCV, tuned", {"stereo.matcher": "opencv"}),
        ("accurate", {"preset": "accurate"}),
    ):
        pipeline = Pipeline(["stereo"], config=Config().updated(settings))
        scores = scored(pipeline, "kitti2015-val", "stereo", "d1") + scored(pipeline, "middlebury", "stereo", "d1")
        timed_row(
            f"{title}, frame to depth",
            through(pipeline, scan=None),
            "{faster:.1f} times the yardstick's speed; " + scores,
        )
        if "OpenCV" not in title:
            timed_row(
                f"{title}, with the lidar",
                through(pipeline),
                scored(pipeline, "kitti-depth", "depth", "rmse", "mae"),
                9,
            )


def sizes():
    for size in ((640, 480), (1280, 640), (1920, 1080)):
        frame = Frame(left=cv2.resize(simulated_frame().left, size), right=cv2.resize(simulated_frame().right, size))
        grey, ratios = (to_grey(frame.left), to_grey(frame.right)), []
        for disparities in (64, 128, 256):
            ours = Pipeline(["stereo"], config=Config().updated({"stereo.disparities": disparities}))
            opencv = cv2.StereoSGBM_create(0, disparities, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
            mine, theirs = side_by_side(lambda: ours(frame), lambda: opencv.compute(*grey), repeats=7)
            ratios.append(f"{disparities}: {1000 * mine:.1f} ms, {theirs / mine:.1f} times OpenCV's speed")
        print(f"  {size[0]} x {size[1]}  {'; '.join(ratios)}")


def segmentation():
    for preset, repeats in (("fast", 25), ("accurate", 3)):
        pipeline = Pipeline(["segmentation"], preset=preset, device="cpu")
        scores = "".join(scored(pipeline, name, "segmentation", "miou") for name in ("kitti2015-val", "camvid"))
        timed_row(preset, through(pipeline), scores, repeats)
    timed_row(
        "fast, 3840 x 2160",
        through(
            Pipeline(["segmentation"]),
            left=np.resize(simulated_frame().left, (2160, 3840, 3)),
            right=None,
            rig=Frame().rig,
        ),
    )


def completion():
    def scores(pipeline):
        return scored(pipeline, "kitti-completion", "ssc", "iou", "upper_iou") + scored(
            pipeline, "semantic-kitti", "ssc", "miou"
        )

    ours = timed_row("lidar, points to labels", through(lidar := Pipeline(["ssc"], ["lidar"])), scores(lidar))
    timed_row("stereo only, all three tasks", through(cameras := Pipeline(["ssc"], ["stereo"])), scores(cameras))
    timed_row("the whole stack", through(everything := Pipeline()), scores(everything))
    if DATA.is_dir():
        from roadscene.models.card import Card
        from roadscene.models.runtime import OnnxNetwork
        from roadscene.ssc.lmscnet import load_checkpoint
        from roadscene.training.export import write_model

        with tempfile.TemporaryDirectory() as folder:
            write_model(
                load_checkpoint(DATA / "lmscnet/LMSCNet.pth"), Card(task="ssc", architecture="lmscnet"), Path(folder)
            )
            network, peer = OnnxNetwork(Path(folder) / "model.onnx"), Pipeline(["ssc"], ["lidar"], ssc_model=folder)
        grid = np.zeros((1, 32, 256, 256), np.float32)
        theirs = timed_row("LMSCNet under ONNX Runtime, network alone", lambda: network(grid), scores(peer), 3)
        print(f"  From points to labels, roadscene is {theirs / ours:.0f} times as fast as that.")


def simulation():
    drive, numbers = Drive(DriveSettings(seed=2, frames=30)), cycle(range(30))
    timed_row("a stereo and lidar frame", lambda: drive.frame(next(numbers)), repeats=10)
    completion_truth(drive)(0)
    truth = completion_truth(drive := Drive(DriveSettings(seed=3, frames=30)))
    taken = seconds(lambda: [(drive.frame(number, ["lidar"]), truth(number)) for number in range(30)])
    row("a lidar sample with its truth, over 30 frames", taken / 30, yardstick())
    frame = simulated_frame()
    view = frame.left, np.where(frame.truth.depth() > 0, frame.truth.depth(), np.float32(np.inf))
    for title, weather in (("fog", Weather(fog=50)), ("rain, 50 mm/h", Weather(rain=50))):
        timed_row(
            f"{title}, one image",
            lambda: weather.on_images([view], frame.rig.left, 0, np.eye(4), np.random.default_rng(0)),
        )


def files():
    from support.bags import records_of, write_mcap

    pipeline, frames = Pipeline(), [frame.checked(SENSORS) for frame in drive_frames()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bags = {
            count: write_mcap(folder / f"{count}.mcap", records_of([*frames * count][:count])) for count in (15, 150)
        }
        if not DATA.is_dir():
            deque(write_drive(Drive(DriveSettings(frames=6)), folder / "drive", voxels=False))
        pictures = open_recording(DATA / "kitti-raw" if DATA.is_dir() else folder / "drive")
        pictures.entries, pictures.length = pictures.entries * 25, 25 * len(pictures)
        core = side_by_side(through(pipeline))[0]
        for title, recording in (("a bag", open_recording(bags[150])), ("PNG files", pictures)):
            taken = seconds(lambda: write_results(Processing(recording, pipeline), folder / title, True))
            row(f"reading {title} and writing add, a frame", taken / len(recording) - core, yardstick())
        for count, bag in bags.items():
            # A child's peak in getrusage would start from this process's.
            script = "import roadscene.cli as c\ntry: c.main()\nfinally: print(open('/proc/self/status').read())"
            arguments = [sys.executable, "-c", script, "run", bag, "--out", folder / str(count)]
            status = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
            peak = int(status.split("VmHWM:")[1].split()[0]) // 1024
            print(f"  `roadscene run` on a bag of {count} frames peaks at {peak} MB")


SECTIONS = {
    section.__name__: section
    for group in (
        (stereo, sizes, segmentation, completion, robustness, mapping, map_quality, simulation),
        (files, nodes, scaling, startup, gpu),
    )
    for section in group
}

if __name__ == "__main__":
    logging.disable()
    os.environ.update(private_graph())
    print(f"The yardstick takes {1000 * yardstick():.1f} ms on {len(os.sched_getaffinity(0))} cores.")
    for chosen in sys.argv[1:] or SECTIONS:
        print(chosen)
        SECTIONS[chosen]()
