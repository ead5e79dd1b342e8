"""Preparing samples for the depth network: stereo, a lidar of any density, or both."""

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.config import SENSORS, StereoConfig
from roadscene.depth import fusion, refinement
from roadscene.depth.projection import project
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.images import to_rgb
from roadscene.kernels import Workers
from roadscene.maps import reciprocal
from roadscene.scans import keep_beams, usable_points
from roadscene.stereo import StereoMatcher
from roadscene.training.depth_truth import accumulated_inverse_depth
from roadscene.training.drives import Stretch
from roadscene.training.image_augmentation import other_camera

ROWS, COLUMNS = 288, 768


def draw_sample(stretch: Stretch, random: Generator, plain: bool) -> tuple[Array, Array] | None:
    """Return [CHANNELS, ROWS, COLUMNS] inputs and [ROWS, COLUMNS] true disparity, 0 where unknown, as `float16`."""
    if not (found := _frame_with_truth(stretch, random)):
        return None
    frame, truth = found
    assert frame.left is not None
    left, right, rig = to_rgb(frame.left), frame.right, frame.rig
    can_fuse = frame.scan is not None and rig.left is not None and rig.left_from_lidar is not None
    fuses = can_fuse and (right is None or plain or random.random() < 0.6)
    disparity = None
    if right is not None and (plain or not fuses or (rig.has_stereo and random.random() < 0.7)):
        if not plain and not fuses:
            left, right, truth = _rescaled(left, right, truth, random.uniform(0.7, 1.15))
        if not plain:
            right = _misaligned(right, random)
        disparity = StereoMatcher(StereoConfig(), threads=1)(left, right)
    shown = left if plain else other_camera(left, random)

    if fuses:
        assert frame.scan is not None and rig.left and rig.left_from_lidar is not None
        points = usable_points(frame.scan, rig, stretch.source.vehicle)
        if not plain:
            points = keep_beams(
                points, int(random.choice([1, 2, 4, 8], p=[0.5, 0.2, 0.2, 0.1])), int(random.integers(8))
            )
            points = points[random.random(len(points)) < min(random.uniform(0.05, 3), 1)]
        projected = project(points, rig.left, rig.left_from_lidar)
        inputs = refinement.encode_fused(
            shown, fusion.fuse(projected, disparity, rig, Workers(1)), projected, disparity, rig
        )
        if rig.has_stereo:
            truth = np.where(truth > 0, truth - rig.depth_from_disparity[1], 0)
    else:
        assert disparity
        inputs = refinement.encode_stereo(shown, disparity)

    both = np.concatenate([inputs, truth[None]]).astype(np.float16)
    both = np.pad(both, [(0, 0), (0, max(ROWS - both.shape[1], 0)), (0, max(COLUMNS - both.shape[2], 0))])
    top = max(both.shape[1] - ROWS - int(random.exponential(0.1 * both.shape[1])), 0)
    start = random.integers(both.shape[2] - COLUMNS, endpoint=True)
    cut = both[:, top : top + ROWS, start : start + COLUMNS]
    return cut[:-1].copy(), cut[-1].copy()


def _frame_with_truth(stretch: Stretch, random: Generator) -> tuple[Frame, Array] | None:
    for index in random.permutation(len(stretch.entries)):
        entry = stretch.entries[index]
        try:
            frame = entry.load(SENSORS).checked(SENSORS)
        except BadFrameError as error:
            stretch.source.recording.skip(entry.name, str(error))
            stretch.source.recording.report_skipped()
            continue
        rig = frame.rig
        has_lidar = frame.scan is not None and rig.left is not None and rig.left_from_lidar is not None
        if frame.left is None or not (has_lidar or frame.right is not None):
            continue
        if frame.truth.disparity and not (frame.truth.depth and rig.left):
            return frame, frame.truth.disparity()
        if frame.truth.depth and rig.left:
            inverse = reciprocal(frame.truth.depth())
        elif has_lidar and (own := [number for number, scan in enumerate(stretch.scans) if scan.entry is entry]):
            inverse = accumulated_inverse_depth(stretch, own[0], frame)
        else:
            continue
        offset = rig.depth_from_disparity[1] if rig.has_stereo else 0
        return frame, np.where(inverse > 0, refinement.pixels_per_inverse_metre(rig) * inverse + offset, 0)
    return None


def _rescaled(left: Array, right: Array, truth: Array, factor: float) -> tuple[Array, Array, Array]:
    size = max(round(left.shape[1] * factor), 1), max(round(left.shape[0] * factor), 1)
    disparity = (
        cv2.resize(truth.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT) * size[0] / left.shape[1]
    )
    return cv2.resize(left, size), cv2.resize(right, size), disparity


def _misaligned(right: Array, random: Generator) -> Array:
    """Shift the right image by a part of a row and add noise, so that simulated pairs are as hard as real ones."""
    shift = np.array([(1, 0, 0), (0, 1, random.normal(0, 0.25))])
    shifted = cv2.warpAffine(right, shift, right.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    strength = 0.12 * random.random() ** 3
    return cv2.addWeighted(shifted, 1, random.integers(0, 256, right.shape, np.uint8), strength, -127.5 * strength)
