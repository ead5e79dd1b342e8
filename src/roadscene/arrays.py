"""The array type of every signature. Docstrings give shapes, element types, units and frames."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
