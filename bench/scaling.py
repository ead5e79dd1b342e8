"""Small and large inputs through each interface, the time to start, and the GPU."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from nodes import Feed
from timing import drive_frames, row, seconds, side_by_side, simulated_frame, yardstick

from roadscene import Pipeline, RoadsceneError
from roadscene.config import SENSORS
from roadscene.messages.header import CLOUD
from roadscene_ros.session import ros_session
from support.bags import records_of, write_mcap
from support.commands import command
from support.graph import nodes_running

_PATIENT = {"sync.patience": 5}
SIZES = (414, 125, 15_000), (1242, 375, 120_000), (2484, 750, 500_000), (3840, 1160, 2_000_000)


def resized(width, height, points):
    frame, random = simulated_frame().checked(SENSORS), np.random.default_rng(0)
    scan = frame.scan[np.linspace(0, len(frame.scan) - 1, points).astype(int)]
    camera = frame.rig.left.resized(width, height)
    left, right = (
        cv2.resize(side, (width, height), interpolation=cv2.INTER_AREA) for side in (frame.left, frame.right)
    )
    scan = scan + random.normal(0, 0.01, scan.shape).astype(np.float32)
    return replace(frame, rig=replace(frame.rig, left=camera, right=camera), left=left, right=right, scan=scan)


def run(*arguments, **environment):
    return seconds(
        lambda: subprocess.run(command(*arguments), env=os.environ | environment, capture_output=True, check=True)
    )


def scaling():
    print("  Milliseconds a frame: each task, all through Pipeline, `run` and `map` from a bag, and the composed nodes")
    pipeline = Pipeline()
    with tempfile.TemporaryDirectory() as name, ros_session([]):
        for size in SIZES:
            frame, folder = resized(*size), Path(name, str(size[0]))
            taken = pipeline(frame) and [pipeline(frame).seconds for _ in range(7)]
            times = {task: np.median([each[task] for each in taken]) for task in taken[0]}
            times["all"] = side_by_side(lambda: pipeline(frame), repeats=5)[0]
            folder.mkdir()
            more = int(np.clip(2 / times["all"], 6, 60))
            bags = [write_mcap(folder / f"{count}.mcap", records_of([frame] * count)) for count in (3, 3 + more)]
            run("map", bags[0], "--out", folder / "compiled")  # The first may have kernels to compile
            for job in ("run", "map"):
                short, long = (run(job, bag, "--out", folder / job, "--overwrite") for bag in bags)
                times[job] = (long - short) / more
            with nodes_running(
                {"voxels": CLOUD}, _PATIENT, "stereo,segmentation,ssc", composed=True, keep=False
            ) as graph:
                feed = Feed(graph, frames=[frame])
                times["nodes"] = side_by_side(lambda: graph.answer("voxels", feed.send()), repeats=7)[0]
            listed = ", ".join(f"{part} {1000 * value:.0f}" for part, value in times.items())
            print("  {} x {}, {:,} points: ".format(*size) + listed, flush=True)


def startup():
    with tempfile.TemporaryDirectory() as name:
        bag = write_mcap(Path(name, "one.mcap"), records_of(drive_frames()[:1]))
        print(f"  --help: {min(run('--help') for _ in range(3)):.2f} s")
        for job in (["run", bag, "--overwrite"], ["map", bag, "--overwrite"], ["demo"]):
            cache = {"NUMBA_CACHE_DIR": f"{name}/cache-{job[0]}"}
            cold, warm = (run(*job, "--out", Path(name, job[0]), **cache) for _ in range(2))
            print(f"  {job[0]}: {cold:.1f} s when it first compiles, and then {warm:.1f} s", flush=True)


def gpu():
    try:
        cases = {"stereo": Pipeline(["stereo"], ["stereo"], device="cuda"), "the whole stack": Pipeline(device="cuda")}
    except RoadsceneError as error:
        print(f"  Left out: {error}", file=sys.stderr)
        return
    frame = drive_frames()[0]
    for title, pipeline in cases.items():
        row(f"{title}, with transfers", side_by_side(lambda: pipeline(frame), repeats=100)[0], yardstick())
