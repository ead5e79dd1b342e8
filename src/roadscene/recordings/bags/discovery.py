"""Finding the cameras and the lidar among a bag's topics."""

import re
from collections.abc import Callable

from roadscene.config import Topics
from roadscene.errors import RoadsceneError
from roadscene.messages.frame_builder import is_rectified
from roadscene.messages.header import CAMERA_INFO, CLOUD, COMPRESSED_IMAGE, IMAGE, frame_of
from roadscene.recordings.bags.bag import Bag

_SIDES = (
    ("left", "right"),
    ("Left", "Right"),
    ("LEFT", "RIGHT"),
    ("cam0", "cam1"),
    ("infra1", "infra2"),
    ("cam2", "cam3"),
    ("image_02", "image_03"),
)
_NOT_A_CAMERA = re.compile(
    r"depth|disparity|semantic|segmentation|confidence|(range|signal|reflec|nearir|intensity|noise|ambient)_image",
    re.IGNORECASE,
)
_NOT_DEPTH = re.compile(r"source|uncertainty|confidence|preview", re.IGNORECASE)
_NOT_A_LIDAR = re.compile(
    r"depth|(^|/)points2$|voxels$|obstacles$|(^|/)map|semantic|radar|cloud_registered", re.IGNORECASE
)
_PACKETS = {
    "VelodyneScan": "ros2 launch velodyne_pointcloud velodyne_transform_node-VLP16-launch.py (or your model's), "
    "and ros2 bag record /velodyne_points",
    "PacketMsg": "ros2 launch ouster_ros replay.launch.xml bag_file:=BAG, and ros2 bag record /ouster/points",
    "Packet": "the driver's converter, and ros2 bag record on its PointCloud2 topic",
    "PandarScan": "the driver's converter, and ros2 bag record on its PointCloud2 topic",
    "CustomMsg": "the Livox driver with xfer_format:=0, and ros2 bag record /livox/lidar",
}


def find_topics(bag: Bag, named: Topics, note: Callable[[str], None]) -> dict[str, str]:
    """Return the topic of each stream there is.

    They are `left`, `right`, `left_info`, `right_info`, `depth` and `scan`, and CARLA's `semantic` and `true_depth`.
    """
    images, found = bag.of_type(IMAGE, COMPRESSED_IMAGE), {}
    left, right = _named(named, "left_image", images), _named(named, "right_image", images)
    if left is None:
        left = _choose_camera([topic for topic in images if not _NOT_A_CAMERA.search(topic)], right)
    if left:
        found["left"] = left
        if right := right or _partner(left, images):
            found["right"] = right
    for side, image in list(found.items()):
        if info := _named(named, f"{side}_info", bag.of_type(CAMERA_INFO)) or _camera_info(bag, image):
            found[f"{side}_info"] = info

    found |= _depth_topics(bag, named, found, note)
    if left and len(semantic := [topic for topic in images if "semantic_segmentation" in topic]) == 1:
        found["semantic"] = semantic[0]

    clouds = bag.of_type(CLOUD)
    lidars = [topic for topic in clouds if not _NOT_A_LIDAR.search(topic)] or (clouds if not found else [])
    if scan := _named(named, "points", clouds) or _only(lidars, "lidars", "--lidar-topic"):
        found["scan"] = scan
    elif advice := _packet_advice(bag):
        if not found:
            raise RoadsceneError(advice)
        note(advice)
    if not found:
        listed = ", ".join(f"{name} ({topic.type})" for name, topic in sorted(bag.topics.items())) or "none"
        raise RoadsceneError(f"{bag.path} has no camera images and no point clouds. Its topics: {listed}")
    return found


