"""Unsigned integer vectors for Numba. LLVM lowers them to the host's registers (AVX2, AVX-512, NEON).

A vector's length must be known when a kernel is compiled, so it travels in a type: `shape(n)` is a tuple with an
item per 64 lanes. Numba then compiles and caches one version of a kernel for each length.

The second operand of any operation may be a scalar, which is repeated in every lane. Bounds are never checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

BLOCK = 64
Shape = tuple[int, ...]
Vector = Any
_Typed = tuple[Any, Callable[..., Any]]
_INDEX = ir.IntType(32)


def shape(lanes: int) -> Shape:
    """Return the shape of the shortest vector with at least this many lanes."""
    return (0,) * -(-lanes // BLOCK)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.count)


@extending.register_model(Lanes)
class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _intrinsic(definition: Callable[..., _Typed]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = extending.intrinsic(definition)
    return compiled


def _shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(list(order)))


def _as_vector(context: Any, builder: Any, value: Any, value_type: Any, lanes: Lanes) -> Any:
    if isinstance(value_type, Lanes):
        return value
    scalar = context.cast(builder, value, value_type, lanes.dtype)
    first = builder.insert_element(lanes.llvm(ir.Undefined), scalar, _INDEX(0))
    return _shuffle(builder, first, first, [0] * lanes.count)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    vector = values[0].type
    signature = ir.FunctionType(result, [value.type for value in values])
    full_name = f"llvm.{name}.v{vector.count}i{vector.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), values)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: Lanes) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), lanes.llvm.as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any, shape: Any) -> _Typed:
    """Read a vector from a contiguous array, starting at a flat index."""
    lanes = Lanes(array.dtype, BLOCK * shape.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values[0], values[1], lanes), align=1, typ=lanes.llvm)

    return lanes(array, types.intp, shape), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> _Typed:
    """Write a vector into a contiguous array, starting at a flat index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, array, values[0], values[1], lanes), align=1)

    return types.void(array, types.intp, Lanes(array.dtype, lanes.count)), emit


@_intrinsic
def splat(_: Any, value: Any, shape: Any) -> _Typed:
    """Repeat a scalar in every lane."""
    lanes = Lanes(value, BLOCK * shape.count)
    return lanes(value, shape), lambda context, builder, _, values: _as_vector(
        context, builder, values[0], value, lanes
    )


@_intrinsic
def widen(_: Any, lanes: Any, like: Any) -> _Typed:
    """Convert to the wider element type of another vector."""
    return like(lanes, like), lambda context, builder, _, values: builder.zext(values[0], like.llvm)


@_intrinsic
def popcount(_: Any, lanes: Any) -> _Typed:
    return lanes(lanes), lambda context, builder, _, values: _call(builder, "ctpop", lanes.llvm, *values)


@_intrinsic
def smallest(_: Any, lanes: Any) -> _Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.umin", lanes.llvm.element, *values)

    return lanes.dtype(lanes), emit


@_intrinsic
def first_lane(_: Any, lanes: Any) -> _Typed:
    return lanes.dtype(lanes), lambda context, builder, _, values: builder.extract_element(values[0], _INDEX(0))


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> _Typed:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return operation(builder, values[0], _as_vector(context, builder, values[1], b, a))

        return a(a, b), emit

    return apply


def _library(name: str) -> Callable[..., Any]:
    return _binary(lambda builder, a, b: _call(builder, name, a.type, a, b))


minimum, maximum = _library("umin"), _library("umax")
saturating_add, saturating_subtract = _library("uadd.sat"), _library("usub.sat")
# 1 in the lanes where a < b, and 0 elsewhere.
less = _binary(lambda builder, a, b: builder.zext(builder.icmp_unsigned("<", a, b), a.type))
# Each lane takes the value of the lane before (after) it. The second operand fills the lane left over.
previous = _binary(lambda builder, a, fill: _shuffle(builder, a, fill, [a.type.count, *range(a.type.count - 1)]))
following = _binary(lambda builder, a, fill: _shuffle(builder, a, fill, range(1, a.type.count + 1)))


def _define(python_operator: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    def implement(a, b):  # type: ignore[no-untyped-def]  # Numba compares this signature with the lambda's.
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None

    extending.overload(python_operator)(implement)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.xor, "xor")
_define(operator.or_, "or_")
_define(operator.lshift, "shl")
