"""Output that the commands share. Results go to stdout by `print`, and the rest to stderr."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import progress
from rich.console import Console

T = TypeVar("T")


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is: never as markup or emoji, and never wrapped."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def with_progress(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield the items, with a progress bar if stderr is a terminal."""
    stderr = console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    )
    with bar:
        yield from bar.track(items, total, description=description)
