"""`completion.complete` on an NVIDIA GPU: voxelising, the network and decoding as one graph."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from roadscene import gpu
from roadscene.arrays import Array
from roadscene.classes import IS_GROUND, VOXEL_CLASSES
from roadscene.grid import Grid
from roadscene.models.card import WEIGHTS
from roadscene.models.layers import load_own_state
from roadscene.rig import Camera
from roadscene.ssc import decoding, visibility
from roadscene.ssc.completion import Measurements
from roadscene.ssc.evidence_cuda import gather_evidence
from roadscene.ssc.network import PillarNet, by_voxel
from roadscene.ssc.visibility_cuda import seen_classes


class CudaCompletion:
    def __init__(self, folder: Path) -> None:
        load_own_state(network := PillarNet(), folder / WEIGHTS)
        self._network, self._stage = gpu.in_half_precision(network), gpu.Stage(self._complete)
        self._thresholds = {has: gpu.constant(decoding.occupancy_thresholds(has)) for has in (False, True)}
        self._support = {has: gpu.constant(decoding.pixel_support(has)) for has in (False, True)}
        self._not_ground = gpu.constant(~IS_GROUND[1 : len(VOXEL_CLASSES)])

    def __call__(self, grid: Grid, given: Measurements) -> list[Array]:
        lidar = depth = labels = None
        if given.lidar:
            lidar = gpu.padded(given.lidar[0], np.nan), grid.index_from(given.lidar[1])
        if given.depth:
            maps, camera, model_from_camera = given.depth
            depth = (maps.metres, maps.source, maps.uncertainty), camera, grid.index_from(model_from_camera)
        if given.segmentation:
            found, camera, model_from_camera = given.segmentation
            labels = found.labels, found.confidence, camera, visibility.camera_from_index(grid, model_from_camera)
        return self._stage(grid, lidar, depth, labels)

    def _complete(
        self,
        grid: Grid,
        lidar: tuple[Tensor, Tensor] | None,
        depth: tuple[tuple[Tensor, ...], Camera, Tensor] | None,
        labels: tuple[Tensor, Tensor, Camera, Tensor] | None,
    ) -> list[Tensor]:
        evidence, has_lidar = gather_evidence(grid, lidar, depth), lidar is not None
        logits, features, class_weights = self._network(evidence.pillars()[None])
        logits = by_voxel(logits[0].float())
        below, likely = nn.functional.pad(evidence.crossed[..., :-1], (1, 0)), logits > self._thresholds[has_lidar]
        occupied, measured = decoding.decide(evidence.hits, evidence.surfaces, evidence.crossed, below, likely)
        steps = decoding.confidence_steps((-logits.abs()).exp(), logits, occupied, measured)

        by_pillar = nn.functional.linear(features[0].half(), class_weights.half().flatten(0, 1))
        scores = by_pillar[:, None, :, None].expand(-1, 2, -1, 2, -1).reshape(*grid.shape, -1)
        if labels:
            seen, sureness = seen_classes(occupied, grid.voxel_size, *labels)
            scores = torch.addcmul(scores, decoding.trust_in(sureness)[..., None], self._support[has_lidar][seen.int()])
        scores[:, :, 0].masked_fill_(~occupied[:, :, 1, None] & self._not_ground, -torch.inf)
        return [(scores.argmax(3).byte() + 1) * occupied, steps.byte() * decoding.CONFIDENCE_STEP, measured.byte()]
