"""A simulated drive: frames with exact truth, each a pure function of the settings and its number."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from pydantic import Field

from roadscene.arrays import Array
from roadscene.classes import UNCLASSIFIED
from roadscene.config import SENSORS, Section
from roadscene.errors import RoadsceneError
from roadscene.frame import NANOSECONDS, Frame, Stamps, Truth
from roadscene.geometry import BODY_FROM_OPTICAL, pose
from roadscene.kernels import Workers
from roadscene.rig import ASSUMED_BASE_FROM_LIDAR, KITTI_CAMERA_HEIGHT, Camera, Rig
from roadscene.simulation import camera, lidar
from roadscene.simulation.lighting import random_lighting, shadow_map
from roadscene.simulation.scene import Scene, World
from roadscene.simulation.street import Street, build_street
from roadscene.weather import Weather

RATE = 10
MAX_METRES = 3000
_KEPT_SWEEPS = 72
_KITTI_CAMERA = Camera(721.5377, 721.5377, 609.5593, 172.854, 1242, 375)
KITTI_RIG = Rig(
    _KITTI_CAMERA,
    _KITTI_CAMERA,
    0.5327,
    pose((0.27, 0.06, KITTI_CAMERA_HEIGHT)) @ BODY_FROM_OPTICAL,
    ASSUMED_BASE_FROM_LIDAR,
    on_road=True,
)
_STREET, _LIGHT, _LIDAR, _CAMERAS, _SWAY, _AIR = range(6)


class DriveSettings(Section):
    frames: int = Field(default=20, ge=1, le=100_000)
    seed: int = Field(default=0, ge=0)
    speed: float = Field(default=10, ge=0, le=60, description="Metres a second.")
    beams: int = Field(default=64, ge=16, le=128)
    grade: float = Field(default=0.08, ge=0, le=0.4, description="The steepest slope that the road may have.")
    night: bool = False
    weather: Weather = Weather()


class Drive:
    def __init__(
        self, settings: DriveSettings, rig: Rig = KITTI_RIG, street: Street | None = None, threads: int = 0
    ) -> None:
        if (metres := settings.frames / RATE * settings.speed) > MAX_METRES:
            raise RoadsceneError(f"frames and speed make a drive of {metres:.0f} m, over the limit of {MAX_METRES} m")
        if rig.base_from_lidar is None and (rig.left is None or rig.base_from_left is None):
            raise RoadsceneError(
                "the rig has nothing to simulate: give it a lidar_mount, or a camera and a camera_mount"
            )
        self.settings, self.rig, self._workers = settings, rig, Workers(threads)
        self.threads = threads
        # Completion truth needs each scan again for every frame near it.
        self._sweep = lru_cache(_KEPT_SWEEPS)(self._new_sweep)
        seconds = settings.frames / RATE
        self.street = street or build_street(self._random(_STREET), seconds, settings.speed, settings.grade)
        self._world = World(self.street)
        self._lighting = random_lighting(self._random(_LIGHT), settings.night, overcast=settings.weather.extinction > 0)

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *stream])

    def pose(self, number: int) -> Array:
        """Return `world_from_base`. The vehicle wanders in its lane, and rocks a little."""
        seconds, street = number / RATE, self.street
        wander, roll, pitch = np.sin(seconds * np.array([0.5, 3.1, 4.3]) + self._random(_SWAY).uniform(0, 7, 3))
        on_road = street.course.vehicle_pose(seconds * self.settings.speed, street.lane + 0.2 * wander)
        world_from_base: Array = on_road @ pose(roll_pitch_yaw=(0.005 * roll, 0.004 * pitch, 0))
        return world_from_base

    def frame(self, number: int, sensors: Collection[str] = SENSORS) -> Frame:
        world_from_base, stamp = self.pose(number), number * NANOSECONDS // RATE
        frame = Frame(f"{number:06d}", self.rig, stamps=Stamps(stamp, stamp, stamp), odom_from_base=world_from_base)
        if "stereo" in sensors and self.rig.left and self.rig.base_from_left is not None:
            frame = self._with_images(frame, self.rig.left, world_from_base @ self.rig.base_from_left, number)
        if "lidar" in sensors and self.rig.base_from_lidar is not None:
            clear, labels = self._sweep(number)
            scan, sources = self.settings.weather.on_scan(clear, self._random(_AIR, number))
            labels = np.where(sources < 0, np.uint8(UNCLASSIFIED), labels[sources])
            frame = replace(frame, scan=scan, truth=replace(frame.truth, point_labels=lambda: labels))
        return frame

    def clear_scan(self, number: int) -> tuple[Array, Array]:
        """Return [n, 4] points and their learning ids in clear air, also for numbers beyond the drive's ends."""
        return self._sweep(number)

    def _scene(self, number: int) -> Scene:
        return self._world.at(number / RATE, number / RATE * self.settings.speed)

    def _new_sweep(self, number: int) -> tuple[Array, Array]:
        world_from_lidar = self.pose(number) @ self.rig.base_from_lidar
        return lidar.sweep(
            self._scene(number), world_from_lidar, self.settings.beams, self._random(_LIDAR, number % 2**32)
        )

    def _with_images(self, frame: Frame, left: Camera, world_from_left: Array, number: int) -> Frame:
        scene, random, baseline = self._scene(number), self._random(_CAMERAS, number), self.rig.baseline or 0.0
        cameras = [(left, world_from_left)]
        if self.rig.right and baseline:
            cameras.append((self.rig.right, world_from_left @ pose((baseline, 0, 0))))
        centre = (world_from_left @ (0, 1.5, 10, 1))[:3]
        shadows = shadow_map(scene, self._lighting, centre)
        views = self._workers.map(lambda view: camera.render(scene, *view, self._lighting, shadows, centre), cameras)
        seen = self.settings.weather.on_images(
            [(v.image, v.depth) for v in views], left, baseline, world_from_left, random
        )
        noise = 3.5 if self.settings.night else 1.5
        images = [camera.expose(image, random.uniform(0.9, 1.1), noise, random) for image in seen]
        depth = np.where(np.isinf(views[0].depth), np.float32(0), views[0].depth)
        truth = Truth(depth=lambda: depth, labels=lambda: views[0].labels)
        if len(views) == 1:
            return replace(frame, left=images[0], truth=truth)
        disparity = partial(_seen_by_both, self.rig, depth, views[1].depth)
        return replace(frame, left=images[0], right=images[1], truth=replace(truth, disparity=disparity))


def _seen_by_both(rig: Rig, left_depth: Array, right_depth: Array) -> Array:
    """Return disparity where the right camera sees the same point, as KITTI's `disp_noc` has it."""
    disparity = rig.to_disparity(left_depth)
    columns = np.rint(np.arange(disparity.shape[1]) - disparity).astype(int)
    there = np.take_along_axis(rig.to_disparity(right_depth), columns.clip(0), axis=1)
    return np.where((columns >= 0) & (np.abs(there - disparity) < 1), disparity, np.float32(0))
