"""A run's results as a folder of files."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from roadscene.errors import RoadsceneError
from roadscene.files import claim_folder, refuse_writing_into, write_whole
from roadscene.formats import write_map, write_png
from roadscene.outputs.overview import write_result_overview
from roadscene.outputs.voxel_file import write_voxels
from roadscene.pipeline import Result
from roadscene.processing import Processing

SUMMARY, OVERVIEW = "summary.json", "overview.png"
_RESULTS = "disparity/*.png", "depth/*.png", "labels/*.png", "voxels/*.npz", OVERVIEW
_MOST_PENDING = 8


def write_results(processing: Processing, out: Path, overwrite: bool) -> dict[str, int]:
    """Return how many files of each kind were written. The summary is written even if the run is interrupted."""
    refuse_writing_into(processing.recording.path, out)
    claim_folder(out, overwrite, _RESULTS if (out / SUMMARY).is_file() else ())
    written: Counter[str] = Counter()
    pending: deque[Future[None]] = deque()
    most_shown = 0
    try:
        with ThreadPoolExecutor(2) as writers:
            for frame, result in processing:
                files = dict(_files(result, processing.pipeline.tasks, out, frame.name))
                written.update(files.keys())
                pending.extend(writers.submit(write) for write in files.values())
                if len(files) > most_shown:
                    write_result_overview(out / OVERVIEW, frame, result)
                    most_shown = len(files)
                while len(pending) > _MOST_PENDING:
                    pending.popleft().result()
        for future in pending:
            future.result()
    finally:
        if written:
            summary = processing.summary() | {"files": written}
            if processing.pipeline.segmenter:
                summary["label_names"] = processing.pipeline.segmenter.class_names
            write_whole(out / SUMMARY, json.dumps(summary, indent=2))
    if not written:
        raise nothing_to_do(processing)
    return written


def nothing_to_do(processing: Processing) -> RoadsceneError:
    tasks, sensors = (", ".join(names) for names in (processing.pipeline.tasks, processing.pipeline.sensors))
    return RoadsceneError(f"{processing.recording.path} allows none of the tasks {tasks} with the sensors {sensors}")


def _files(result: Result, tasks: tuple[str, ...], out: Path, name: str) -> Iterator[tuple[str, Callable[[], None]]]:
    for kind, values in (("disparity", result.disparity), ("depth", result.depth)):
        if "stereo" in tasks and values is not None:
            yield kind, partial(write_map, out / kind / f"{name}.png", values)
    if "segmentation" in tasks and result.labels is not None:
        yield "labels", partial(write_png, out / f"labels/{name}.png", result.labels)
    if result.voxels:
        yield "voxels", partial(write_voxels, out / f"voxels/{name}.npz", result.voxels)
