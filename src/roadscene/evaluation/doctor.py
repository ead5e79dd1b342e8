"""Explaining what is wrong with a recording."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.colors import color_depth
from roadscene.config import Config
from roadscene.depth import fusion
from roadscene.depth.projection import Projected, project
from roadscene.evaluation.timing import Finding, stream_stamps, timing_findings
from roadscene.frame import Frame
from roadscene.images import to_rgb
from roadscene.maps import Disparity, reciprocal
from roadscene.recordings import Recording
from roadscene.scans import usable_points
from roadscene.stereo import StereoMatcher
from roadscene.stereo.alignment import measure_alignment

_SAMPLED = 6
_ROW_ERROR = 0.8
_AGREEMENT = 0.85


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    picture: Array | None = None
    """The lidar over the left image, where the recording allows it."""


def examine(recording: Recording, config: Config, stamps: Mapping[str, tuple[str, Array]] | None = None) -> Examination:
    """Timing is judged on every message, and everything else on a few frames from all over the recording."""
    frames: list[Frame] = []
    every = max(len(recording) // _SAMPLED, 1)
    for number, frame in recording.numbered_frames():
        # A frame that lost a sensor is replaced by the next that has more.
        if len(frames) <= number // every:
            frames.append(frame)
        elif _sensor_count(frame) > _sensor_count(frames[-1]):
            frames[-1] = frame

    result = Examination(list(timing_findings(stream_stamps(recording) if stamps is None else stamps)))
    result.findings += [Finding(False, note) for note in recording.notes]
    by_reason: dict[str, list[str]] = {}
    for name, reason in recording.skipped.items():
        by_reason.setdefault(reason, []).append(name)
    result.findings += [
        Finding(True, f"{len(names)} unusable, from {names[0]}: {reason}")
        for reason, names in list(by_reason.items())[:10]
    ]
    if frames:
        result.findings += _calibration_findings(max(frames, key=_sensor_count))
        pair_findings = list(_pair_findings(frames))
        result.findings += pair_findings
        result.picture = _check_lidar(
            frames, config, result.findings, not any(finding.is_problem for finding in pair_findings)
        )
    return result


def _sensor_count(frame: Frame) -> int:
    return sum(part is not None for part in (frame.left, frame.right, frame.scan, frame.depth))


def _calibration_findings(frame: Frame) -> Iterator[Finding]:
    rig = frame.rig
    if frame.left is not None and (rig.left is None or (frame.right is not None and not rig.has_stereo)):
        yield Finding(
            True, "The cameras have no calibration, so there is no depth.", "Record their camera_info, or give --rig."
        )
    elif rig.left:
        baseline = f", and the baseline {rig.baseline:.3f} m" if rig.baseline else ""
        yield Finding(
            False,
            f"Images are {rig.left.width} x {rig.left.height}; the focal length is {rig.left.fx:.1f} px{baseline}.",
        )
    if frame.left is not None and frame.scan is not None and rig.left_from_lidar is None:
        remedy = "Record /tf_static with both sensors' frames, or give their mounts with --rig."
        yield Finding(True, "The lidar's pose against the camera is unknown, so the two are not combined.", remedy)


def _pair_findings(frames: list[Frame]) -> Iterator[Finding]:
    pairs = [
        measure_alignment(frame.left, frame.right)
        for frame in frames
        if frame.left is not None and frame.right is not None
    ]
    if not pairs:
        return
    if not any(pairs):
        yield Finding(
            True,
            "The left and right images have too little in common to match.",
            "Check the topics, lenses and exposure.",
        )
        return
    row_error, disparity = np.median([pair for pair in pairs if pair], axis=0)
    if row_error > _ROW_ERROR:
        remedy = (
            "Calibrate the pair again; give raw images a topic name without `rect`, or their calibration with --rig."
        )
        yield Finding(True, f"The rows of the pair do not line up: they are {row_error:.1f} px apart.", remedy)
    else:
        yield Finding(False, f"The rows of the pair line up within {row_error:.2f} px.")
    if disparity < -1:
        remedy = "Exchange them: --left-topic and --right-topic, or the folders."
        yield Finding(True, "The cameras are swapped: things lie further right in the right image.", remedy)


def _check_lidar(frames: list[Frame], config: Config, findings: list[Finding], pair_is_sound: bool) -> Array | None:
    matcher, picture, shares, ratios, in_view = StereoMatcher(config.stereo, config.threads), None, [], [], 0
    for frame in frames:
        rig = frame.rig
        if frame.left is None or frame.scan is None or rig.left is None or rig.left_from_lidar is None:
            continue
        projected = project(usable_points(frame.scan, rig, config.vehicle), rig.left, rig.left_from_lidar)
        picture = _overlay(frame.left, projected.as_map(rig.left)) if picture is None else picture
        in_view = in_view + len(projected.rows)
        if frame.right is not None and rig.has_stereo and pair_is_sound:
            disparity = matcher(frame.left, frame.right)
            if (share := fusion.agreement(projected, disparity, rig)) is not None:
                shares.append(share)
                ratios.append(_depth_ratio(projected, disparity, frame))
    if picture is not None and not in_view:
        findings.append(
            Finding(True, "No lidar return is in the camera's view.", "Check the lidar's pose: its axes may be turned.")
        )
    elif shares and np.median(shares) < _AGREEMENT:
        text = (
            f"Stereo and the lidar disagree: only {np.median(shares):.0%} of returns match, "
            f"and stereo's depth is {np.median(ratios):.2f} times the lidar's."
        )
        remedy = "If that is not 1, check the baseline. If the picture shows a shift, check the lidar's pose and clock."
        findings.append(Finding(True, text, remedy))
    elif shares:
        findings.append(Finding(False, f"Stereo and the lidar agree at {np.median(shares):.0%} of returns."))
    return picture


def _depth_ratio(projected: Projected, disparity: Disparity, frame: Frame) -> float:
    depth = frame.rig.to_depth(disparity.pixels)[projected.pixels]
    return float(np.median((depth * projected.inverse_depths)[depth > 0]))


def _overlay(image: Array, inverse_depth: Array) -> Array:
    dots = cv2.dilate(inverse_depth, np.ones((2, 2), np.uint8))
    return np.where((dots > 0)[..., None], color_depth(reciprocal(dots)), to_rgb(image))
