"""Hiding the vehicle's own bonnet from the results."""

from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.formats import read_image
from roadscene.images import resampled, size_text, to_grey


class VehicleMask:
    """An image that is black where the rectified left image shows the vehicle, at that size or in proportion.

    An empty path hides nothing.
    """

    def __init__(self, path: str) -> None:
        try:
            self._hidden = to_grey(read_image(Path(path))) < 128 if path else None
        except BadFrameError as error:
            raise RoadsceneError(f"vehicle.camera_mask: {error}") from error

    def __call__(self, values: Array, unknown: int = 0) -> Array:
        """Return a map with `unknown` where the vehicle is."""
        if self._hidden is None:
            return values
        (rows, columns), (mask_rows, mask_columns) = values.shape, self._hidden.shape
        if abs(rows - mask_rows * columns / mask_columns) > 1:
            raise BadFrameError(
                f"vehicle.camera_mask is {size_text(self._hidden)}, and the image is {size_text(values)}"
            )
        return np.where(resampled(self._hidden.view(np.uint8), (columns, rows)), values.dtype.type(unknown), values)
