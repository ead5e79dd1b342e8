"""Errors that a user can act on. Their text names the cause and, where there is one, the remedy."""

import importlib.util


class RoadsceneError(Exception):
    """The input, the settings or the installation is at fault. Commands print it without a traceback."""


class BadFrameError(RoadsceneError):
    """One frame or message cannot be used. The others are unaffected."""


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Refuse to go on unless `module`, which the named extra installs, is present."""
    if importlib.util.find_spec(module) is None:
        raise RoadsceneError(f"{purpose} needs {module}. In roadscene's source folder, run: pip install '.[{extra}]'")
