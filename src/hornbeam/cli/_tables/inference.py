"""Deciding what each training column holds, and refusing to guess where a guess could mislead."""

import polars as pl

from hornbeam.cli._console import Notes, as_argument
from hornbeam.cli._options import Layout
from hornbeam.cli._tables import cells
from hornbeam.cli._tables.parts import Column

_LEADING_ZERO = r"^0\d+$"
_DIGITS = r"\d[\d.,' \u00a0\u202f]*"
# A number as people write it: with grouping, a currency, a per cent sign or accountants' brackets.
_FORMATTED = rf"^[-+(\u2212]?(\p{{Sc}} ?)?-?[.,]?{_DIGITS}([eE][-+]?\d+)?(%|\p{{Sc}})?[-)]?$"
_NOT_A_NUMBER = r"^\d+(\.\d+){2,}$|^\d{1,2}(,\d{1,2}){2,}$"  # versions, addresses and lists
_WITH_UNIT = rf"^[-+]?{_DIGITS}[\p{{L}}°][\p{{L}}°/²³.]{{0,11}}$|^[A-Z]{{3}} -?{_DIGITS}$"
_FEW_LEVELS = 10
_FEWEST_ROWS_TO_JUDGE = 20
_SAMPLE = 1000


def infer(column: Column, layout: Layout, notes: Notes, is_target: bool = False) -> pl.Series:
    """The column as numbers, times, truth values or text."""
    if not cells.is_text(column.values):
        return _from_typed(column, layout)
    numbers = cells.read_numbers(column, layout)
    all_numbers = numbers.unread.is_empty() and numbers.values.count() > 0
    if all_numbers and not column.typed and not _has_codes(column, numbers.values):
        cells.note_doubtful_points(column, layout, notes)
        return _whole_if_possible(column, layout, numbers.values)
    text = cells.read_levels(column, layout)
    if text.null_count() == len(text):
        return text
    flag = f"--categorical {as_argument(text.name)}"
    if all_numbers:
        codes = text.str.contains(_LEADING_ZERO)
        first = (codes if codes.any() else text.is_not_null()).arg_true()[0]
        sign = "stored as text" if column.typed else "with a leading zero"
        notes.add(
            f"{column.where(first)}, {sign}, so its values are taken as codes; "
            f"--numeric {as_argument(text.name)} takes them as numbers"
        )
        return text
    if column.typed:
        return text
    sample = column._replace(values=text.drop_nulls().head(_SAMPLE))
    if not is_target and cells.read_truth(sample, layout).unread.is_empty():
        truth = cells.read_truth(column, layout)
        if truth.unread.is_empty():
            return truth.values
    if (times := _as_times(column, sample, layout, flag)) is not None:
        return times
    _refuse_damaged_numbers(column, text, numbers, layout, notes, flag)
    _note_na_among_codes(column, text, layout, notes)
    return text


def _has_codes(column: Column, numbers: pl.Series) -> bool:
    """Whether some cell has a leading zero, and none a fraction."""
    cells_read = column.values.cast(pl.String).filter(numbers.is_not_null())
    return bool(
        not cells_read.str.contains_any([".", ","]).any()
        and cells_read.str.strip_chars().str.contains(_LEADING_ZERO).any()
    )


def _from_typed(column: Column, layout: Layout) -> pl.Series:
    values, dtype = column.values, column.values.dtype
    if dtype.is_nested() or dtype in (pl.Time, pl.Object):
        raise ValueError(
            f"{column.file}: column {values.name!r} holds {dtype}, which a tree cannot split; "
            f"add --drop {as_argument(values.name)}"
        )
    values = values.cast(pl.Float64) if dtype.is_decimal() else values
    return cells.without_marked_numbers(values, layout)


def _whole_if_possible(column: Column, layout: Layout, numbers: pl.Series) -> pl.Series:
    numbers = numbers.fill_nan(None)
    if not (numbers == numbers.floor()).all():
        return numbers
    if (numbers.abs() < 2**53).all():
        return numbers.cast(pl.Int64)
    whole = cells.read_whole_numbers(column, layout)
    return whole.values if whole.unread.is_empty() else numbers


