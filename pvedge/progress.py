"""Progress bars and notes, on stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def progress_bar(title: str, total: int, *, show: bool, done: int = 0) -> Iterator[Callable[[], None]]:
    """A bar with the time left, drawn only on a terminal. Yields the function that advances it."""
    if not (show and sys.stderr.isatty()):
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda: bar.advance(task)


def track(items: Iterable[T], title: str, total: int, *, show: bool) -> Iterator[T]:
    """`items`, with a progress bar while they are consumed."""
    with progress_bar(title, total, show=show) as advance:
        for item in items:
            yield item
            advance()
