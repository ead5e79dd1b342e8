"""Where compiled kernels are kept."""

import hashlib
import logging
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent


@cache
def cache_folder() -> Path | None:
    """Return a writable folder for this version of the source, or None if there is none.

    Numba checks only a kernel's own file, and would go on running old helpers and constants from the others.
    """
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if path.parent == _PACKAGE or any(word in source for word in (b"numba", b".kernels", b".formulas")):
            digest.update(source)
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "roadscene")  # noqa: PTH111
    own, name = _PACKAGE / "__pycache__", f"kernels-{digest.hexdigest()[:16]}"
    for outdated in set(own.glob("kernels-*")) - {own / name}:  # Other installs may share the other folders
        shutil.rmtree(outdated, ignore_errors=True)
    for root in [Path(chosen), own, users] if (chosen := os.environ.get("NUMBA_CACHE_DIR")) else [own, users]:
        with suppress(OSError):
            (folder := root / name).mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    logging.getLogger("roadscene").warning("Every start compiles anew. Set NUMBA_CACHE_DIR to a writable folder.")
    return None
