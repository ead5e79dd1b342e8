"""Compiling hot loops and spreading them over threads.

Kernels release the GIL and run on an ordinary thread pool. Numba's own pools either abort when two threads call
them at once or spin while idle, which takes a core from the other nodes.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np

from roadscene.kernel_cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk."""
    return _compiled(function)


def float_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they run in vectors."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compiled(function: Function, **options: Any) -> Function:
    folder, usual = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)  # Read as the function is wrapped, and not meant for other packages
    try:
        return cast(Function, numba.njit(cache=bool(folder), nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = usual


def inline(function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@inline
def quick_exp(value: float) -> np.float32:
    """Approximate exp of a value up to 0 within 0.005, in a form that vectorises."""
    result = max(np.float32(1) + np.float32(value) * np.float32(1 / 64), np.float32(0.5))
    for _ in range(6):
        result *= result
    return result


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split_rows(height: int, parts: int) -> list[tuple[int, int]]:
    """Return (first, stop) of `parts` nearly equal bands of rows."""
    return list(pairwise(part * height // parts for part in range(parts + 1)))


class Workers:
    """A pool of `threads` threads; 0 means one per usable core."""

    def __init__(self, threads: int = 0) -> None:
        self.count = threads or usable_cores()
        self._pool = ThreadPoolExecutor(self.count)

    def map(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        return list((self._pool.map if self.count > 1 else map)(function, items))

    def over_rows(self, function: Callable[..., None], height: int, *arguments: Any) -> None:
        """Call `function(first, stop, *arguments)` on one band of rows per thread."""
        self.map(lambda rows: function(*rows, *arguments), split_rows(height, self.count))
