"""Running a network through ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path

import onnxruntime
from llvmlite.binding import get_host_cpu_features

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError
from roadscene.kernels import usable_cores

Network = Callable[[Array], list[Array]]
_CUDA = "CUDAExecutionProvider"
_PROVIDERS = {"cuda": [_CUDA], "onnx-cuda": [_CUDA], "onnx-tensorrt": ["TensorrtExecutionProvider", _CUDA]}


class OnnxNetwork:
    """A network with one input."""

    def __init__(self, path: Path, threads: int = 0, device: str = "auto") -> None:
        providers = _PROVIDERS.get(device, ["CPUExecutionProvider"])
        if providers[0] not in onnxruntime.get_available_providers():
            raise RoadsceneError(f"--device {device} needs onnxruntime-gpu in place of onnxruntime, to run {path}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or usable_cores()
        options.log_severity_level = 4  # Its errors reach the user once, as exceptions
        # Idle threads that spin would take the cores from the next task.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without VNNI, x86 lets 8-bit products saturate unless it is told to take a slower path.
        has_vnni = any(get_host_cpu_features().get(name) for name in ("avx512vnni", "avxvnni"))
        options.add_session_config_entry("session.x64quantprecision", "0" if has_vnni else "1")
        self._path = path
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers)
        except Exception as error:  # Its exceptions share no narrower base
            raise RoadsceneError(f"cannot load {path}, which is missing or damaged: {error}") from error
        if providers[0] not in self._session.get_providers():  # It would go on without, on the CPU
            raise RoadsceneError(
                f"ONNX Runtime cannot start its {providers[0]}; check the NVIDIA libraries that it needs"
            )
        if len(inputs := self._session.get_inputs()) != 1:
            raise RoadsceneError(f"{path} has {len(inputs)} inputs, and must have one")
        self._input: str = inputs[0].name
        self.input_shape: list[int | None] = [side if isinstance(side, int) else None for side in inputs[0].shape]

    def __call__(self, batch: Array) -> list[Array]:
        try:
            outputs: list[Array] = self._session.run(None, {self._input: batch})
        except Exception as error:
            raise RoadsceneError(f"{self._path} does not take the input that its card describes: {error}") from error
        return outputs
