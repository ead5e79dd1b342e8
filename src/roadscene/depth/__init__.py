"""Depth from disparity and from lidar."""
