"""Choosing the most varied frames of a recording."""

from dataclasses import dataclass

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.images import to_grey
from roadscene.recordings import Recording

FEWEST_FRAMES = 10
_MOST_SURVEYED = 2000
_LEAST_DIFFERENCE = 0.15  # Of the contrast within a picture
_THUMBNAIL = 48, 24


@dataclass(frozen=True)
class Survey:
    varied: list[int]
    """The numbers of the frames with an image. Each is the one that differs most from those before it."""
    scans: int
    calibrated: bool
    """Whether the lidar's pose against the camera is known."""


def survey(recording: Recording) -> Survey:
    step, thumbnails, scans, calibrated = len(recording) // _MOST_SURVEYED + 1, {}, 0, False
    for number, frame in recording.numbered_frames(step):
        if frame.left is not None:
            small = cv2.resize(to_grey(frame.left), _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
            thumbnails[number] = (small - small.mean()).ravel() / (small.std() + 4)
        scans += step * (frame.scan is not None)
        calibrated |= frame.scan is not None and frame.rig.left is not None and frame.rig.left_from_lidar is not None
    varied = [list(thumbnails)[at] for at in _farthest_first(np.array(list(thumbnails.values())))]
    if len(varied) < FEWEST_FRAMES and (thumbnails or scans < FEWEST_FRAMES):
        raise RoadsceneError(
            f"{recording.path} is too short to learn from: it has {len(varied) if thumbnails else scans} frames that "
            f"differ, and needs {FEWEST_FRAMES}. Record a minute or more of driving."
        )
    return Survey(varied, scans, calibrated)


def _farthest_first(thumbnails: Array) -> list[int]:
    order, distances = [], np.full(len(thumbnails), np.inf)
    while distances.max(initial=0) > _LEAST_DIFFERENCE:
        order.append(int(distances.argmax()))
        distances = np.minimum(distances, np.sqrt(np.mean((thumbnails - thumbnails[order[-1]]) ** 2, axis=1)))
    return order
