"""Running a stage of a task on the GPU as one CUDA graph, and keeping its results there for the next stage."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
import torch
import triton
from torch import Tensor, nn

from roadscene.arrays import Array

DEVICE = torch.device("cpu" if triton.knobs.runtime.interpret else "cuda")
"""Triton's interpreter takes the CPU's tensors."""
_KEPT_GRAPHS = 4
_FEWEST_ROWS = 1024
_busy = threading.Lock()
_stages: WeakSet["Stage"] = WeakSet()


class _Graph(NamedTuple):
    inputs: list[Tensor]
    run: Callable[[], Sequence[Tensor]]


class Stage:
    """Wraps a function of tensors as one of arrays. The function must not read a tensor's values on the host.

    Arguments may be nested in tuples. Those that are not arrays are constants, and each new set of constants and shapes
    is captured anew. An array that a stage has just returned is not uploaded again, so it must not have been changed.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self._function = function
        self._graphs: dict[Hashable, _Graph] = {}
        self._results: list[tuple[Array, Tensor]] = []
        with _busy:
            _stages.add(self)

    @torch.no_grad()
    def __call__(self, *arguments: Any) -> list[Array]:
        arrays = list(_arrays_in(arguments))
        key = _replaced(arguments, ((array.shape, array.dtype) for array in arrays))
        with _busy:
            given = [self._tensor(array) for array in arrays]
            graph = self._graphs.pop(key) if key in self._graphs else self._capture(arguments, given)
            self._graphs[key] = graph  # The one used longest ago stays first
            if len(self._graphs) > _KEPT_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            for target, source in zip(graph.inputs, given, strict=True):
                target.copy_(source, non_blocking=True)
            outputs = graph.run()
            downloads = [output.to("cpu", non_blocking=True, copy=True) for output in outputs]
            if DEVICE.type == "cuda":
                torch.cuda.current_stream().synchronize()
            self._results = [(host.numpy(), output) for host, output in zip(downloads, outputs, strict=True)]
            return [array for array, _ in self._results]

    @staticmethod
    def _tensor(array: Array) -> Tensor:
        resident = (tensor for stage in _stages for result, tensor in stage._results if result is array)
        return next(resident, torch.from_numpy(np.require(array, requirements=["C", "W"])))

    def _capture(self, arguments: tuple[Any, ...], given: list[Tensor]) -> _Graph:
        inputs = [tensor.to(DEVICE, copy=True) for tensor in given]
        arguments = _replaced(arguments, iter(inputs))

        def run() -> list[Tensor]:
            return [output.contiguous() for output in self._function(*arguments)]

        if DEVICE.type != "cuda":
            return _Graph(inputs, run)
        # Compiling and choosing algorithms cannot be captured, so a first run does that, on a stream of its own.
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            run()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = run()

        def replay() -> list[Tensor]:
            graph.replay()
            return outputs

        return _Graph(inputs, replay)


def _arrays_in(arguments: Any) -> Iterator[Array]:
    if isinstance(arguments, np.ndarray):
        yield arguments
    for part in arguments if isinstance(arguments, tuple) else ():
        yield from _arrays_in(part)


def _replaced(arguments: Any, substitutes: Iterator[Any]) -> Any:
    if isinstance(arguments, tuple):
        return tuple(_replaced(part, substitutes) for part in arguments)
    return next(substitutes) if isinstance(arguments, np.ndarray) else arguments


def constant(values: Array) -> Tensor:
    return torch.tensor(values, device=DEVICE)


def padded(rows: Array, value: float) -> Array:
    """Lengthen an array to a power of two, so that scans of any length share a few graphs."""
    spare = max(triton.next_power_of_2(len(rows)), _FEWEST_ROWS) - len(rows)
    return np.pad(rows, [(0, spare)] + [(0, 0)] * (rows.ndim - 1), constant_values=value)


def nearest_known(known: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Return the index of the last true value up to each place, or -1, and of the first from it on, or the length."""
    length = known.shape[axis]
    places = torch.arange(length, device=known.device).view([-1] + [1] * (known.ndim - 1 - axis))
    before = torch.where(known, places, -1).cummax(axis).values
    return before, torch.where(known, places, length).flip(axis).cummin(axis).values.flip(axis)


def in_half_precision(network: nn.Module) -> Callable[[Tensor], Any]:
    """Fold the network's batch norms into its convolutions, and move it to the GPU."""
    for block in list(network.eval().modules()):
        match list(block.children()) if isinstance(block, nn.Sequential) else []:
            case [nn.Conv2d() as convolution, nn.BatchNorm2d() as norm, *_]:
                block.set_submodule("0", nn.utils.fuse_conv_bn_eval(convolution, norm))
                block.set_submodule("1", nn.Identity())
    for layer in network.to(DEVICE).modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.half().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(batch: Tensor) -> Any:
        with torch.autocast(DEVICE.type, torch.float16, cache_enabled=False):
            return network(batch)

    return run
