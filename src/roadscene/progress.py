"""Reporting how much of a job is done."""

from collections.abc import Callable


def part_of(report: Callable[[float], None], done: int, parts: int) -> Callable[[float], None]:
    """Return the report for the next of several equal parts."""
    return lambda share: report((done + share) / parts)
