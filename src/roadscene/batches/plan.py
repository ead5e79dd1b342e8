"""Which recording goes to which folder, and which are finished."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadscene.errors import RoadsceneError
from roadscene.files import claim_folder, refuse_writing_into, write_whole

MANIFEST, DONE = "batch.json", "done.json"


@dataclass(frozen=True)
class Job:
    source: Path
    out: Path

    def outcome(self) -> Any:
        """Return what the finished job recorded, or None. The file is written last, and whole."""
        with suppress(FileNotFoundError):
            return json.loads((self.out / DONE).read_bytes())["outcome"]
        return None

    def finish(self, outcome: Any) -> None:
        write_whole(self.out / DONE, json.dumps({"format_version": 1, "outcome": outcome}))


def plan_jobs(sources: Sequence[Path], out: Path, settings: dict[str, Any], overwrite: bool) -> list[Job]:
    """A recording keeps its folder from run to run. Results made with other `settings` are never mixed in."""
    settings, earlier = json.loads(json.dumps(settings)), _manifest(out / MANIFEST)
    if earlier is None:
        claim_folder(out, overwrite)
    elif earlier["settings"] != settings and not overwrite:
        raise RoadsceneError(f"{out} holds results of other settings; choose another --out, or add --overwrite")
    names: dict[str, str] = earlier["folders"] if earlier else {}
    paths = list(dict.fromkeys(source.resolve() for source in sources))
    for path in paths:
        stem = path.stem if path.is_file() else path.name
        choices = (stem + f"-{number}" * (number > 1) for number in range(1, len(names) + 2))
        names.setdefault(str(path), next(name for name in choices if name not in names.values()))
        refuse_writing_into(path, out / names[str(path)])
    for name in names.values() if overwrite else ():
        (out / name / DONE).unlink(missing_ok=True)
    write_whole(out / MANIFEST, json.dumps({"format_version": 1, "settings": settings, "folders": names}, indent=2))
    return [Job(path, out / names[str(path)]) for path in paths]


def _manifest(path: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else None
    except ValueError as error:
        raise RoadsceneError(f"{path} is damaged; remove it, and add --overwrite") from error
