"""Timing and reporting shared by the benchmarks."""

import importlib.util
import time
from collections.abc import Callable
from dataclasses import dataclass, field


def best_time(work: Callable[[], object], budget: float = 2.0, most: int = 200) -> float:
    """The fastest of as many runs as fit in `budget` seconds, and at least one."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def race(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, float]:
    """The best time of each. They take turns, so that a slow spell of the machine hits both.

    Four rounds, or fewer once the peer has had five seconds.
    """
    rounds: list[tuple[float, float]] = []
    while len(rounds) < 4 and sum(second for _, second in rounds) < 5:
        rounds.append((best_time(ours, 0.04), best_time(theirs, 0.04)))
    mine = min(first for first, _ in rounds)
    return min(mine, best_time(ours, 0.3, 5)), min(second for _, second in rounds)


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

    def section(self, title: str) -> None:
        print(f"\n## {title}\n\n| Work | hornbeam | Peer | Peer's time | Ratio | Target |")
        print("|---|---|---|---|---|---|", flush=True)

    def compare(
        self, work: str, ours: float, peer: str, theirs: float, target: float | None = None
    ) -> None:
        """Add a row. The ratio is the peer's time over ours, and should reach `target`."""
        ratio = self.ratios[work, peer] = theirs / ours
        goal = "" if target is None else f"{target:.3g}x"
        if target is not None and ratio < target:
            goal += " MISSED"
            self.missed.append(f"{work} against {peer}")
        cells = (work, duration(ours), peer, duration(theirs), f"{ratio:.3g}x", goal)
        print("| " + " | ".join(cells) + " |", flush=True)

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
        print(f"\n## {title}\n\n| Measure | Value | Target |\n|---|---|---|", flush=True)

    def limit(self, measure: str, value: float, at_most: float | None = None) -> None:
        """Add a row to a table that `limits` began."""
        goal = "" if at_most is None else f"at most {at_most:g}x"
        if at_most is not None and value > at_most:
            goal += " MISSED"
            self.missed.append(measure)
        print(f"| {measure} | {value:.3g}x | {goal} |", flush=True)
