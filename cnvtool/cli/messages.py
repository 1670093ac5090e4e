"""Standard error: messages, and a progress bar where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cnvtool.reporting.text import printable

INTERRUPTED, PIPE_CLOSED = 130, 141  # exit codes, as a shell reports these signals


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(total: int, description: str) -> Iterator[Callable[[], None]]:
    """Yields the function that advances it."""
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    columns = (description, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), "left")
    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    # Results on the same terminal scroll above the bar; results going elsewhere are left alone.
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)
