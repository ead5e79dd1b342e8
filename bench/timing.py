"""Timing in yardsticks, and printing rows."""

import os
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from roadscene import open_recording
from roadscene.images import to_grey
from roadscene.simulation import Drive, DriveSettings

DATA = Path(os.environ.get("ROADSCENE_DATA", Path(__file__).parents[2] / "shared/data"))
_OPENCV = cv2.StereoSGBM_create(0, 128, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)


@cache
def simulated_frame():
    return Drive(DriveSettings(seed=1)).frame(0)


def drive_frames():
    return list(open_recording(DATA / "kitti-raw")) if DATA.is_dir() else [simulated_frame()]


@cache
def _grey_pair():
    return to_grey(simulated_frame().left), to_grey(simulated_frame().right)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works, repeats=25):
    """Return each one's median time, warm. They take turns, so that a busy moment affects all alike."""
    return np.median([[seconds(work) for work in works] for _ in range(repeats + 2)][2:], axis=0)


def run_yardstick():
    _OPENCV.compute(*_grey_pair())


@cache
def yardstick():
    return side_by_side(run_yardstick)[0]


def row(title, taken, unit, remark=""):
    print(f"  {title:<46}{1000 * taken:8.1f} ms {taken / unit:7.2f} yardsticks  {remark}", flush=True)


def timed_row(title, work, remark="", repeats=25):
    taken, unit = side_by_side(work, run_yardstick, repeats=repeats)
    # Work that empties the caches slows the yardstick after it, which would flatter the work.
    unit = min(unit, yardstick())
    row(title, taken, unit, remark.format(faster=unit / taken))
    return taken / unit
