"""Cutting drives into stretches that fit in memory, each with its scans and their poses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice

import numpy as np

from roadscene.arrays import Array
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.frame import Frame
from roadscene.geometry import invert
from roadscene.odometry import LidarOdometry
from roadscene.recordings import Entry
from roadscene.scans import usable_points
from roadscene.training.sources import Source

_LONGEST = 150


@dataclass(frozen=True, eq=False)
class Scan:
    entry: Entry
    frame: Frame
    points: Array
    labels: Array | None
    odom_from_lidar: Array


@dataclass(eq=False)
class Stretch:
    source: Source
    group: int
    entries: list[Entry]
    _scans: list[Scan] | None = field(default=None, init=False)

    @property
    def scans(self) -> list[Scan]:
        """Read on first use. Before Python 3.12, `cached_property` would let only one thread read at a time."""
        self._scans = self._scans or self._read_scans()
        return self._scans

    def _read_scans(self) -> list[Scan]:
        recording, with_scans = self.source.recording, []
        for entry in self.entries:
            try:
                if (frame := entry.load(("lidar",))).scan is not None:
                    with_scans.append((entry, frame, *self._points_and_labels(frame, frame.scan)))
            except BadFrameError as error:
                recording.skip(entry.name, str(error))
        recording.report_skipped()
        if not with_scans:
            raise RoadsceneError(f"{recording.path} has no lidar scans, which this task takes its truth from")
        odometry = LidarOdometry() if any(frame.odom_from_base is None for _, frame, *_ in with_scans) else None
        scans = []
        for entry, frame, points, labels in with_scans:
            pose = odometry(points) if odometry else frame.odom_from_base @ frame.rig.lidar_mount
            scans.append(Scan(entry, frame, points, labels, pose))
        return scans

    def _points_and_labels(self, frame: Frame, scan: Array) -> tuple[Array, Array | None]:
        if not frame.truth.point_labels:
            return usable_points(scan, frame.rig, self.source.vehicle), None
        finite = np.isfinite(scan[:, :3].sum(axis=1))
        return np.ascontiguousarray(scan[finite, :3]), frame.truth.point_labels()[finite]

    @property
    def travelled(self) -> Array:
        positions = np.array([scan.odom_from_lidar[:3, 3] for scan in self.scans])
        return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(positions, axis=0), axis=1))])

    def lidar_from(self, own: int, other: int) -> Array:
        """Return the transform from one scan's frame into another's."""
        transform: Array = invert(self.scans[own].odom_from_lidar) @ self.scans[other].odom_from_lidar
        return transform


def stretches(source: Source) -> Iterator[Stretch]:
    for group, numbered in groupby(enumerate(source.recording.entries), lambda pair: source.group_of(pair[0])):
        while entries := [entry for _, entry in islice(numbered, _LONGEST)]:
            yield Stretch(source, group, entries)
