"""A bar for each one-thread tree benchmark against an outside peer, and for counting masks."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from harness import Report


def draw(report: Report, path: Path) -> None:
    bars = {
        f"{work}  ·  {peer}": ratio
        for (work, peer), ratio in report.ratios.items()
        if work.startswith(("fit ", "score ", "masks(16)"))
        and " rows on " not in work
        and not peer.startswith("reading")
    }
    figure = Figure(figsize=(9, 0.9 + 0.24 * len(bars)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="times faster than the peer, on one thread")
    drawn = axes.barh(list(bars), [ratio - 1 for ratio in bars.values()], left=1, color="#3f7d58")
    axes.bar_label(drawn, [f"{ratio:.3g}x" for ratio in bars.values()], padding=3, fontsize=8)
    axes.set_ylim(len(bars) - 0.3, -0.7)
    axes.set_xlim(min(1, *bars.values()), 2.5 * max(bars.values()))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "hornbeam"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
