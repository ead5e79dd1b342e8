"""Mapping a whole recording."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from roadscene.config import Config
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.files import claim_folder, refuse_writing_into, write_whole
from roadscene.frame import Frame
from roadscene.mapping import Completion, Mapper, Observation
from roadscene.mapping.window import Window
from roadscene.odometry import LidarOdometry
from roadscene.outputs.map_folder import FILES, write_map_folder
from roadscene.outputs.result_folder import SUMMARY
from roadscene.pipeline import Result
from roadscene.processing import Processing

_LOOKED_AHEAD = 30


def map_drive(processing: Processing, out: Path, overwrite: bool) -> list[int]:
    """Write the map to `out`, and what follows each jump of pose or time to `part-2` and so on in it.

    Returns the number of scans in each. An earlier map stays until its replacement is ready.
    """
    refuse_writing_into(processing.recording.path, out)
    claim_folder(out, overwrite)
    scans: list[int] = []
    earlier = {path for name in FILES for path in out.glob(f"part-*/{name}")}
    for window in _windows(processing):
        folder = out / f"part-{len(scans) + 1}" if scans else out
        write_map_folder(folder, window.snapshot(to_keep=True), processing.pipeline.config.vehicle.height)
        earlier -= {folder / name for name in FILES}
        scans.append(window.scans)
    if not scans:
        reason = next(iter(processing.recording.skipped.values()), "no frame has a pose")
        raise RoadsceneError(f"{processing.recording.path} cannot be mapped: {reason}")
    for path in earlier:
        path.unlink()
    write_whole(out / SUMMARY, json.dumps(processing.summary() | {"scans_per_map": scans}, indent=2))
    return scans


def _windows(processing: Processing) -> Iterator[Window]:
    recording, config = processing.recording, processing.pipeline.config
    mapper, has_poses = Mapper(config.map, keeps=True), _has_poses(processing)
    odometry, previous = None, 0
    for frame, result in processing:
        notes: list[str] = []
        try:
            observation = observe(frame, result, config)
        except BadFrameError as error:
            recording.skip(frame.name, str(error))
            continue
        odom_from_base = frame.odom_from_base
        if not has_poses:
            notes.append("The recording has no poses, so KISS-ICP estimates them.")
            if odometry is None or observation.stamp < previous:
                odometry = LidarOdometry()
            odom_from_base = odometry.base_pose(observation.points, observation.base_from_sensor)
            previous = observation.stamp
        if ended := mapper.add(observation, odom_from_base, notes):
            yield ended
        for note in notes:
            recording.note(note)
    if mapper.window.scans:
        yield mapper.window


def observe(frame: Frame, result: Result, config: Config) -> Observation:
    completion = Completion.of_voxels(result.voxels) if result.voxels else None
    return Observation.of_frame(frame, result.depth_maps, completion, config)


def _has_poses(processing: Processing) -> bool:
    """TF may start a little after the sensors."""
    frames = processing.recording.numbered_frames(sensors=processing.pipeline.sensors)
    return any(frame.odom_from_base is not None for _, frame in islice(frames, _LOOKED_AHEAD))
