"""Progress bars and notes, on stderr."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_REDRAW_S = 0.1


@contextmanager
def progress_bar(title: str, total: int, *, show: bool, done: int = 0) -> Iterator[Callable[[], None]]:
    """A bar with the time left, drawn only on a terminal. Yields the function that advances it."""
    if not (show and sys.stderr.isatty()):
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    # A thread that redraws by itself would interrupt the passes that `bench` is timing.
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task, drawn = bar.add_task(title, total=total, completed=done), 0.0

        def advance() -> None:
            nonlocal drawn
            bar.advance(task)
            if time.monotonic() - drawn >= _REDRAW_S:
                bar.refresh()
                drawn = time.monotonic()

        yield advance


@contextmanager
def waiting(title: str, *, show: bool) -> Iterator[None]:
    """A spinner for a long step that has no parts to count, drawn only on a terminal."""
    if not (show and sys.stderr.isatty()):
        yield
        return

    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    with Live(Spinner("dots", title), console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield


def track(items: Iterable[T], title: str, total: int, *, show: bool) -> Iterator[T]:
    """`items`, with a progress bar while they are consumed."""
    with progress_bar(title, total, show=show) as advance:
        for item in items:
            yield item
            advance()
