"""Symmetric 3 x 3 matrices inside kernels, as tuples of xx, yy, zz, xy, xz, yz."""

import numpy as np

from roadscene.arrays import Array
from roadscene.kernels import inline

Vector = tuple[float, float, float]
Symmetric = tuple[float, float, float, float, float, float]


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def times(m: Symmetric, v: Vector) -> Vector:
    return dot((m[0], m[3], m[4]), v), dot((m[3], m[1], m[5]), v), dot((m[4], m[5], m[2]), v)


@inline
def adjugate(m: Array, widening: float) -> tuple[Symmetric, float]:
    """Return the adjugate and the determinant of m + widening * I. Their quotient is its inverse."""
    xx, yy, zz, xy, xz, yz = m[0] + widening, m[1] + widening, m[2] + widening, m[3], m[4], m[5]
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    return (a, xx * zz - xz * xz, xx * yy - xy * xy, b, c, xy * xz - xx * yz), xx * a + xy * b + xz * c


@inline
def smaller_eigenvalues(m: Array) -> tuple[float, float]:
    """Return the smallest and the middle one, by the trigonometric solution of the cubic."""
    mean = (m[0] + m[1] + m[2]) / 3
    squares = (m[0] - mean) ** 2 + (m[1] - mean) ** 2 + (m[2] - mean) ** 2 + 2 * (m[3] ** 2 + m[4] ** 2 + m[5] ** 2)
    spread = np.sqrt(squares / 6) + 1e-12
    angle = np.arccos(min(max(adjugate(m, -mean)[1] / (2 * spread**3), -1.0), 1.0)) / 3
    return mean + 2 * spread * np.cos(angle + 2 * np.pi / 3), mean + 2 * spread * np.cos(angle - 2 * np.pi / 3)


@inline
def eigenvector(m: Array, value: float) -> Vector:
    """Every column of the adjugate of m - value * I lies along it. The longest is the most exact."""
    a = adjugate(m, -value)[0]
    axis = 0 if abs(a[0]) >= max(abs(a[1]), abs(a[2])) else 1 if abs(a[1]) >= abs(a[2]) else 2
    column = times(a, (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)))
    scale = 1 / np.sqrt(dot(column, column) + 1e-30)
    return column[0] * scale, column[1] * scale, column[2] * scale
