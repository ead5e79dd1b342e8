"""Smooth random fields, for textures and for uneven fog."""

import numpy as np

from roadscene.kernels import inline

_SIDE = 32
_VALUES = np.random.default_rng(0).uniform(-1, 1, (_SIDE,) * 3).astype(np.float32)
# Repeating the first cell at the end spares wrapping each corner's index.
_TABLE = np.pad(_VALUES, (0, 1), "wrap")
_ONE, _TWO, _THREE = np.float32(1), np.float32(2), np.float32(3)


@inline
def _cell(position: float) -> tuple[np.uintp, np.float32]:
    floor = np.floor(np.float32(position))
    share = np.float32(position) - floor
    return np.uintp(np.intp(floor) & (_SIDE - 1)), share * share * (_THREE - _TWO * share)


@inline
def value_noise(x: float, y: float, z: float) -> float:
    """Return a value in [-1, 1] that changes over a distance of about 1."""
    (i, u), (j, v), (k, w) = _cell(x), _cell(y), _cell(z)
    one = np.uintp(1)
    a = _TABLE[i, j, k] * (_ONE - w) + _TABLE[i, j, k + one] * w
    b = _TABLE[i, j + one, k] * (_ONE - w) + _TABLE[i, j + one, k + one] * w
    c = _TABLE[i + one, j, k] * (_ONE - w) + _TABLE[i + one, j, k + one] * w
    d = _TABLE[i + one, j + one, k] * (_ONE - w) + _TABLE[i + one, j + one, k + one] * w
    value: float = (a + (b - a) * v) * (_ONE - u) + (c + (d - c) * v) * u
    return value
