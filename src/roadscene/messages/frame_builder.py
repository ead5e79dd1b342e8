"""From one moment's messages to a `Frame`. Bags and nodes both go through here."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.assembler import Moment
from roadscene.calibration import Calibration
from roadscene.config import Config
from roadscene.errors import BadFrameError
from roadscene.frame import Frame, Stamps
from roadscene.geometry import BODY_FROM_OPTICAL, invert
from roadscene.images import check_pair, no_wider_than, resize
from roadscene.messages.cloud import decode_cloud, point_times
from roadscene.messages.deskewing import moved_to
from roadscene.messages.header import frame_of, stamp_of
from roadscene.messages.image import decode_image
from roadscene.rig import ASSUMED_BASE_FROM_LIDAR, Rig
from roadscene.stereo.alignment import RectificationCheck
from roadscene.transforms import TransformBuffer

SIDES = "left", "right"
_SHORTEST_BASELINE = 0.005


@dataclass(frozen=True)
class GivenRig:
    """What a rig file states. It takes precedence over `camera_info` and TF, part by part."""

    rig: Rig
    calibrations: tuple[Calibration, ...] = ()
    """Left, then right, for images that may need rectifying."""


@dataclass(frozen=True)
class Placement:
    """How results that are given in a rig's base frame are published."""

    frame: str
    frame_from_base: Array


def is_rectified(topic: str) -> bool:
    return "rect" in topic.lower().replace("unrect", "").replace("direct", "").replace("correct", "")


