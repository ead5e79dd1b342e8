"""A camera's calibration as ROS states it, and the rectification that it calls for."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError
from roadscene.rig import Camera, Rig

_FISHEYE = ("equidistant", "fisheye")
_MODELS = ("plumb_bob", "radtan", "rational_polynomial", *_FISHEYE)


@dataclass(frozen=True)
class Calibration:
    """Matrices are flat, row by row. They describe the full sensor, before binning and cropping."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]
    model: str = "plumb_bob"
    binning: tuple[int, int] = (1, 1)
    region: tuple[int, int, int, int] = (0, 0, 0, 0)
    """x, y, width and height; all 0 for the whole sensor."""

    @classmethod
    def of_rectified(cls, camera: Camera, baseline: float = 0.0) -> "Calibration":
        fx, fy, cx, cy = camera.intrinsics
        k, p = (fx, 0, cx, 0, fy, cy, 0, 0, 1), (fx, 0, cx, -fx * baseline, 0, fy, cy, 0, 0, 0, 1, 0)
        return cls(camera.width, camera.height, k, (0,) * 5, (1, 0, 0, 0, 1, 0, 0, 0, 1), p)

    def _matrices(self) -> tuple[Array, Array, Array]:
        """Return K, R and P. Drivers of single cameras often leave R and P zero."""
        k, r, p = np.reshape(self.k, (3, 3)), np.reshape(self.r, (3, 3)), np.reshape(self.p, (3, 4))
        p = p if p[0, 0] else np.column_stack([k, p[:, 3]])
        k = k if k[0, 0] else p[:, :3]
        if not np.isfinite([*self.k, *self.d, *self.r, *self.p]).all() or min(k[0, 0], k[1, 1], p[0, 0], p[1, 1]) <= 0:
            raise BadFrameError(
                "the camera's calibration has a focal length that is not positive; give a rig file with --rig"
            )
        return k.astype(float), r.astype(float) if r.any() else np.eye(3), p.astype(float)

    @property
    def is_calibrated(self) -> bool:
        return bool(self.k[0] or self.p[0])

    @property
    def offset(self) -> float:
        """Metres to the right of the pair's reference camera, by P."""
        p = self._matrices()[2]
        return float((p[0, 2] * p[2, 3] - p[0, 3]) / p[0, 0])

    def turn_mount(self, rig: Rig) -> Rig:
        """Rectifying turns the camera, so its pose changes from that of the lens."""
        raw_from_rectified = np.eye(4)
        raw_from_rectified[:3, :3] = self._matrices()[1].T
        return (
            rig if rig.base_from_left is None else replace(rig, base_from_left=rig.base_from_left @ raw_from_rectified)
        )

    @property
    def changes_images(self) -> bool:
        k, r, p = self._matrices()
        return any(self.d) or self.model in _FISHEYE or not np.allclose(r, np.eye(3)) or not np.allclose(k, p[:, :3])

    @property
    def image_size(self) -> tuple[int, int]:
        """(width, height) after binning and cropping."""
        width, height = self.region[2:] if all(self.region[2:]) else (self.width, self.height)
        return width // max(self.binning[0], 1), height // max(self.binning[1], 1)

    def for_image(self, width: int, height: int) -> "Calibration":
        """Apply the binning and the region of interest, or refuse a size that they do not explain."""
        x, y = self.region[:2] if all(self.region[2:]) else (0, 0)
        across, down = max(self.binning[0], 1), max(self.binning[1], 1)
        if self.image_size[0] and (width, height) != self.image_size:
            raise BadFrameError(
                f"the image is {width} x {height}, but its calibration, with its binning and region of interest, "
                f"is for {self.image_size[0]} x {self.image_size[1]}; publish the camera_info of this size"
            )
        # As image_geometry does it.
        window = np.array([(1 / across, 0, -x / across), (0, 1 / down, -y / down), (0, 0, 1)])
        k, _, p = self._matrices()
        matrices = {"k": tuple((window @ k).ravel()), "p": tuple((window @ p).ravel())}
        return replace(self, width=width, height=height, binning=(1, 1), region=(0, 0, 0, 0), **matrices)  # type: ignore[arg-type]

    def camera(self) -> Camera:
        return Camera.from_projection(self._matrices()[2], self.width, self.height)

    def rectify(self, image: Array) -> Array:
        return cv2.remap(image, *_maps(self), cv2.INTER_LINEAR)


@lru_cache(maxsize=4)
def _maps(calibration: Calibration) -> tuple[Array, Array]:
    k, r, p = calibration._matrices()
    model, given = calibration.model or "plumb_bob", np.trim_zeros(np.array(calibration.d, float), "b")
    if model not in _MODELS and len(given):
        raise BadFrameError(f"the distortion model {model!r} is not one of {', '.join(_MODELS)}; give rectified images")
    count = 4 if model in _FISHEYE else 14
    if len(given) > count:
        raise BadFrameError(f"the distortion model {model} does not have {len(given)} coefficients")
    make = cv2.fisheye.initUndistortRectifyMap if model in _FISHEYE else cv2.initUndistortRectifyMap
    first, second = make(
        k, np.pad(given, (0, count - len(given))), r, p[:, :3], (calibration.width, calibration.height), cv2.CV_16SC2
    )
    return first, second