def _depth_topics(bag: Bag, named: Topics, found: dict[str, str], note: Callable[[str], None]) -> dict[str, str]:
    """A camera's own depth is used if it is named, or if there is no pair and it is aligned with the image."""
    depths = [topic for topic in bag.of_type(IMAGE) if "depth" in topic and not _NOT_DEPTH.search(topic)]
    chosen = _named(named, "depth_image", bag.of_type(IMAGE))
    if not chosen and "left" in found and (true := [topic for topic in depths if topic.startswith("/carla/")]):
        return {"true_depth": true[0]} if len(true) == 1 else {}
    if not chosen and "right" in found:
        return {}
    candidates = [chosen] if chosen else depths
    if "left" in found and candidates:
        picture = bag.first(found["left"])
        aligned = [
            topic for topic in candidates if picture and frame_of(bag.first(topic) or picture) == frame_of(picture)
        ]
        if not aligned:
            problem = f"{candidates[0]} is not aligned with {found['left']}; record the depth that is in its frame"
            if chosen:
                raise RoadsceneError(problem)
            note(f"Depth is left out: {problem}.")
        candidates = aligned
    if not (depth := _only(candidates, "depth images", "--depth-topic")):
        return {}
    info = found.get("left_info") or _named(named, "depth_info", bag.of_type(CAMERA_INFO)) or _camera_info(bag, depth)
    found.pop("right", None)
    return {"depth": depth} | ({"left_info": info} if info else {})


def _named(topics: Topics, setting: str, available: list[str]) -> str | None:
    """Return the topic that the user chose, if any."""
    name = getattr(topics, setting)
    if name == getattr(Topics(), setting):
        return None
    matches = [topic for topic in available if topic.lstrip("/") == name.lstrip("/")]
    if not matches:
        raise RoadsceneError(
            f"the bag has no such topic as {name}; of that type it has: {', '.join(available) or 'none'}"
        )
    return matches[0]


def _only(candidates: list[str], kind: str, option: str) -> str | None:
    if len(candidates) > 1:
        raise RoadsceneError(f"the bag has several {kind}; choose one with {option}: {', '.join(candidates)}")
    return candidates[0] if candidates else None


def _partner(left: str, images: list[str]) -> str | None:
    """`front_left/left/image` pairs with `front_left/right/image`: the last mention of a side counts first."""
    for side, other in _SIDES:
        before, found, after = left.rpartition(side)
        for candidate in (before + other + after, left.replace(side, other)) if found else ():
            if candidate in images:
                return candidate
    return None


def _choose_camera(images: list[str], right: str | None) -> str | None:
    """Prefer a pair to single cameras. Of one camera's topics, prefer rectified, then colour, then uncompressed."""
    lefts = [topic for topic in images if (partner := _partner(topic, images)) and right in (None, partner)]
    best: dict[str, str] = {}
    for topic in sorted(lefts or images, key=lambda name: (not is_rectified(name), "color" not in name, len(name))):
        camera = re.sub(r"(_raw|_gray)?(/(color|gray|rect|raw))*/?(image\w*)?(/compressed)?$", "", topic)
        best.setdefault(camera, topic)
    return _only(sorted(best.values()), "stereo pairs" if lefts else "cameras", "--left-topic")


def _camera_info(bag: Bag, image: str) -> str | None:
    infos = bag.of_type(CAMERA_INFO)
    beside = [
        info for info in infos if image.startswith(re.sub(r"(camera_)?info$", "", info)) and info.endswith("info")
    ]
    if beside:
        return max(beside, key=len)
    picture = bag.first(image) if infos else None
    same_frame = [
        info for info in infos if picture and (message := bag.first(info)) and frame_of(message) == frame_of(picture)
    ]
    return same_frame[0] if len(same_frame) == 1 else None


def _packet_advice(bag: Bag) -> str | None:
    for name, topic in sorted(bag.topics.items(), key=lambda item: "imu" in item[0]):
        if remedy := next((remedy for ending, remedy in _PACKETS.items() if topic.type.endswith(ending)), None):
            return f"{name} holds raw lidar packets, not point clouds. To record clouds, play the bag with: {remedy}"
    return None
