"""Output that the commands share. Results go to stdout by `print`, and the rest to stderr."""

import math
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


def escaped(text: str) -> str:
    """The text with an escape in place of each character that could steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(escaped(text), file=sys.stderr)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def figure(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def listed(items: Sequence[object], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def as_argument(text: str) -> str:
    """The text as it would be typed after a flag."""
    return shlex.quote(text)


class Notes:
    """What the user should know beside the result. Each is said once, as it arises."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self.empty_rows = 0

    def add(self, note: str) -> None:
        if note not in self.said:
            self.said.append(note)
            say(f"note: {note}")


@contextmanager
def progress_bar(description: str, wanted: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function of the work done and planned, which is drawn if stderr is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda done, planned=None: None
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        console=console.Console(
            file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True
        ),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=None, count="")

        def show(done: int, planned: int | None = None) -> None:
            count = f"{done:,} of {planned:,}" if planned else f"{done:,}"
            bar.update(task, completed=done, total=planned or None, count=count)

        yield show
