"""Results as the messages that the nodes publish. Each is built only if it is asked for."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.calibration import Calibration
from roadscene.classes import VOXEL_COLORS
from roadscene.colors import color_labels
from roadscene.config import Config
from roadscene.frame import Frame
from roadscene.geometry import apply, pose
from roadscene.grid import Measured, Voxels, occupied_indices
from roadscene.images import to_rgb
from roadscene.kernels import kernel
from roadscene.mapping import VoxelMap, floor_plan
from roadscene.maps import Depth, Segmentation
from roadscene.messages.camera_info import encode_camera_info
from roadscene.messages.cloud import encode_cloud, named, packed_colors
from roadscene.messages.frame_builder import Placement
from roadscene.messages.header import CAMERA_INFO, CLOUD, DISPARITY, IMAGE, OCCUPANCY, Fields, header
from roadscene.messages.image import encode_depth, encode_image
from roadscene.messages.poses import encode_pose
from roadscene.rig import KITTI_LIDAR_HEIGHT, Camera, Rig
from roadscene.ssc.obstacles import UNKNOWN, find_obstacles

Outputs = dict[str, Callable[[], Fields]]
STEREO_TOPICS = {
    "disparity": DISPARITY,
    "depth/camera_info": CAMERA_INFO,
    "depth/source": IMAGE,
    "depth/uncertainty": IMAGE,
    "depth/image": IMAGE,
    "points2": CLOUD,
}
SEGMENTATION_TOPICS = {"segmentation/confidence": IMAGE, "segmentation/labels": IMAGE, "segmentation/preview": IMAGE}
SSC_TOPICS = {"obstacles": CLOUD, "occupancy": OCCUPANCY, "voxels": CLOUD}
MAP_TOPICS = {"map/occupancy": OCCUPANCY, "map/voxels": CLOUD}
LATCHED_TOPICS = ("occupancy", "map/occupancy")
_VOXEL = np.dtype(
    [
        *((name, "f4") for name in ("x", "y", "z", "rgb")),
        *((name, "u1") for name in ("label", "confidence", "measured")),
    ],
    align=True,
)
_PACKED_VOXEL_COLORS = packed_colors(VOXEL_COLORS)


def stereo_outputs(frame: Frame, disparity: Array | None, depth: Depth | None, head: Fields, config: Config) -> Outputs:
    outputs: Outputs = {}
    camera, image = frame.rig.left, frame.left
    if disparity is not None:
        outputs["disparity"] = lambda: _disparity(disparity, frame.rig, head, config.stereo.disparities)
    if depth and camera:
        outputs["depth/camera_info"] = lambda: encode_camera_info(Calibration.of_rectified(camera), head)
        outputs["depth/source"] = lambda: encode_image(depth.source, head)
        outputs["depth/uncertainty"] = lambda: encode_depth(depth.uncertainty, head)
        outputs["depth/image"] = lambda: encode_depth(depth.metres, head)
        if image is not None:
            outputs["points2"] = lambda: _colored_points(depth.metres, image, camera, head)
    return outputs


def segmentation_outputs(segmentation: Segmentation, image: Array | None, head: Fields) -> Outputs:
    return {
        "segmentation/confidence": lambda: encode_image(segmentation.confidence, head),
        "segmentation/labels": lambda: encode_image(segmentation.labels, head),
        "segmentation/preview": lambda: encode_image(color_labels(segmentation.labels, image), head),
    }


def ssc_outputs(
    voxels: Voxels, stamp: int, placement: Placement, odom_from_base: Array | None, config: Config
) -> Outputs:
    head, frame_from_model = header(stamp, placement.frame), placement.frame_from_base @ voxels.base_from_model
    obstacles = cache(lambda: find_obstacles(voxels, config.vehicle.height))

    def occupancy() -> Fields:
        corner = pose((*voxels.grid.origin[:2], -KITTI_LIDAR_HEIGHT))
        if odom_from_base is None or placement.frame != config.base_frame:
            return _occupancy(obstacles().occupancy.T, frame_from_model @ corner, voxels.grid.voxel_size, head)
        cells, origin = _aligned(
            obstacles().occupancy, odom_from_base @ voxels.base_from_model @ corner, voxels.grid.voxel_size
        )
        return _occupancy(cells, origin, voxels.grid.voxel_size, header(stamp, config.odom_frame))

    return {
        "obstacles": lambda: _voxel_cloud(voxels, obstacles().voxels, frame_from_model, head),
        "occupancy": occupancy,
        "voxels": lambda: _voxel_cloud(voxels, occupied_indices(voxels.labels), frame_from_model, head),
    }


def map_outputs(take: Callable[[], VoxelMap], stamp: int, config: Config) -> Outputs:
    head, voxel_map = header(stamp, config.odom_frame), cache(take)

    def occupancy() -> Fields:
        plan = floor_plan(voxel_map(), config.vehicle.height)
        return _occupancy(plan.cells.T, pose(plan.origin), plan.resolution, head)

    def voxels() -> Fields:
        found = voxel_map()
        values = found.labels.copy(), (255.4 * found.probabilities).astype(np.uint8), found.measured
        return _cloud(found.cells["index"].copy(), np.eye(3, 4) * found.voxel_size, values, head)

    return {"map/occupancy": occupancy, "map/voxels": voxels}


def all_unknown(occupancy: Fields) -> Fields:
    return occupancy | {"data": np.full_like(occupancy["data"], UNKNOWN)}


def _disparity(pixels: Array, rig: Rig, head: Fields, disparities: int) -> Fields:
    """As stereo_image_proc has it: corrected for the principal points, and unknown below `min_disparity`."""
    offset = rig.depth_from_disparity[1] if rig.has_stereo else 0.0
    corrected = np.where(pixels > 0, pixels - np.float32(offset), np.float32(-offset - 1))
    height, width = pixels.shape
    return {
        "header": head,
        "image": encode_image(corrected, head),
        "f": float(rig.left.fx) if rig.left else 0.0,
        "t": float(rig.baseline or 0),
        "valid_window": {"width": width, "height": height},
        "min_disparity": 0.0 - offset,
        "max_disparity": disparities - 1.0 - offset,
        "delta_d": 1 / 16,
    }


def _colored_points(metres: Array, image: Array, camera: Camera, head: Fields) -> Fields:
    points, depth = np.empty((*metres.shape, 4), np.float32), np.where(metres > 0, metres, np.float32(np.nan))
    points[..., 0] = camera.rays_at(np.arange(camera.width), np.array(0))[:, 0] * depth
    points[..., 1] = camera.rays_at(np.array(0), np.arange(camera.height))[:, 1:2] * depth
    points[..., 2], points[..., 3] = depth, packed_colors(to_rgb(image))
    return encode_cloud(named(points, "x", "y", "z", "rgb"), head, dense=False)


def _voxel_cloud(voxels: Voxels, indices: Array, frame_from_model: Array, head: Fields) -> Fields:
    frame_from_index, values = voxels.grid.metres_from_index(frame_from_model), voxels.at(indices)
    return _cloud(indices, frame_from_index, (values[0], values[1], values[2] == Measured.OCCUPIED), head)


def _cloud(indices: Array, frame_from_index: Array, values: tuple[Array, Array, Array], head: Fields) -> Fields:
    cloud = np.zeros(len(indices), _VOXEL)
    _fill_cloud(cloud, indices, frame_from_index, *values, _PACKED_VOXEL_COLORS)
    return encode_cloud(cloud, head)


@kernel
def _fill_cloud(
    cloud: Array, indices: Array, matrix: Array, labels: Array, confidence: Array, measured: Array, colors: Array
) -> None:
    for row in range(len(cloud)):
        point = cloud[row]
        point["x"], point["y"], point["z"] = apply(
            matrix, indices[row, 0] + 0.5, indices[row, 1] + 0.5, indices[row, 2] + 0.5
        )
        point["rgb"], point["label"] = colors[labels[row]], labels[row]
        point["confidence"], point["measured"] = confidence[row], measured[row]


def _aligned(occupancy: Array, odom_from_corner: Array, size: float) -> tuple[Array, Array]:
    """Resample [x, y] cells as [y, x] along the axes of `odom`, because Nav2 ignores a grid's orientation."""
    turn, corner = odom_from_corner[:2, :2], odom_from_corner[:2, 3] / size
    corners = corner + np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * occupancy.shape @ turn.T
    low = np.floor(corners.min(axis=0))
    width, height = np.ceil(corners.max(axis=0) - low).astype(int).tolist()
    matrix = np.column_stack([turn, corner - low + turn @ (0.5, 0.5) - 0.5])
    cells = cv2.warpAffine(
        occupancy.T.astype(np.int16), matrix, (width, height), flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,)
    )
    # Sampling a turned grid passes over some cells, and an obstacle must not be one of them.
    columns, rows = np.rint(np.argwhere(occupancy > 0) @ turn.T + matrix[:, 2]).astype(int).T
    cells[rows.clip(0, height - 1), columns.clip(0, width - 1)] = occupancy.max()
    return cells.astype(np.int8), pose((*low * size, odom_from_corner[2, 3]))


def _occupancy(cells: Array, origin: Array, size: float, head: Fields) -> Fields:
    position, orientation = encode_pose(origin)
    info = {"resolution": size, "width": cells.shape[1], "height": cells.shape[0], "map_load_time": head["stamp"]}
    return {
        "header": head,
        "info": info | {"origin": {"position": position, "orientation": orientation}},
        "data": cells,
    }
