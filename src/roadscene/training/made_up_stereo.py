"""Depth as a stereo pair might have given it, made from a scan. With it, any lidar drive teaches the cameras' case."""

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.depth.projection import project
from roadscene.depth.triangulation import triangulate
from roadscene.maps import Depth, Disparity
from roadscene.rig import Camera, Rig

CAMERA = Camera(360.0, 360.0, 310.0, 90.0, 620, 188)
_EDGE = 1.25  # The ratio of disparities from which neighbours are on different surfaces


def stereo_from_scan(points: Array, camera_from_lidar: Array, random: Generator) -> Depth:
    """Return depth for CAMERA, with a matcher's faults: errors in patches, fattened edges and holes."""
    rig = Rig(CAMERA, CAMERA, random.uniform(0.5, 1.3))  # At half KITTI's size, about twice its baseline is as sharp
    sparse = project(points, CAMERA, camera_from_lidar).as_map(CAMERA) * np.float32(rig.depth_from_disparity[0])
    weights = cv2.GaussianBlur((sparse > 0).astype(np.float32), (7, 15), sigmaX=1.2, sigmaY=2.0)
    smooth = cv2.GaussianBlur(sparse, (7, 15), sigmaX=1.2, sigmaY=2.0) / np.maximum(weights, 1e-9)
    nearest = cv2.dilate(sparse, np.ones((3, 5), np.uint8))

    def patches(side: int) -> Array:
        coarse = random.normal(size=(CAMERA.height // side + 2, CAMERA.width // side + 2)).astype(np.float32)
        return cv2.resize(coarse, (CAMERA.width, CAMERA.height))

    pixels = np.where(nearest > _EDGE * smooth, nearest, smooth)
    pixels += random.uniform(0.6, 1.5) * (0.3 * patches(3) + 0.25 * patches(12) + 0.15 * patches(80))
    pixels[(weights < 0.004) | (patches(10) > random.uniform(0.7, 1.8))] = 0
    confidence = np.clip(212 + 18 * patches(6), 1, 255).astype(np.uint8)
    return triangulate(Disparity(pixels.astype(np.float32), confidence), rig)
