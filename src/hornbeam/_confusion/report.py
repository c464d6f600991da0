"""The report: built once as tables of text, then laid out for a terminal or a notebook."""

import html
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from hornbeam._confusion.metrics import Average, Metric, Outcomes, Over, ratio
from hornbeam._types import Array

_MOST_CLASSES_IN_GRID = 12
_MISTAKES_LISTED = 5
_METRICS: dict[Metric, str] = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "iou": "IoU",
}
_CONVENTIONS = {
    "either": "classes in the truth or the prediction",
    "truth": "classes in the truth",
    "all": "all classes",
}


@dataclass
class Table:
    rows: list[list[str]]  # the first is the header
    text_columns: int = 1  # these lead and are aligned left; the rest are numbers
    shades: Array | None = None  # for each number, how dark a page paints it, from 0 to 1


Section = Table | list[str]


def amount(count: float) -> str:
    """A count, or a sum of weights."""
    if not isinstance(count, float):
        return f"{count:,}"
    return f"{count:,.0f}" if count >= 1e5 else f"{count:,.6g}"


def printable(name: str) -> str:
    """The name, quoted if it would otherwise be invisible or would steer the terminal."""
    return name if name and name.isprintable() and name == name.strip() else repr(name)


def commonest_mistakes(cells: Array, n: int) -> list[tuple[int, int, Any]]:
    """(row, column, count) for the largest cells off the diagonal; ties go to the earlier cell."""
    rows, columns = np.nonzero(cells)
    wrong = rows != columns
    rows, columns = rows[wrong], columns[wrong]
    order = np.argsort(-cells[rows, columns], kind="stable")[:n]
    return [(int(rows[i]), int(columns[i]), cells[rows[i], columns[i]].item()) for i in order]


@dataclass
class Report:
    cells: Array
    outcomes: Outcomes
    ignored: float
    names: Sequence[str]
    digits: int
    over: Over
    excluded: list[int]

    def __post_init__(self) -> None:
        self.names = [printable(name) for name in self.names]

    def sections(self) -> list[Section]:
        if len(self.names) <= _MOST_CLASSES_IN_GRID:
            return [self._grid(), self._classes(), self._summary()]
        mistakes = self._mistakes()
        return [self._classes(), *([mistakes] if len(mistakes.rows) > 1 else []), self._summary()]

    def _grid(self) -> Table:
        header, cells = list(self.names), self.cells
        if self.outcomes.void.any():
            header, cells = [*header, "(void)"], np.column_stack([cells, self.outcomes.void])
        row_names, corner = self.names, "true \\ predicted"
        if len(header) <= 3:  # there is room to say it in full
            header = [f"predicted {name}" for name in header]
            row_names, corner = [f"true {name}" for name in self.names], ""
        rows = [[n, *map(amount, row)] for n, row in zip(row_names, cells.tolist(), strict=True)]
        shades = np.nan_to_num(ratio(cells, self.outcomes.support[:, None]))
        return Table([[corner, *header], *rows], shades=shades)

    def _classes(self) -> Table:
        outcomes = self.outcomes
        counts = [column.tolist() for column in (outcomes.support, outcomes.fn, outcomes.fp)]
        scores = [outcomes.per_class(metric) for metric in _METRICS]
        rows = [["class", "support", "missed", "false alarms", *_METRICS.values()]]
        for i, name in enumerate(self.names):
            note = " (ignored)" * (not outcomes.scored[i]) or " (excluded)" * (i in self.excluded)
            amounts = [amount(column[i]) for column in counts]
            rows.append([name + note, *amounts, *(self._score(column[i]) for column in scores)])
        for average in get_args(Average):
            means = [self._mean(metric, average) for metric in _METRICS]
            rows.append([f"{average} mean", "", "", "", *means])
        return Table(rows)

    def _mistakes(self) -> Table:
        rows = [["true", "mistaken for", "count", "share of true"]]
        for true, predicted, count in commonest_mistakes(self.cells, _MISTAKES_LISTED):
            share = self._score(count / self.outcomes.support[true])
            rows.append([self.names[true], self.names[predicted], amount(count), share])
        return Table(rows, text_columns=2)

    def _summary(self) -> list[str]:
        outcomes = self.outcomes
        scores = {
            "accuracy": self._score(outcomes.accuracy),
            "mean IoU": self._mean("iou", "macro"),
            "kappa": self._score(outcomes.kappa),
            "MCC": self._score(outcomes.mcc),
        }
        wrong, void = outcomes.fn.sum().item(), outcomes.void.sum().item()
        counts = f"{amount(outcomes.counted)} counted, {amount(wrong)} wrong"
        counts += f" ({amount(void)} void)" if void else ""
        counts += f", {amount(self.ignored)} ignored" if self.ignored else ""
        return [
            "   ".join(f"{name} {score}" for name, score in scores.items()),
            f"{counts}; means are over {_CONVENTIONS[self.over]}",
        ]

    def _mean(self, metric: Metric, average: Average) -> str:
        return self._score(self.outcomes.mean(metric, average, self.over, self.excluded))

    def _score(self, value: float) -> str:
        return "n/a" if math.isnan(value) else f"{value:.{self.digits}f}"


def as_text(sections: list[Section]) -> str:
    return "\n\n".join("\n".join(_lines(s) if isinstance(s, Table) else s) for s in sections)


def _lines(table: Table) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*table.rows, strict=True)]

    def padded(column: int, text: str) -> str:
        padding = " " * (widths[column] - _width(text))
        return text + padding if column < table.text_columns else padding + text

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in table.rows]


def _width(text: str) -> int:
    """Terminal columns: two for a Chinese character, none for an accent."""
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in letters)


def as_html(sections: list[Section]) -> str:
    parts = [
        _html_table(s) if isinstance(s, Table) else f"<p>{'<br>'.join(map(html.escape, s))}</p>"
        for s in sections
    ]
    # The classes keep MathJax from reading dollar signs in names as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_table(table: Table) -> str:
    def cell(row: int, column: int, text: str) -> str:
        is_text = column < table.text_columns
        style = f"text-align:{'left' if is_text else 'right'}"
        if row == 0 or is_text:
            scope = "col" if row == 0 else "row"
            return f'<th scope="{scope}" style="{style}">{html.escape(text)}</th>'
        if table.shades is not None:  # translucent, to suit light and dark themes alike
            shade = 0.6 * math.sqrt(table.shades[row - 1, column - table.text_columns])
            style += f";background:rgba(49,130,189,{shade:.2f})"
        return f'<td style="{style}">{html.escape(text)}</td>'

    header, *body = (
        f"<tr>{''.join(cell(i, j, text) for j, text in enumerate(row))}</tr>"
        for i, row in enumerate(table.rows)
    )
    return f"<table><thead>{header}</thead><tbody>{''.join(body)}</tbody></table>"
