"""Writing simulated drives to disk."""

import signal
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np

from roadscene.arrays import Array
from roadscene.config import SENSORS
from roadscene.frame import NANOSECONDS
from roadscene.geometry import invert, pose
from roadscene.grid import Grid
from roadscene.kernels import usable_cores
from roadscene.recordings import sequence_writer
from roadscene.rig import Rig
from roadscene.simulation.drive import RATE, Drive, DriveSettings
from roadscene.ssc import accumulation, mounting, rays
from roadscene.weather import Weather

_stopping: Event
"""In a worker: set once nobody waits for its drives. It can only be handed over as the worker starts."""


def write_drive(drive: Drive, folder: Path, sensors: Collection[str] = SENSORS, voxels: bool = True) -> Iterator[str]:
    """Write a drive, yielding each frame's name when it is whole."""
    numbers = range(drive.settings.frames)
    stamps = (number * NANOSECONDS // RATE for number in numbers)
    sequence_writer.write_drive(folder, drive.rig, stamps, [drive.pose(number) for number in numbers])
    truth = completion_truth(drive) if voxels and "lidar" in sensors and drive.rig.base_from_lidar is not None else None
    for number in numbers:
        frame = drive.frame(number, sensors)
        sequence_writer.write_frame(folder, frame.name, frame)
        if truth and frame.scan is not None and drive.rig.base_from_lidar is not None:
            grid, scanned = Grid(), np.zeros(Grid().shape, np.uint8)
            model_from_lidar = (
                invert(mounting.base_from_model(drive.rig.base_from_lidar, None)) @ drive.rig.base_from_lidar
            )
            rays.mark_hits(frame.scan, grid.index_from(model_from_lidar), scanned)
            sequence_writer.write_voxels(folder, frame.name, truth(number), scanned)
        yield frame.name


def completion_truth(drive: Drive) -> Callable[[int], Array]:
    """Return a function from a frame's number to its truth, from clear scans that go on past the drive's ends."""
    base_from_lidar = drive.rig.base_from_lidar
    assert base_from_lidar is not None
    model_from_base = invert(mounting.base_from_model(base_from_lidar, None))
    spacing = max(drive.settings.speed / RATE, 0.05)
    behind, ahead = int(accumulation.BEHIND_METRES / spacing), int(accumulation.AHEAD_METRES / spacing) + 1
    travelled = spacing * np.arange(behind + drive.settings.frames + ahead)

    def truth(number: int) -> Array:
        model_from_world = model_from_base @ invert(drive.pose(number))
        chosen = [index - behind for index in accumulation.scans_to_accumulate(travelled, behind + number)]
        scans = ((*drive.clear_scan(other), model_from_world @ drive.pose(other) @ base_from_lidar) for other in chosen)
        return accumulation.accumulate(scans, Grid(), drive.threads)

    return truth


def varied(settings: DriveSettings, rig: Rig) -> tuple[DriveSettings, Rig]:
    """Change the rig, the light and the weather by the seed, so that a model meets more than one vehicle."""
    random = np.random.default_rng([settings.seed, 99])
    if random.random() < 0.5:
        return settings, rig
    lift = pose((0, 0, random.uniform(-0.5, 0.7)))
    lidar, left = (None if mount is None else lift @ mount for mount in (rig.base_from_lidar, rig.base_from_left))
    rig = replace(rig, base_from_lidar=lidar, base_from_left=left, baseline=rig.baseline and random.uniform(0.12, 0.6))
    weathers = [Weather(fog=random.uniform(50, 300)), Weather(rain=random.uniform(10, 150)), *[settings.weather] * 6]
    beams, night = int(random.choice([32, 64, 64, 64, 128])), settings.night or random.random() < 0.15
    return settings.model_copy(update={"beams": beams, "night": night, "weather": weathers[random.integers(8)]}), rig


def write_drives(
    drives: list[tuple[DriveSettings, Rig]], folder: Path, sensors: Collection[str], voxels: bool
) -> Iterator[str]:
    """Write each drive to `sequences/SEED`, on all cores, yielding the names of those that are whole."""
    context = get_context("spawn")
    stopping = context.Event()
    with ProcessPoolExecutor(min(usable_cores(), len(drives)), context, _start_worker, (stopping,)) as pool:
        try:
            yield from pool.map(_write_one, [(*drive, folder, sensors, voxels) for drive in drives])
        finally:
            stopping.set()


def _start_worker(stopping: Event) -> None:
    global _stopping
    _stopping = stopping
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to handle


def _write_one(job: tuple[DriveSettings, Rig, Path, Collection[str], bool]) -> str:
    settings, rig, folder, sensors, voxels = job
    name = f"{settings.seed:06d}"
    frames = write_drive(Drive(settings, rig, threads=1), folder / "sequences" / name, sensors, voxels)
    while not _stopping.is_set() and next(frames, None):
        pass
    return name
