"""What the sensors saw at one moment."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import IMAGE_CLASSES
from roadscene.errors import BadFrameError
from roadscene.images import check_image, check_pair
from roadscene.rig import Rig

Loader = Callable[[], Array]
NANOSECONDS = 1_000_000_000


@dataclass(frozen=True)
class Truth:
    """Each part that the recording has is a function that loads it."""

    disparity: Loader | None = None
    """[height, width] `float32` pixels, 0 unknown."""
    depth: Loader | None = None
    """[height, width] `float32` metres, 0 unknown."""
    labels: Loader | None = None
    """[height, width] `uint8` train ids, or IGNORE."""
    point_labels: Loader | None = None
    """[points] `uint8` learning ids, or UNCLASSIFIED."""
    voxels: Loader | None = None
    """[x, y, z] `uint8` on the default grid: FREE, a learning id, UNCLASSIFIED or IGNORE."""
    clear_scan: Array | None = None
    """The scan as recorded, where the frame's own has been thinned or put in weather."""
    is_benchmark: bool = False
    """Whether `voxels` is in SemanticKITTI's own files, which its official protocol applies to."""
    class_names: tuple[str, ...] = IMAGE_CLASSES
    """The name of each id in `labels`."""
    from_train_id: tuple[int, ...] | None = None
    """For a set with coarser classes of its own: the id in `labels` that each train id counts as."""


@dataclass(frozen=True)
class Stamps:
    """Nanoseconds, on the recording's clock."""

    left: int = 0
    right: int = 0
    scan: int = 0


@dataclass(frozen=True, eq=False)
class Frame:
    name: str = ""
    rig: Rig = field(default_factory=Rig)
    left: Array | None = None
    """Rectified `uint8` image: [height, width, 3] RGB, or [height, width] grey."""
    right: Array | None = None
    scan: Array | None = None
    """[points, 3 or more] `float32`: x, y and z in metres in the lidar's frame, then anything else."""
    stamps: Stamps = Stamps()
    odom_from_base: Array | None = None
    truth: Truth = Truth()
    depth: Array | None = None
    """A camera's own depth, which stands in for stereo: `float32` metres at the left camera's pixels, 0 unknown."""

    @property
    def stamp(self) -> int:
        return self.stamps.scan if self.left is None and self.depth is None else self.stamps.left

    def checked(self, sensors: Collection[str]) -> "Frame":
        """Return this frame with only these sensors and with its cameras' sizes, or raise `BadFrameError`."""
        left, right = (self.left, self.right) if "stereo" in sensors and self.left is not None else (None, None)
        rig, depth = self.rig, self.depth if "stereo" in sensors else None
        if depth is not None:
            if depth.ndim != 2 or (left is not None and depth.shape != left.shape[:2]):
                raise BadFrameError("depth must have one value for each pixel of the left image")
            rig, depth = replace(rig, left=rig.left and rig.left.for_image(depth)), np.require(depth, np.float32, "C")
        if left is not None:
            check_image(left)
            if right is not None:
                check_image(right)
                check_pair(left, right)
            rig = replace(
                rig, left=rig.left and rig.left.for_image(left), right=rig.right and rig.right.for_image(left)
            )
        scan = self.scan if "lidar" in sensors else None
        return replace(self, rig=rig, left=left, right=right, scan=scan, depth=depth)
