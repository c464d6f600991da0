"""Timing and reporting shared by the benchmarks."""

import ctypes
import importlib.util
import math
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

STATUS = Path("/proc/self/status")


def best_time(work: Callable[[], object], budget: float = 2.0, most: int = 200) -> float:
    """The fastest of as many runs as fit in `budget` seconds, and at least one."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def race(*works: Callable[[], object]) -> tuple[float, ...]:
    """The best time of each. They take turns, so that a slow spell of the machine hits them all.

    Four rounds, or fewer once the last, which is the peer, has had five seconds.
    """
    rounds: list[list[float]] = []
    while len(rounds) < 4 and sum(times[-1] for times in rounds) < 5:
        rounds.append([best_time(work, 0.04) for work in works])
    rounds.append([*(best_time(work, 0.3, 5) for work in works[:-1]), math.inf])
    return tuple(map(min, zip(*rounds, strict=True)))


def peak_rise(work: Callable[[], object]) -> int:
    """By how many bytes the work raises the peak memory of the process."""

    def peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", STATUS.read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)  # or the work would reuse freed memory unnoticed
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    work()
    return peak() - before


def in_fresh_process(measure: Callable[..., float], *arguments: object) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(measure, *arguments).result()


def skip_without_proc() -> bool:
    """Whether memory cannot be measured here. Says so when it cannot."""
    if not STATUS.exists():
        skip("Linux's /proc, for memory,")
    return not STATUS.exists()


def installed(module: str) -> bool:
    """Whether a peer can be imported. Says so when it cannot."""
    found = importlib.util.find_spec(module) is not None
    if not found:
        skip(module)
    return found


def skip(peer: str) -> None:
    print(f"skipped: {peer} is not installed", flush=True)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


@dataclass
class Report:
    """A Markdown table of ratios, printed as it is measured, that remembers missed targets."""

    missed: list[str] = field(default_factory=list)
    ratios: dict[tuple[str, str], float] = field(default_factory=dict)

    def table(self, title: str, *headings: str) -> None:
        print(f"\n## {title}\n")
        self.row(*headings)
        print("|---" * len(headings) + "|", flush=True)

    def row(self, *cells: str) -> None:
        print("| " + " | ".join(cells) + " |", flush=True)

    def section(self, title: str) -> None:
        self.table(title, "Work", "hornbeam", "Peer", "Peer's time", "Ratio", "Target")

    def _judge(self, work: str, peer: str, ratio: float, target: float | None) -> tuple[str, str]:
        self.ratios[work, peer] = ratio
        goal = "" if target is None else f"{target:.3g}x"
        if target is not None and ratio < target:
            goal += " MISSED"
            self.missed.append(f"{work} against {peer}")
        return f"{ratio:.3g}x", goal

    def ratio(self, work: str, peer: str, ratio: float, target: float | None) -> None:
        """Add a row of the work, a ratio and the target that it should reach."""
        self.row(work, *self._judge(work, peer, ratio, target))

    def compare(
        self, work: str, ours: float, peer: str, theirs: float, target: float | None = None
    ) -> None:
        """Add a row. The ratio is the peer's time over ours, and should reach `target`."""
        verdict = self._judge(work, peer, theirs / ours, target)
        self.row(work, duration(ours), peer, duration(theirs), *verdict)

    def race(
        self,
        work: str,
        ours: Callable[[], object],
        peer: str,
        theirs: Callable[[], object],
        target: float | None = None,
    ) -> None:
        mine, others = race(ours, theirs)
        self.compare(work, mine, peer, others, target)

    def limits(self, title: str) -> None:
        self.table(title, "Measure", "Value", "Target")

    def limit(
        self, measure: str, value: float, at_most: float | None = None, unit: str = "x"
    ) -> None:
        """Add a row to a table that `limits` began."""
        goal = "" if at_most is None else f"at most {at_most:g}{unit}"
        if at_most is not None and value > at_most:
            goal += " MISSED"
            self.missed.append(measure)
        self.row(measure, f"{value:.3g}{unit}", goal)
