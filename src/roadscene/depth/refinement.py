"""Refining disparity or depth with a network. It works in pixels of disparity, so it needs no calibration."""

from pathlib import Path

import cv2
import numpy as np

from roadscene.arrays import Array
from roadscene.depth.projection import Projected
from roadscene.depth.triangulation import MIN_DISPARITY
from roadscene.devices import uses_cuda
from roadscene.images import to_rgb
from roadscene.maps import Depth, Disparity, reciprocal
from roadscene.models.card import ONNX, WEIGHTS, read_card
from roadscene.models.runtime import Network, OnnxNetwork
from roadscene.rig import Rig
from roadscene.stereo.holes import extend_background

IMAGE_CHANNELS, ESTIMATE, STEREO, CHANNELS = 3, 12, 13, 14
"""The input is the image, then features of the depth, then the first estimate and stereo's own, in pixels."""
_STRIDE = 32
_VIRTUAL_BASELINE = 0.54
_BAND_PIXELS, _BAND_OVERLAP = 1_200_000, 96  # Larger images go through in bands of rows, to bound the memory


def pixels_per_inverse_metre(rig: Rig) -> float:
    """A single camera is given KITTI's baseline, to express its depth as disparity."""
    assert rig.left
    return rig.left.fx * (rig.baseline or _VIRTUAL_BASELINE)


def encode_stereo(image: Array, disparity: Disparity) -> Array:
    """Return the network's [CHANNELS, height, width] `float32` input for a stereo match alone."""
    return _encode(image, disparity.pixels, disparity.pixels, disparity.confidence, np.zeros_like(disparity.pixels))


def encode_fused(image: Array, depth: Depth, projected: Projected, disparity: Disparity | None, rig: Rig) -> Array:
    """Return the network's input for depth that was fused from a scan, with or without stereo."""
    assert rig.left
    scale = np.float32(pixels_per_inverse_metre(rig))
    estimate = scale * reciprocal(depth.metres)
    stereo, confidence = np.zeros_like(estimate), np.zeros(estimate.shape, np.uint8)
    if disparity:
        stereo = np.where(disparity.pixels > 0, disparity.pixels - np.float32(rig.depth_from_disparity[1]), 0)
        confidence = disparity.confidence
    return _encode(image, estimate, stereo, confidence, scale * projected.as_map(rig.left))


def _encode(image: Array, estimate: Array, stereo: Array, confidence: Array, returns: Array) -> Array:
    dense = extend_background(estimate)
    stereo = np.where(stereo > 0, stereo, dense)
    inputs = np.empty((CHANNELS, *dense.shape), np.float32)
    inputs[:IMAGE_CHANNELS] = np.moveaxis(to_rgb(image), 2, 0) / np.float32(64) - 1.7
    differences = [dense - cv2.blur(dense, (side, side)) for side in (5, 17, 55)] + [
        stereo - dense,
        (returns - dense) * (returns > 0),
    ]
    features = [np.log1p(dense) - 3, estimate > 0, confidence / np.float32(128), 3 * (returns > 0)]
    features += [3 * difference / (np.abs(difference) + 2) for difference in differences]
    for channel, feature in enumerate([*features, dense, stereo], IMAGE_CHANNELS):
        inputs[channel] = feature
    return inputs


class Refiner:
    """What the first estimate leaves unknown stays unknown."""

    def __init__(self, folder: Path, threads: int, device: str) -> None:
        self.card = read_card(folder, "depth")
        self._network: Network
        if uses_cuda(device) and (folder / WEIGHTS).is_file():
            from roadscene import gpu
            from roadscene.depth.network import SpadedNet
            from roadscene.models.layers import load_own_state

            load_own_state(network := SpadedNet(), folder / WEIGHTS)
            self._network = gpu.Stage(gpu.in_half_precision(network))
        else:
            self._network = OnnxNetwork(folder / ONNX, threads, device)

    def stereo(self, image: Array, disparity: Disparity) -> Disparity:
        pixels, _ = self._run(encode_stereo(image, disparity))
        known = (disparity.pixels > 0) & (pixels > 0)
        return Disparity(np.where(known, pixels, 0), disparity.confidence * known)

    def fused(self, image: Array, depth: Depth, projected: Projected, disparity: Disparity | None, rig: Rig) -> Depth:
        pixels, error = self._run(encode_fused(image, depth, projected, disparity, rig))
        known = (depth.metres > 0) & (pixels >= MIN_DISPARITY)
        inverse = reciprocal(pixels * known)
        metres = np.float32(pixels_per_inverse_metre(rig)) * inverse
        # The network gives the mean absolute error of a Laplace distribution.
        return Depth(metres, depth.source * known, np.float32(np.sqrt(2)) * error * metres * inverse)

    def _run(self, inputs: Array) -> Array:
        _, height, width = inputs.shape
        outputs, rows = np.empty((2, height, width), np.float32), max(_BAND_PIXELS // width, _BAND_OVERLAP)
        for first in range(0, height, rows):
            top = max(first - _BAND_OVERLAP, 0)
            band = inputs[None, :, top : first + rows + _BAND_OVERLAP]
            padded = np.pad(band, [(0, 0), (0, 0), (0, -band.shape[2] % _STRIDE), (0, -width % _STRIDE)], "edge")
            for output, found in zip(outputs, self._network(padded), strict=True):
                output[first : first + rows] = found[0, first - top : min(first + rows, height) - top, :width]
        return outputs
