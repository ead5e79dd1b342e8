"""From measurements that have been placed in the model's frame to the completed grids."""

from typing import NamedTuple

import numpy as np

from roadscene.arrays import Array
from roadscene.grid import Grid, occupied_indices
from roadscene.kernels import Workers
from roadscene.maps import Depth, Segmentation
from roadscene.rig import Camera
from roadscene.ssc import decoding
from roadscene.ssc.evidence import gather_evidence
from roadscene.ssc.models import LmscNetModel, PillarModel
from roadscene.ssc.visibility import seen_classes


class Measurements(NamedTuple):
    """Each comes with `model_from_sensor`. There is a lidar, or depth, or both."""

    lidar: tuple[Array, Array] | None
    depth: tuple[Depth, Camera, Array] | None
    segmentation: tuple[Segmentation, Camera, Array] | None


def complete(model: PillarModel | LmscNetModel, workers: Workers, grid: Grid, given: Measurements) -> list[Array]:
    """Return the labels, the confidence and what was measured, as `Voxels` holds them."""
    evidence, has_lidar = gather_evidence(grid, given.lidar, given.depth, workers), given.lidar is not None
    prediction, outputs = model(evidence), tuple(np.empty(grid.shape, np.uint8) for _ in range(3))
    guesses = (prediction.logits, model.thresholds(has_lidar))
    measured = (evidence.hits, evidence.crossed, evidence.surfaces)
    workers.over_rows(decoding.decide_occupancy, grid.shape[0], *guesses, *measured, outputs)
    occupied = occupied_indices(outputs[0])
    unseen = np.zeros(len(occupied), np.uint8)
    seen = seen_classes(occupied, grid, *given.segmentation) if given.segmentation else (unseen, unseen)
    prediction.classify(occupied, seen, decoding.pixel_support(has_lidar), outputs[0])
    return list(outputs)
