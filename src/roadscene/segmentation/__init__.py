"""A class for every pixel."""

from roadscene.segmentation.segmenter import Segmenter

__all__ = ["Segmenter"]
