"""Semantic scene completion: a class for every voxel, seen or not."""

from roadscene.ssc.completer import SceneCompleter

__all__ = ["SceneCompleter"]
