"""Completion results in the form that SemanticKITTI's benchmark takes."""

import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from roadscene.classes import RAW_FROM_LEARNING_ID
from roadscene.errors import RoadsceneError
from roadscene.evaluation.scoring import on_default_grid
from roadscene.files import whole_file
from roadscene.pipeline import Pipeline
from roadscene.processing import Processing
from roadscene.progress import part_of
from roadscene.recordings import Recording


def write_submission(
    recordings: list[Recording], pipeline: Pipeline, path: Path, report: Callable[[float], None]
) -> int:
    """Complete each frame that has a `voxels/NAME.bin`, as the benchmark's do. Returns how many there are."""
    written = 0
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sequences/", "")
        for done, recording in enumerate(recordings):
            entries = [entry for entry in recording.entries if (recording.path / f"voxels/{entry.name}.bin").is_file()]
            if not entries:
                raise RoadsceneError(f"{recording.path} has no voxels/*.bin, which name the benchmark's frames")
            folder = f"sequences/{recording.path.resolve().name}/"
            chosen = replace(recording, entries=entries, length=len(entries))
            archive.writestr(folder, "")
            archive.writestr(f"{folder}predictions/", "")
            for frame, result in Processing(chosen, pipeline, part_of(report, done, len(recordings))):
                if result.voxels:
                    raw = RAW_FROM_LEARNING_ID[on_default_grid(result.voxels)].astype("<u2")
                    archive.writestr(f"{folder}predictions/{frame.name}.label", raw.tobytes())
                    written += 1
    return written