class FrameBuilder:
    def __init__(self, config: Config, given: GivenRig | None, note: Callable[[str], None]) -> None:
        self.config, self.given, self.note = config, given or GivenRig(Rig()), note
        self.transforms = TransformBuffer()
        self.calibrations: dict[str, Calibration] = {}
        """The latest of each side. Their stamps mean nothing."""
        self.topics: dict[str, str] = {}
        self._check = RectificationCheck(note)

    def snapshot(self) -> "FrameBuilder":
        """Return a builder that later messages do not change, for a moment that will be decoded later."""
        twin = copy(self)
        twin.transforms, twin.calibrations = self.transforms.copy(), dict(self.calibrations)
        return twin

    def calibration(self, side: str) -> Calibration | None:
        """Return the side's calibration, if it has one that no rig file's cameras replace."""
        found = dict(zip(SIDES, self.given.calibrations, strict=False)).get(side)
        found = found or (None if self.given.rig.left else self.calibrations.get(side))
        return found if found and found.is_calibrated else None

    def build(self, moment: Moment, name: str = "") -> Frame:
        """Use the moment's `left`, `right` and `scan`. Its `depth` or `labels` may stand for the left image."""
        messages, stamps = moment.messages, moment.stamps
        images = {side: decode_image(messages[side]) for side in SIDES if side in messages and "left" in messages}
        if len(images) == 2:
            check_pair(*images.values())
        view = next((stream for stream in ("left", "depth", "labels") if stream in messages), None)
        sizes = {side: image.shape[1::-1] for side, image in images.items()}
        if view and not images:
            sizes = {"left": self._full_size((messages[view].width, messages[view].height))}
        calibrations = {
            side: found.for_image(*size) for side, size in sizes.items() if (found := self.calibration(side))
        }
        rectified = self._rectified(images, calibrations)

        stamp = stamps[view or "scan"]
        if view and not images and self.given.rig.left:
            self.given.rig.left.for_image(np.empty((*sizes["left"][::-1], 0)))
        rig = self._cameras(messages, calibrations, stamp)
        rig = self._mounted(rig, messages.get(view or ""), messages.get("scan"), stamp)
        if rectified:
            rig = calibrations["left"].turn_mount(rig)
        scan, scanned = (
            self._scan(messages["scan"], stamps["scan"], stamp, rig) if "scan" in messages else (None, stamp)
        )
        images = {side: self._shrunk(image) for side, image in (images | rectified).items()}
        if view and (size := self.working_size(sizes["left"])) != sizes["left"]:
            blank = np.empty((*sizes["left"][::-1], 0))
            left, right = (camera and camera.for_image(blank).resized(*size) for camera in (rig.left, rig.right))
            rig = replace(rig, left=left, right=right)
        times = Stamps(stamp, stamps.get("right", stamp), scanned)
        odom_from_base = self.transforms.lookup(self.config.odom_frame, self.config.base_frame, stamp)
        return Frame(name, rig, images.get("left"), images.get("right"), scan, times, odom_from_base)

    def left_image(self, message: Any) -> Array:
        """Decode and rectify the left image alone. One that is rectified already needs no calibration."""
        image, calibration = decode_image(message), self.calibration("left")
        if calibration and not is_rectified(self.topics.get("left", "")):
            calibration = calibration.for_image(*image.shape[1::-1])
            image = self._rectified({"left": image}, {"left": calibration}).get("left", image)
        return self._shrunk(image)

    def working_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return no_wider_than(size, self.config.inputs.max_width)

    def _shrunk(self, image: Array) -> Array:
        size = self.working_size(image.shape[1::-1])
        return image if size == image.shape[1::-1] else resize(image, size)

    def _full_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Another node's result may be at the working size already, while the calibration is the camera's own."""
        found, given = self.calibration("left"), self.given.rig.left
        stated = found.image_size if found else (given.width, given.height) if given else size
        return stated if self.working_size(stated) == size else size

    def placement(self, rig: Rig, sensor: Any, is_lidar: bool) -> Placement:
        """Publish in `base_frame` where the sensor's mount on it is known, and else in the sensor's own frame."""
        base_frame = self.config.base_frame
        if (
            rig.on_road
            or self.transforms.lookup(base_frame, frame_of(sensor), stamp_of(sensor), rigid=True) is not None
        ):
            return Placement(base_frame, np.eye(4))
        return Placement(frame_of(sensor), invert(rig.lidar_mount if is_lidar else rig.left_mount))

    def _rectified(self, images: dict[str, Array], calibrations: dict[str, Calibration]) -> dict[str, Array]:
        if not images or images.keys() != calibrations.keys() or is_rectified(self.topics.get("left", "")):
            return {}
        if not any(found.changes_images for found in calibrations.values()):
            return {}
        rectified = {side: calibrations[side].rectify(image) for side, image in images.items()}
        return {} if self._check.rectified_already(list(images.values()), list(rectified.values())) else rectified

    def _cameras(self, messages: dict[str, Any], calibrations: dict[str, Calibration], stamp: int) -> Rig:
        given = self.given.rig
        if given.left or "left" not in calibrations:
            return Rig(given.left, given.right, given.baseline)
        left, right = calibrations["left"], calibrations.get("right")
        if right is None:
            return Rig(left.camera())
        baseline = given.baseline or right.offset - left.offset
        if abs(baseline) < _SHORTEST_BASELINE:
            between = self.transforms.lookup(frame_of(messages["left"]), frame_of(messages["right"]), stamp, rigid=True)
            baseline = 0.0 if between is None else float(np.linalg.norm(between[:3, 3]))
        if abs(baseline) < _SHORTEST_BASELINE:
            raise BadFrameError(
                "the baseline is unknown: P[3] of the right camera_info is 0. "
                "Publish TF between the two cameras' frames, or give `baseline` in a rig file with --rig"
            )
        if baseline < 0:
            self.note(
                "P[3] of the right camera_info has the wrong sign; it should be -fx * baseline. Its size is used."
            )
        return Rig(left.camera(), right.camera(), abs(baseline))

    def _mounted(self, rig: Rig, camera: Any, lidar: Any, stamp: int) -> Rig:
        def lookup(target: str, sensor: Any) -> Array | None:
            return None if sensor is None else self.transforms.lookup(target, frame_of(sensor), stamp, rigid=True)

        given, base_frame = self.given.rig, self.config.base_frame
        base_from_lidar = lookup(base_frame, lidar) if given.base_from_lidar is None else given.base_from_lidar
        base_from_left = (
            _as_optical(lookup(base_frame, camera)) if given.base_from_left is None else given.base_from_left
        )
        if lidar is not None and base_from_lidar is None:
            base_from_lidar, base_from_left = self._assumed_mount(frame_of(lidar)), None
        if (
            lidar is not None
            and base_from_left is None
            and (lidar_from_left := lookup(frame_of(lidar), camera)) is not None
        ):
            base_from_left = _as_optical(base_from_lidar @ lidar_from_left)
        return replace(rig, base_from_left=base_from_left, base_from_lidar=base_from_lidar, on_road=given.on_road)

    def _assumed_mount(self, frame: str) -> Array:
        turn, axes = np.eye(4), "x forward, z up"
        if frame.endswith(("os_lidar", "os1_lidar")):
            turn, axes = np.diag([-1.0, -1, 1, 1]), "x backward, z up, as Ouster's is"
        elif "optical" in frame:
            turn, axes = BODY_FROM_OPTICAL, "z forward, y down, as optical frames are"
        self.note(
            f"There is no TF from {self.config.base_frame} to the lidar's frame {frame!r}, which is taken as {axes}."
        )
        mount: Array = ASSUMED_BASE_FROM_LIDAR @ turn
        return mount

    def _scan(self, message: Any, stamp: int, target: int, rig: Rig) -> tuple[Array, int]:
        """Return the points, and the time at which they are given."""

        def odom_from_lidar(at: int) -> Array | None:
            odom_from_base = self.transforms.lookup(self.config.odom_frame, self.config.base_frame, at)
            return None if odom_from_base is None else odom_from_base @ rig.base_from_lidar

        scan = decode_cloud(message)
        moved = moved_to(target, scan, stamp, point_times(message), odom_from_lidar)
        if moved is None:
            frames = f"{self.config.odom_frame} to {self.config.base_frame}"
            self.note(f"Scans are not corrected for motion: there is no TF or odometry from {frames} at their time.")
        return (scan, stamp) if moved is None or moved is scan else (moved, target)


def _as_optical(base_from_camera: Array | None) -> Array | None:
    """CARLA and some drivers give the camera's body frame. No camera for driving looks at the sky, as its z would."""
    if base_from_camera is None or base_from_camera[2, 2] < 0.7:
        return base_from_camera
    optical: Array = base_from_camera @ BODY_FROM_OPTICAL
    return optical
