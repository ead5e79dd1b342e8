"""Disparity from a rectified stereo pair."""

from roadscene.stereo.matcher import StereoMatcher

__all__ = ["StereoMatcher"]
