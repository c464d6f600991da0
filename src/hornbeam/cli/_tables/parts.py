"""What every kind of file is read into, and the checks on a table's header and last row."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from hornbeam._types import Array
from hornbeam.cli._console import listed
from hornbeam.cli._options import Layout

HEAD_ROWS = 100
_PADDING = " \t\n\r\0\u2009\u200b\u202f\u3000\ufeff"
_TOTAL = r"(?i)^\s*((grand )?totals?|sum)\s*:?\s*$"


class Column(NamedTuple):
    """Some of a column's cells, and enough to say where each came from."""

    values: pl.Series
    rows: Array
    """Each cell's row as a spreadsheet numbers it."""
    file: str
    typed: bool
    """Whether the file has types and nulls of its own, so that its text means just what it says."""

    def where(self, position: int) -> str:
        cell = self.values[position]
        cell = cell[:60] + "..." if isinstance(cell, str) and len(cell) > 63 else cell
        shown = repr(cell) if isinstance(cell, str) else str(cell)
        return f"{self.file}: column {self.values.name!r} has {shown} in row {self.rows[position]}"


class Batch(NamedTuple):
    frame: pl.DataFrame
    rows: Array
    file: str
    typed: bool

    def column(self, name: str) -> Column:
        return Column(self.frame.get_column(name), self.rows, self.file, self.typed)

    def filter(self, wanted: pl.Series) -> "Batch":
        return self._replace(frame=self.frame.filter(wanted), rows=self.rows[wanted.to_numpy()])


@dataclass
class TableFile:
    """One open file."""

    file: str
    names: list[str]
    batches: Callable[[list[str]], Iterator[Batch]]
    """Reads these columns, once. It gives at least one batch, which may have no rows."""
    head: list[list[str]] = field(default_factory=list)
    """The first rows of the file, in which to look for a header that is not where it should be."""

    def find(self, name: str) -> str | None:
        """The column with this name, or else the only one that differs from it just in case."""
        if name in self.names:
            return name
        alike = [found for found in self.names if folded(found) == folded(name)]
        return alike[0] if len(alike) == 1 else None

    def header_looks_like_data(self) -> bool:
        """Whether most names are numbers, and not rising ones such as years or wavelengths."""
        numbers = pl.Series(self.names).cast(pl.Float64, strict=False).drop_nulls()
        return bool(self.head) and 2 * len(numbers) > len(self.names) and not numbers.is_sorted()

    def means_all(self, given: Sequence[str] | None) -> bool:
        return list(given or ()) == ["all"] and self.find("all") is None

    def select(self, given: Sequence[str] | None, flag: str) -> list[str]:
        """The columns that a flag names, each time one or several with commas between."""
        names = [
            n for item in given or () for n in ([item] if self.find(item) else item.split(","))
        ]
        return list(dict.fromkeys(self.require(name, f"{flag} names") for name in names))

    def require(self, name: str, wanted_by: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        problem = f"{self.file} has no column {name!r}, which {wanted_by}"
        for above, row in enumerate(self.head):
            if folded(name) in map(folded, row) and not name.isdigit():
                advice = f"if row {above + 1} is the header, add --skip-rows {above}"
                raise ValueError(f"{problem}; {advice}")
        if close := difflib.get_close_matches(name, self.names, 1, 0.75):
            raise ValueError(f"{problem}; the nearest is {close[0]!r}")
        advice = ""
        if self.head and len(self.names) == 1:
            advice = "; if that should be several, see --separator or --sheet"
        elif self.header_looks_like_data() or (self.head and name.isdigit() and not self.find("0")):
            advice = "; if it has no header, add --no-header"
        raise ValueError(f"{problem}; it has {listed(self.names)}{advice}")


def tidy(text: str) -> str:
    """The text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text.replace("\u00a0", " ").strip(_PADDING))


def tidy_all(texts: pl.Series) -> pl.Series:
    plain = texts.str.replace_all("\u00a0", " ", literal=True)
    return plain.str.strip_chars(_PADDING).str.normalize("NFC")


def folded(text: str) -> str:
    return tidy(text).casefold()


def _filled(row: Sequence[str]) -> list[int]:
    return [j for j, cell in enumerate(row) if cell.strip()]


def read_header(file: str, head: list[list[str]], layout: Layout) -> tuple[dict[str, int], int]:
    """The position of each column by name, and how many rows lie above the data."""
    rows = [(i, row) for i, row in enumerate(head) if i >= layout.skip_rows and _filled(row)]
    if not rows:
        below = f" below row {layout.skip_rows}" if layout.skip_rows else ""
        raise ValueError(f"{file} is empty{below}")
    top, header = rows[0]
    uses = Counter(j for _, row in rows for j in _filled(row))
    usual = sum(2 * count >= len(rows) for count in uses.values())
    if not layout.no_header and 2 * len(_filled(header)) <= usual and _filled(header) != [1]:
        above = next(i for i, row in rows if 2 * len(_filled(row)) > usual)
        raise ValueError(
            f"{file}: row {top + 1}, which begins {header[_filled(header)[0]][:60]!r}, looks like "
            f"a title and not the header; if row {above + 1} is the header, add --skip-rows {above}"
        )
    if layout.no_header:
        # An empty last column is told from a separator that ends each row by nothing, so it stays.
        width = Counter(len(row) for _, row in rows).most_common(1)[0][0]
        return {str(j): j for j in range(width)}, top
    named = [(tidy(cell) or str(j), j) for j, cell in enumerate(header) if j in uses]
    name, count = Counter(name for name, _ in named).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"{file}: two columns are named {name!r} in row {top + 1}; rename one, or if that row "
            "is not the header, add --no-header or --skip-rows"
        )
    return dict(named), top + 1


def empty_rows(cells: pl.DataFrame) -> Array:
    """Which rows hold nothing but spaces. As a rule the first column settles it."""
    empty = np.ones(cells.height, bool)
    for column in cells:
        empty &= (column.str.strip_chars() == "").fill_null(True).to_numpy()
        if not empty.any():
            break
    return empty


def refuse_second_header(file: str, named: pl.DataFrame, rows: Array) -> None:
    """Files that were joined end to end keep their headers. One column is too little to tell by."""
    again = np.full(named.height, named.width > 1)
    for column in named:
        again &= (column == column.name).fill_null(False).to_numpy()
        if not again.any():
            return
    if again.any():
        raise ValueError(f"{file}: row {rows[again.argmax()]} repeats the header; remove it")


def refuse_totals(file: str, cells: pl.DataFrame, rows: Array) -> None:
    """Refuse a last row that begins with a word such as Total, unless others have that word too."""
    if cells.height < 3:
        return
    column = next(column for column in cells if (column[-1] or "").strip())
    if column.tail(1).str.contains(_TOTAL).item() and column.str.contains(_TOTAL).sum() == 1:
        raise ValueError(
            f"{file}: row {rows[-1]}, which begins {column[-1]!r}, looks like a row of totals; "
            f"add --last-row {rows[-2]} to leave it out, or --last-row {rows[-1]} to keep it"
        )
