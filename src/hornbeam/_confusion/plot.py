"""The heat map."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._confusion.report import amount, printable
from hornbeam._extras import needs_extra
from hornbeam._types import Array

with needs_extra("plot"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import PowerNorm
    from matplotlib.image import AxesImage
    from matplotlib.ticker import PercentFormatter

# Sizes are in points.
_SMALLEST_FONT = 5.5
_LARGEST_FONT = 10
_LONGEST_NAME = 24
_MOST_PIXELS = 600
_LEGENDS = {
    "truth": "share of the true class",
    "prediction": "share of the predicted class",
    "all": "share of all",
    None: "count",
}


def heat_map(
    counts: Array,
    shares: Array | None,
    normalize: str | None,
    names: Sequence[str],
    ax: Axes | None,
    cmap: Any,
) -> Axes:
    n = len(names)
    names = [_shortened(printable(name)) for name in names]
    if ax is None:
        inches = min(3.5 + 0.3 * n, 8 + 0.06 * n, 17)
        _, ax = plt.subplots(figsize=(inches + 1, inches), layout="constrained")
    cell = min(ax.bbox.width, ax.bbox.height) * 72 / ax.figure.dpi / n

    values = counts if shares is None else shares
    largest = 1 if normalize in ("truth", "prediction") else np.nan_to_num(values).max() or 1
    pixels, step = _pooled(values)
    edge = len(pixels) * step - 0.5
    image = ax.imshow(
        np.ma.masked_equal(pixels, 0),  # blank, so that the rarest mistake stands out from none
        cmap=cmap,
        norm=PowerNorm(0.5, 0, largest),  # mistakes are small beside the diagonal
        interpolation="nearest",
        extent=(-0.5, edge, edge, -0.5),
    )
    ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xlabel="predicted", ylabel="true")
    bar = ax.figure.colorbar(image, ax=ax, label=_LEGENDS[normalize], shrink=0.7, aspect=30)
    if shares is not None:
        bar.ax.yaxis.set_major_formatter(PercentFormatter(1))
    if largest == 1 and shares is not None:
        bar.set_ticks([0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1])

    _name_classes(ax, names, cell)
    if cell >= 3 * _SMALLEST_FONT:
        _write_cells(ax, image, counts, shares, cell)
    return ax


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _pooled(values: Array) -> tuple[Array, int]:
    """The largest of each square of cells, where there are more cells than pixels to show them."""
    step = math.ceil(len(values) / _MOST_PIXELS)
    starts = np.arange(0, len(values), step)
    return np.fmax.reduceat(np.fmax.reduceat(values, starts, axis=0), starts, axis=1), step


def _name_classes(ax: Axes, names: Sequence[str], cell: float) -> None:
    step = math.ceil(_SMALLEST_FONT / cell)
    if step > 1:  # not every name fits, so leave room around those that are shown
        step = math.ceil(2 * _LARGEST_FONT / cell)
    size = min(_LARGEST_FONT, cell * step)
    ticks, shown = range(0, len(names), step), names[::step]
    fits_across = 0.65 * size * max(map(len, shown)) <= cell * step
    ax.set_yticks(ticks, shown, fontsize=size, parse_math=False)
    ax.set_xticks(ticks, shown, fontsize=size, parse_math=False, rotation=0 if fits_across else 90)
    ax.tick_params(length=2)
    ax.grid(False)
    if step == 1 and len(names) > 12:  # guides that lead the eye from a cell to its names
        every = 5 if len(names) <= 50 else 10
        for line in np.arange(every, len(names), every) - 0.5:
            ax.axhline(line, color="0.75", linewidth=0.5)
            ax.axvline(line, color="0.75", linewidth=0.5)


def _write_cells(
    ax: Axes, image: AxesImage, counts: Array, shares: Array | None, cell: float
) -> None:
    roomy = cell >= 5 * _LARGEST_FONT
    texts = {}
    for row, column in np.argwhere((counts > 0) | roomy).tolist():
        lines = [amount(counts[row, column].item())] if roomy or shares is None else []
        if shares is not None and counts[row, column] > 0:
            lines.append(_percent(shares[row, column]))
        texts[row, column] = lines
    longest = max((len(line) for lines in texts.values() for line in lines), default=1)
    size = min(_LARGEST_FONT, cell / (0.8 * longest))
    if size < _SMALLEST_FONT:
        return
    colours = image.to_rgba(counts if shares is None else shares)
    for (row, column), lines in texts.items():
        dark = counts[row, column] > 0 and colours[row, column, :3] @ [0.3, 0.59, 0.11] < 0.5
        colour = "white" if dark else "black"
        text = "\n".join(lines)
        ax.text(column, row, text, ha="center", va="center", size=size, c=colour, in_layout=False)


def _percent(share: float) -> str:
    """Rounded, but never to none or all."""
    if share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"
