"""The sensors: each camera's model, and where they sit on the vehicle."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.geometry import BODY_FROM_OPTICAL, invert, pose

KITTI_LIDAR_HEIGHT = 1.73
KITTI_CAMERA_HEIGHT = 1.65


@dataclass(frozen=True)
class Camera:
    """A rectified pinhole camera, in pixels. A size of 0 means that the calibration does not state one."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int = 0
    height: int = 0

    @classmethod
    def from_projection(cls, projection: Array, width: int = 0, height: int = 0) -> "Camera":
        fx, fy, cx, cy = (float(projection[at]) for at in ((0, 0), (1, 1), (0, 2), (1, 2)))
        return cls(fx, fy, cx, cy, width, height)

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    def for_image(self, image: Array) -> "Camera":
        """Return this camera with the image's size, or refuse an image that it does not describe."""
        height, width = image.shape[:2]
        if self.width and (width, height) != (self.width, self.height):
            raise BadFrameError(
                f"the image is {width} x {height}, but its calibration is for {self.width} x {self.height}"
            )
        return replace(self, width=width, height=height)

    def resized(self, width: int, height: int) -> "Camera":
        """Describe the same view, resampled to another size."""
        x, y = width / self.width, height / self.height
        return Camera(self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5, width, height)

    def rays_at(self, columns: Array, rows: Array) -> Array:
        """Return [..., 3] `float32` directions in the optical frame, with z = 1."""
        rays = np.ones((*np.broadcast_shapes(columns.shape, rows.shape), 3), np.float32)
        rays[..., 0], rays[..., 1] = (columns - self.cx) / self.fx, (rows - self.cy) / self.fy
        return rays

    def rays(self) -> Array:
        """Return the [height, width, 3] directions of all pixels."""
        return self.rays_at(np.arange(self.width), np.arange(self.height)[:, None])


@dataclass(frozen=True, eq=False)
class Rig:
    """Any part may be absent. The base frame is x forward and z up; camera frames are optical."""

    left: Camera | None = None
    right: Camera | None = None
    baseline: float | None = None
    """Metres from the left camera to the right."""
    base_from_left: Array | None = None
    base_from_lidar: Array | None = None
    on_road: bool = False
    """Whether the base frame is known to lie level on the road. If not, the road is looked for in the data."""

    @property
    def has_stereo(self) -> bool:
        return bool(self.left and self.right and self.baseline)

    @property
    def depth_from_disparity(self) -> tuple[float, float]:
        """Return (a, b) such that depth = a / (disparity - b)."""
        if not (self.left and self.right and self.baseline):
            raise ValueError("the rig has no calibrated stereo pair")
        return float(self.left.fx * self.baseline), float(self.left.cx - self.right.cx)

    def to_depth(self, disparity: Array) -> Array:
        """0 stands for unknown, in both."""
        scale, offset = self.depth_from_disparity
        known = (disparity > 0) & (disparity > offset)
        depth: Array = np.divide(scale, disparity - offset, np.zeros_like(disparity), where=known)
        return depth

    def to_disparity(self, depth: Array) -> Array:
        scale, offset = self.depth_from_disparity
        return np.where(depth > 0, np.maximum(scale / np.maximum(depth, 1e-3) + offset, 0), 0).astype(np.float32)

    def stated(self) -> dict[str, Any]:
        """Return the parts that are present, to lay over another rig's."""
        return {name: value for name, value in vars(self).items() if value is not None and value is not False}

    @property
    def lidar_mount(self) -> Array:
        """`base_from_lidar`, or KITTI's where it is unknown."""
        return ASSUMED_BASE_FROM_LIDAR if self.base_from_lidar is None else self.base_from_lidar

    @property
    def left_mount(self) -> Array:
        """`base_from_left`, or KITTI's where it is unknown."""
        return ASSUMED_BASE_FROM_LEFT if self.base_from_left is None else self.base_from_left

    @property
    def left_from_lidar(self) -> Array | None:
        if self.base_from_left is None or self.base_from_lidar is None:
            return None
        left_from_lidar: Array = invert(self.base_from_left) @ self.base_from_lidar
        return left_from_lidar


ASSUMED_BASE_FROM_LIDAR = pose((0, 0, KITTI_LIDAR_HEIGHT))
ASSUMED_BASE_FROM_LEFT = pose((0, 0, KITTI_CAMERA_HEIGHT)) @ BODY_FROM_OPTICAL
KITTI_LIDAR_ALONE = Rig(base_from_lidar=ASSUMED_BASE_FROM_LIDAR, on_road=True)
