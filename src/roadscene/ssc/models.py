"""The two kinds of completion model, behind one interface."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roadscene.arrays import Array
from roadscene.classes import VOXEL_CLASSES
from roadscene.config import Config
from roadscene.errors import RoadsceneError, require_extra
from roadscene.grid import LAYERS
from roadscene.kernels import Workers
from roadscene.models.card import ONNX, QUANTISED, SHIPPED, read_card, task_folder
from roadscene.models.runtime import Network, OnnxNetwork
from roadscene.ssc import decoding
from roadscene.ssc.evidence import Evidence


class Prediction(NamedTuple):
    logits: Array
    """[x / 2, y / 2, 4 * LAYERS]: how likely each voxel of each pillar is to be occupied."""
    classify: Callable[[Array, tuple[Array, Array], Array, Array], None]
    """Takes the occupied voxels, `seen` and `support` as `decoding.classify` does, and the labels to fill."""


class PillarModel:
    thresholds = staticmethod(decoding.occupancy_thresholds)

    def __init__(self, network: Network, name: Path, workers: Workers) -> None:
        self._network, self._name, self._workers = network, name, workers

    def __call__(self, evidence: Evidence) -> Prediction:
        outputs = self._network(evidence.pillars(self._workers)[None])
        width, plan = outputs[-1].shape[-1], (1, *evidence.cover.shape[:2])
        if [output.shape for output in outputs] != [
            (*plan, 4 * LAYERS),
            (*plan, width),
            (LAYERS, len(VOXEL_CLASSES) - 1, width),
        ]:
            raise RoadsceneError(f"{self._name} does not give the outputs of a completion model")

        def classify(voxels: Array, seen: tuple[Array, Array], support: Array, labels: Array) -> None:
            self._workers.over_rows(
                decoding.classify, len(voxels), voxels, outputs[1][0], outputs[2], seen, support, labels
            )

        return Prediction(outputs[0][0], classify)


class LmscNetModel:
    def __init__(self, network: Network) -> None:
        self._network = network

    @staticmethod
    def thresholds(has_lidar: bool) -> Array:
        return np.zeros(LAYERS, np.float32)

    def __call__(self, evidence: Evidence) -> Prediction:
        occupied = np.moveaxis(
            (evidence.hits if evidence.hits.any() else evidence.cover.repeat(2, 0).repeat(2, 1)) > 0, 2, 0
        )
        logits = self._network(np.ascontiguousarray(occupied[None], np.float32))[0][0]
        margins, (rows, columns, _) = logits[1:].max(axis=0) - logits[0], evidence.cover.shape

        def classify(voxels: Array, seen: tuple[Array, Array], support: Array, labels: Array) -> None:
            x, y, z = voxels.T
            scores = logits[1:, z, x, y].T + support[seen[0]] * decoding.trust_in(seen[1])[:, None]
            labels[x, y, z] = 1 + scores.argmax(axis=1)

        return Prediction(
            margins.reshape(LAYERS, rows, 2, columns, 2).transpose(1, 3, 2, 4, 0).reshape(rows, columns, -1), classify
        )


def model_path(config: Config) -> Path:
    path = task_folder(Path(config.ssc.model), "ssc") if config.ssc.model else SHIPPED / "ssc"
    if not path.exists():
        raise RoadsceneError(f"the completion model {path} does not exist")
    return path


def load_model(path: Path, config: Config, workers: Workers) -> PillarModel | LmscNetModel:
    if path.is_file() and path.suffix != ".onnx":
        require_extra("torch", "torch", "An LMSCNet checkpoint")
        from roadscene.models.layers import TorchNetwork
        from roadscene.ssc.lmscnet import load_checkpoint

        return LmscNetModel(TorchNetwork(load_checkpoint(path), config.threads, config.device))
    folder, file = (path.parent, path) if path.is_file() else (path, path / ONNX)
    if path.is_dir() and config.device in ("auto", "cpu") and (path / QUANTISED).is_file():
        file = path / QUANTISED
    card, network = read_card(folder, "ssc"), OnnxNetwork(file, config.threads, config.device)
    return LmscNetModel(network) if card.architecture == "lmscnet" else PillarModel(network, file, workers)
