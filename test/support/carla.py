"""Frames as the messages that CARLA sends for config/carla's sensors, through ros-bridge or natively."""

import json
from pathlib import Path

import numpy as np

from roadscene.calibration import Calibration
from roadscene.classes import IMAGE_COLORS
from roadscene.geometry import BODY_FROM_OPTICAL, pose
from roadscene.messages.camera_info import encode_camera_info
from roadscene.messages.cloud import encode_cloud, named
from roadscene.messages.header import CAMERA_INFO, CLOUD, IMAGE, ODOMETRY, TRANSFORM, header
from roadscene.messages.image import encode_image
from roadscene.messages.poses import encode_odometry, encode_transform
from roadscene.rig import Camera, Rig

CONFIGS = Path(__file__).parents[2] / "config/carla"
TICK = 50_000_000


def sensors(interface):
    if interface == "bridge":
        listed = json.loads((CONFIGS / "objects.json").read_text())["objects"][0]["sensors"]
    else:
        listed = [found | found["attributes"] for found in json.loads((CONFIGS / "stack.json").read_text())["sensors"]]
    return {sensor["id"]: sensor for sensor in listed if "spawn_point" in sensor}


def _mount(sensor):
    return pose([sensor["spawn_point"][axis] for axis in "xyz"])


def rig_of(interface):
    left, right, lidar = map(sensors(interface).get, ("left", "right", "lidar"))
    width, height = left["image_size_x"], left["image_size_y"]
    focal = width / 2 / np.tan(np.radians(left["fov"] / 2))
    camera, baseline = Camera(focal, focal, width / 2, height / 2, width, height), (_mount(left) - _mount(right))[1, 3]
    return Rig(camera, camera, baseline, _mount(left) @ BODY_FROM_OPTICAL, _mount(lidar), on_road=True)


def _bgra(rgb, head):
    values = np.dstack([rgb[..., ::-1], np.full(rgb.shape[:2], 255)]).astype(np.uint8)
    return encode_image(values, head) | {"encoding": "bgra8"}


def messages(frame, interface, stamp):
    """Yield the topic, type and fields of two ticks' messages. The lidar turns half round in each."""
    native, camera = interface == "native", frame.rig.left
    prefix = "" if native else "hero/"
    for name, sensor in sensors(interface).items():
        mount = _mount(sensor) @ (np.eye(4) if native or name == "lidar" else BODY_FROM_OPTICAL)
        yield "mounts", TRANSFORM, encode_transform(mount, header(stamp, "hero"), prefix + name)
    for time, half in ((stamp - TICK, frame.scan[:, 1] < 0), (stamp, frame.scan[:, 1] >= 0)):
        if not native:
            yield "carla/hero/odometry", ODOMETRY, encode_odometry(frame.odom_from_base, header(time, "map"), "hero")
        cloud = encode_cloud(named(frame.scan[half], "x", "y", "z", "intensity"), header(time, prefix + "lidar"))
        yield "carla/hero/lidar" + "/point_cloud" * native, CLOUD, cloud

    metres, labels = np.where(frame.truth.depth() > 0, frame.truth.depth(), np.float32(1000)), frame.truth.labels()
    packed = np.rint(metres.astype(float) / 1000 * (2**24 - 1)).astype("<u4")[..., None].view(np.uint8)[..., :3]
    tags = np.dstack([labels + 1, 0 * labels, 0 * labels])
    focal = camera.width / (2 * np.tan(sensors(interface)["left"]["fov"]) * np.pi / 360) if native else camera.fx
    stated = Calibration.of_rectified(Camera(focal, focal, camera.cx, camera.cy, camera.width, camera.height))
    images = {"left": frame.left, "right": frame.right, "depth": packed}
    for name, image in (images | {"semantic_segmentation": tags if native else IMAGE_COLORS[labels]}).items():
        head = header(stamp, prefix + name)
        yield f"carla/hero/{name}/camera_info", CAMERA_INFO, encode_camera_info(stated, head)
        plain = name == "depth" and not native
        yield f"carla/hero/{name}/image", IMAGE, encode_image(metres, head) if plain else _bgra(image, head)