def as_numbers(column: Column, layout: Layout) -> pl.Series:
    """A column that the user says holds numbers."""
    if not cells.is_text(column.values):
        if not column.values.dtype.is_numeric() and column.values.dtype != pl.Boolean:
            raise ValueError(f"{column.where(0)}, which is not a number")
        return cells.without_marked_numbers(column.values.cast(pl.Float64), layout)
    numbers, unread = cells.read_numbers(column, layout)
    if not unread.is_empty():
        advice = cells.advise(column.values[unread[0]], layout)
        raise ValueError(f"{column.where(unread[0])}, which is not a number; {advice}")
    return _whole_if_possible(column, layout, numbers)


def as_levels(column: Column, layout: Layout) -> pl.Series:
    """A column that the user says holds levels. Numbers stay numbers, so that 1 matches 1.0."""
    if not cells.is_text(column.values):
        values = _from_typed(column, layout)
        return cells.times_as_text(values)
    text = cells.read_levels(column, layout)
    numbers = cells.read_numbers(column, layout)
    if column.typed or not numbers.unread.is_empty() or text.str.contains(_LEADING_ZERO).any():
        return text
    values = _whole_if_possible(column, layout, numbers.values)
    # Sections 1.1 and 1.10, or codes too long for a number, must not become one level.
    return text if values.dtype.is_float() and values.n_unique() < text.n_unique() else values


def _as_times(column: Column, sample: Column, layout: Layout, flag: str) -> pl.Series | None:
    counts = [cells.read_times(sample, layout, zoned).values.count() for zoned in (False, True)]
    if 2 * max(*counts, sample.values.str.contains(cells.DATE_LIKE).sum()) < len(sample.values):
        return None
    zoned = counts[1] > counts[0]
    times, unread = cells.read_times(column, layout, zoned)
    if not unread.is_empty():
        advice = cells.advise(column.values[unread[0]], layout, dates=True)
        raise ValueError(
            f"{column.where(unread[0])}, which cannot be read as a date for certain; {advice} "
            f"(or add {flag})"
        )
    return times.cast(pl.Date) if not zoned and (times.dt.truncate("1d") == times).all() else times


def _refuse_damaged_numbers(
    column: Column, text: pl.Series, numbers: cells.Reading, layout: Layout, notes: Notes, flag: str
) -> None:
    """Refuse a column in which most cells, or most of many different values, look like numbers."""
    formatted = text.str.contains(_FORMATTED) & ~text.str.contains(_NOT_A_NUMBER)
    formatted |= text.str.contains(r"^-?[1-9]\d{0,2}(\.\d{3})+$")
    bare = (numbers.values.is_not_null() | formatted).fill_null(False)
    numeric = bare | text.str.contains(_WITH_UNIT).fill_null(False)
    kinds = text.filter(numeric).n_unique()
    words = text.filter(~numeric).drop_nulls().n_unique()
    if 2 * numeric.sum() < text.count() and kinds <= max(2, 2 * words):
        return
    first = numbers.unread[0] if len(numbers.unread) else text.is_not_null().arg_true()[0]
    if not bare.any() and kinds <= _FEW_LEVELS and 2 * kinds <= text.count():
        if text.str.contains(r"\d\s").any():  # 36 months is a quantity; 1st and 2B are names
            notes.add(f"{column.where(first)}, so it is taken as levels and not as numbers")
        return
    advice = cells.advise(column.values[first], layout)
    raise ValueError(
        f"{column.where(first)}, though the column looks numeric; {advice} "
        f"(or add {flag} or --drop {as_argument(text.name)})"
    )


def _note_na_among_codes(column: Column, text: pl.Series, layout: Layout, notes: Notes) -> None:
    found = (column.values == "NA").arg_true()
    if len(found) and not layout.no_default_na and text.str.contains("^[A-Z]{2}$").all():
        notes.add(
            f"{column.where(found[0])}, which is taken as missing; if it is a code like the "
            "others, add --no-default-na"
        )


def looks_like_identifier(values: pl.Series) -> bool:
    """Text that hardly repeats, or whole numbers that count the rows or are named like a key."""
    if values.count() < _FEWEST_ROWS_TO_JUDGE:
        return False
    if cells.is_text(values):
        return values.drop_nulls().n_unique() > 0.95 * values.count()
    if not values.dtype.is_integer() or values.n_unique() < len(values):
        return False
    span = values.cast(pl.Float64).sort().diff().sum() + 1
    named = pl.Series([values.name]).str.contains(r"(?i:(^|[\W_])(id|key|no))$|[a-z]I[dD]$").item()
    return bool(named or span <= 1.1 * len(values))
