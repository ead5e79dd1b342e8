"""Messages and progress bars, on standard error."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console

Item = TypeVar("Item")
# Users' file and topic names must not be read as markup, nor broken across lines.
_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str) -> None:
    _console.print(text)


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done."""
    from rich.progress import Progress

    with Progress(console=_console, disable=not _console.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


def counted(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    with progress_bar(title) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(done / max(total, done))
