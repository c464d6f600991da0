"""Opening a file or a folder, whatever kind of table it holds."""

import gzip
import io
import os
import signal
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NoReturn
from urllib.parse import unquote

import numpy as np
import polars as pl

from hornbeam._extras import needs_extra
from hornbeam.cli._console import Notes, listed
from hornbeam.cli._options import Layout
from hornbeam.cli._tables import parts
from hornbeam.cli._tables.delimited import open_delimited
from hornbeam.cli._tables.parts import Batch, TableFile

_TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".pq", ".xlsx")
_CELLS_A_BATCH = 1 << 22
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def list_files(path: Path, notes: Notes) -> list[Path]:
    """The file, or the tables in a folder and below it in order of name."""
    if not path.is_dir():
        return [path]

    def fail(error: OSError) -> NoReturn:
        raise error

    found = []
    for folder, subfolders, names in os.walk(path, onerror=fail, followlinks=True):
        # Spark, Excel and our own unfinished output leave files that begin so.
        subfolders[:] = [name for name in subfolders if name[0] not in "._" or "=" in name]
        found += [Path(folder, name) for name in names if name[0] not in "._~"]
    tables = sorted(file for file in found if file.suffix.lower() in _TABLE_SUFFIXES)
    if not tables:
        raise ValueError(f"{path} holds no file that ends in {', '.join(_TABLE_SUFFIXES)}")
    if others := sorted(set(found) - set(tables)):
        notes.add(f"not read, as they are not named like tables: {listed(list(map(str, others)))}")
    return tables


@contextmanager
def open_part(path: Path, root: Path, layout: Layout, notes: Notes) -> Iterator[TableFile]:
    """The first bytes of a file tell its kind. `root` is what the user named: it, or its folder."""
    # Take Ctrl-C back from Polars, under whose handler a waiting read goes on waiting.
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
    file = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as stack, _naming_damage(file):
        stream: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        if stream.peek(4).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.open(stream))
        magic = stream.peek(4)[:4]
        if magic == b"PAR1":
            in_place = path.is_file() and not isinstance(stream, gzip.GzipFile)
            source = path.absolute() if in_place else io.BytesIO(stream.read())
            part = _open_parquet(file, source, layout)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            part = _open_workbook(file, stream, layout, notes)
        else:
            part = open_delimited(file, stream, layout, notes)
        yield part if path == root else _with_folder_keys(part, path.parent.relative_to(root))


@contextmanager
def _naming_damage(file: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{file} cannot be read: {str(error).splitlines()[0]}") from error


def _open_parquet(file: str, source: Path | IO[bytes], layout: Layout) -> TableFile:
    table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    if layout.last_row is not None:
        table = table.head(layout.last_row)

    def batches(names: list[str]) -> Iterator[Batch]:
        wanted, done = table.select(names), 0
        size = max(1024, _CELLS_A_BATCH // (len(names) + 8))
        for frame in wanted.collect_batches(chunk_size=size):
            yield Batch(frame, np.arange(done + 1, done + 1 + frame.height), file, typed=True)
            done += frame.height
        if not done:
            yield Batch(wanted.clear().collect(), np.arange(0), file, typed=True)

    return TableFile(file, table.collect_schema().names(), batches)


def _open_workbook(file: str, stream: IO[bytes], layout: Layout, notes: Notes) -> TableFile:
    cells = _read_sheet(file, stream, layout, notes)
    if layout.last_row is not None:
        cells = cells.head(layout.last_row)
    head = [
        list(row) for row in cells.head(layout.skip_rows + parts.HEAD_ROWS).fill_null("").rows()
    ]
    positions, above = parts.read_header(file, head, layout)
    empty = parts.empty_rows(cells[above:])
    notes.empty_rows += int(empty.sum())
    cells, rows = cells[above:].filter(~empty), np.flatnonzero(~empty) + above + 1
    if layout.last_row is None:
        parts.refuse_totals(file, cells, rows)

    def batches(names: list[str]) -> Iterator[Batch]:
        frame = pl.DataFrame([cells.to_series(positions[name]).alias(name) for name in names])
        if not layout.no_header:
            parts.refuse_second_header(file, frame, rows)
        yield Batch(frame, rows, file, typed=False)

    return TableFile(file, list(positions), batches, head)


def _read_sheet(file: str, stream: IO[bytes], layout: Layout, notes: Notes) -> pl.DataFrame:
    """Every cell as text, since a column of a sheet has no one type."""
    with needs_extra("cli"):
        import fastexcel

    try:
        book = fastexcel.read_excel(stream.read())
        sheets = book.sheet_names
        if layout.sheet is not None and layout.sheet not in sheets:
            raise ValueError(f"{file} has no sheet {layout.sheet!r}; it has {listed(sheets)}")
        if layout.sheet is None and len(sheets) > 1:
            notes.add(f"{file} has the sheets {listed(sheets)}; the first is read (see --sheet)")
        whole: dict[str, Any] = {"header_row": None, "skip_rows": 0}
        texts, numbers, truths = (
            pl.DataFrame(book.load_sheet(layout.sheet or 0, dtypes=dtype, **whole))
            for dtype in ("string", "float", "boolean")
        )
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"{file} cannot be read as a workbook: {reason}") from error

    def in_full(text: pl.Series, number: pl.Series, truth: pl.Series) -> pl.Series:
        """The engine writes nine decimals at most. Of the cells, just text has no truth value."""
        exact = number.cast(pl.String).str.strip_suffix(".0")
        if layout.decimal_comma:
            exact = exact.str.replace(".", ",", literal=True)
        is_number = truth.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
        return exact.zip_with(is_number, text)

    return pl.DataFrame([in_full(*views) for views in zip(texts, numbers, truths, strict=True)])


def _with_folder_keys(part: TableFile, folders: Path) -> TableFile:
    """Partitioned data sets keep some columns in folder names, as in year=2024/."""
    pairs = (map(unquote, name.split("=", 1)) for name in folders.parts if "=" in name)
    keys = {key: None if text == _HIVE_NULL else text for key, text in pairs}
    keys = {key: text for key, text in keys.items() if key not in part.names}

    def batches(names: list[str]) -> Iterator[Batch]:
        added = {name: pl.lit(keys[name], pl.String) for name in names if name in keys}
        for batch in part.batches([name for name in names if name not in keys] or part.names[:1]):
            yield batch._replace(frame=batch.frame.with_columns(**added).select(names))

    return TableFile(part.file, [*part.names, *keys], batches, part.head) if keys else part
