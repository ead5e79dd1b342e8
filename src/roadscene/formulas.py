"""Arithmetic that is written once, for the CPU's kernels on single numbers and for the GPU on whole tensors.

A formula has no branches. It uses operators, `abs`, other formulas and the functions here.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import overload, register_jitable

Value = Any
"""A number inside a kernel, or a tensor."""
Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"forceinline": True, "error_model": "numpy"}


def formula(function: Function) -> Function:
    return cast(Function, register_jitable(**_OPTIONS)(function))


def where(condition: Value, chosen: Value, otherwise: Value) -> Value:
    import torch

    return torch.where(condition, chosen, otherwise)


def floor(value: Value) -> Value:
    return value.floor()


def sqrt(value: Value) -> Value:
    return value.sqrt()


def _in_kernels(function: Callable[..., Value], for_numbers: Callable[..., Value]) -> None:
    overload(function, jit_options=_OPTIONS, strict=False)(lambda *_: for_numbers)


_in_kernels(where, lambda condition, chosen, otherwise: chosen if condition else otherwise)
_in_kernels(floor, lambda value: np.floor(value))
_in_kernels(sqrt, lambda value: np.sqrt(value))


@formula
def smaller(a: Value, b: Value) -> Value:
    return where(b < a, b, a)


@formula
def larger(a: Value, b: Value) -> Value:
    return where(b > a, b, a)
