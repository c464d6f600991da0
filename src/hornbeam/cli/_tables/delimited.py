"""CSV and its kin, handed to Polars a block of whole rows at a time.

Blocks keep memory constant, for gzip and pipes too. Polars pads a short row and can drop the end
of a long one, either of which hides shifted cells, so the cells of each row are counted here.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl

from hornbeam._types import Array
from hornbeam.cli._console import Notes, counted
from hornbeam.cli._options import Layout
from hornbeam.cli._tables import parts
from hornbeam.cli._tables.parts import Batch, TableFile

_BLOCK = 1 << 23
_LONGEST_CELL = 1 << 24
_SEPARATORS = ",;\t|"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTE, _LINE_END = b'"\n'


def open_delimited(file: str, stream: IO[bytes], layout: Layout, notes: Notes) -> TableFile:
    try:
        text = io.TextIOWrapper(stream, layout.encoding or "utf-8")
    except LookupError:
        raise ValueError(f"--encoding does not know {layout.encoding!r}") from None
    with _decoding(file, layout):
        reader = _Reader(file, text, layout, notes)
    return TableFile(file, list(reader.positions), reader.batches, reader.head)


@contextmanager
def _decoding(file: str, layout: Layout) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{file} is not {layout.encoding or 'UTF-8'} text; name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16"
        ) from None


class _Reader:
    def __init__(self, file: str, text: IO[str], layout: Layout, notes: Notes) -> None:
        self._file, self._text, self._layout, self._notes = file, text, layout, notes
        first = text.readline().removeprefix("\ufeff")
        if "\0" in first:
            raise UnicodeError
        lines = [first, *itertools.islice(text, layout.skip_rows + parts.HEAD_ROWS)]
        self._separator = self._choose_separator(lines[layout.skip_rows :])
        self.head = list(self._split(lines, self._separator))
        self.positions, self._rows_read = parts.read_header(file, self.head, layout)
        self._width = max(self.positions.values()) + 1
        above = self._split(lines, self._separator)
        for _ in range(self._rows_read):
            next(above)
        self._waiting = "".join(lines[above.line_num :])

    def _split(self, lines: list[str], separator: str) -> Any:
        csv.field_size_limit(_LONGEST_CELL)
        quoting: Any = csv.QUOTE_NONE if self._layout.no_quotes else csv.QUOTE_MINIMAL
        return csv.reader(
            lines, delimiter=separator, quoting=quoting, skipinitialspace=separator != " "
        )

    def _choose_separator(self, lines: list[str]) -> str:
        if (given := self._layout.separator) is not None:
            given = _SPELLED.get(given, given)
            if len(given.encode()) != 1 or given in '"\r\n':
                raise ValueError(f"--separator takes one ASCII character or 'tab', got {given!r}")
            return given

        def fit(separator: str) -> tuple[int, int]:
            """How many rows it cuts into the usual number of cells, and that number."""
            rows = [row for row in self._split(lines, separator) if "".join(row).strip()]
            widths = Counter(len(row) for row in rows if len(row) > 1)
            width, count = widths.most_common(1)[0] if widths else (0, 0)
            return (count, width) if 2 * count >= len(rows) else (0, 0)

        fits = {separator: fit(separator) for separator in _SEPARATORS}
        best, second = sorted(fits, key=fits.__getitem__, reverse=True)[:2]
        if self._layout.no_header and fits[best][0] == fits[second][0] > 0:
            raise ValueError(
                f"{self._file}: either {best!r} or {second!r} could separate its cells; "
                "say which with --separator"
            )
        return best

    def _blocks(self) -> Iterator[bytes]:
        quoted = not self._layout.no_quotes
        pieces = [self._waiting]
        with _decoding(self._file, self._layout):
            while True:
                pieces += self._text.read(_BLOCK), self._text.readline()
                quotes = sum(piece.count('"') for piece in pieces if quoted and '"' in piece)
                room = _LONGEST_CELL
                while quotes % 2 and room > 0 and (line := self._text.readline()):
                    pieces.append(line)
                    quotes, room = quotes + line.count('"'), room - len(line)
                block = "".join(pieces).encode()
                if not block:
                    return
                block = block if block.endswith(b"\n") else block + b"\n"
                yield self._without_spaces_round_quotes(block) if quotes else block
                pieces = []

    def _without_spaces_round_quotes(self, block: bytes) -> bytes:
        """Polars takes a quote mark that follows a space for part of the text."""
        separator = re.escape(self._separator.encode())
        if self._separator == " " or (b' "' not in block and b'" ' not in block):
            return block
        cell = rb'(?<![^%b\n]) *+("(?:[^"]++|"")*+") *+(?=[%b\n])' % (separator, separator)
        return b"".join(re.split(cell, block))

    def _count_cells(self, block: bytes) -> Array:
        data = np.frombuffer(block, np.uint8)
        separators, ends = data == ord(self._separator), data == _LINE_END
        if not self._layout.no_quotes and _QUOTE in block:
            marks = data == _QUOTE
            outside = ~np.logical_xor.accumulate(marks)
            self._check_quotes(marks, outside, separators | ends | marks, ends & outside)
            separators &= outside
            ends &= outside
        starts = np.append(0, np.flatnonzero(ends)[:-1] + 1)
        # Adding bytes is much faster, and the total tells whether any sum wrapped.
        counts = np.add.reduceat(separators.view(np.uint8), starts, dtype=np.uint8).astype(np.int32)
        if counts.sum() != np.count_nonzero(separators):
            counts = np.add.reduceat(separators, starts, dtype=np.int32)
        return counts + 1

    def _check_quotes(self, marks: Array, outside: Array, borders: Array, ends: Array) -> None:
        """A mark that opens follows a border, and one that closes is followed by one."""
        places = np.flatnonzero(marks)
        stray = ~borders[np.where(outside[places], places + 1, places - 1)]
        stray[-1] |= not outside[-1]
        if not stray.any():
            return
        row = self._rows_read + 1 + np.count_nonzero(ends[: places[stray.argmax()]])
        raise ValueError(
            f'{self._file}: row {row} has a " that does not enclose a whole cell; mend it, or if '
            "no cell of this file is in quotes, add --no-quotes"
        )

    def _parse(self, block: bytes, width: int, positions: list[int] | None = None) -> pl.DataFrame:
        # Polars takes the width from the first row, so it is given one of our own.
        header = self._separator.join(f"c{j}" for j in range(width)).encode() + b"\n"
        return pl.read_csv(
            header + block,
            columns=positions,
            separator=self._separator,
            quote_char=None if self._layout.no_quotes else '"',
            infer_schema=False,
            truncate_ragged_lines=True,
        )

    def _refuse_ragged(self, cells: pl.DataFrame, counts: Array, rows: Array, empty: Array) -> None:
        beyond = cells[:, self._width :]
        ragged = (counts < self._width) & ~empty
        if beyond.width:
            ragged |= ~parts.empty_rows(beyond)
        if not ragged.any():
            return
        first = ragged.argmax()
        advice = f"a cell that holds {self._separator!r} needs quotes"
        if counts[first] < self._width:
            advice = f"mend it, or if the table ends above it, add --last-row {rows[first] - 1}"
        if 2 * ragged.sum() > len(rows):
            advice = "see --skip-rows if there is a title above the table, or --separator"
        raise ValueError(
            f"{self._file}: row {rows[first]} has {counted(counts[first], 'cell')} "
            f"where the header has {self._width}; {advice}"
        )

    def batches(self, names: list[str]) -> Iterator[Batch]:
        positions = sorted({0, *(self.positions[name] for name in names)})
        renamed = [pl.col(f"c{self.positions[name]}").alias(name) for name in names]
        last_row = self._layout.last_row
        cells, rows = self._parse(b"", self._width), np.empty(0, np.int64)
        for block in self._blocks():
            counts = self._count_cells(block)
            if last_row is not None:
                counts = counts[: max(0, last_row - self._rows_read)]
            if not len(counts):
                break
            rows = self._rows_read + 1 + np.arange(len(counts))
            self._rows_read += len(counts)
            cells = self._parse(block, self._width, positions).head(len(counts))
            if (counts != self._width).any() or parts.empty_rows(cells).any():
                cells = self._parse(block, max(self._width, counts.max())).head(len(counts))
                empty = parts.empty_rows(cells)
                self._refuse_ragged(cells, counts, rows, empty)
                self._notes.empty_rows += int(empty.sum())
                cells, rows = cells.filter(~empty), rows[~empty]
            if not self._layout.no_header:
                parts.refuse_second_header(self._file, cells.select(renamed), rows)
            if last_row is None and len(block) < _BLOCK:
                parts.refuse_totals(self._file, cells, rows)
            yield Batch(cells.select(renamed), rows, self._file, typed=False)
        yield Batch(cells.clear().select(renamed), rows[:0], self._file, typed=False)
