"""Reading a column of text as numbers, times or levels."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from hornbeam._types import Feature
from hornbeam.cli._console import Notes, as_argument
from hornbeam.cli._options import Layout
from hornbeam.cli._tables.parts import Column, tidy, tidy_all

_DEFAULT_MARKERS = ("", "?", "NA")
_TRUTH = {"true": True, "false": False}
_DAYS = ("%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y")
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M")
_YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:T|\b ?)"
_DURATION = r"^(?:(-?\d+) days?,? ?)?\+?(?:(\d+):(\d\d):(\d\d(?:\.\d+)?))?$"
_ROWS_TO_JUDGE_POINTS = 200
_SPACES = "[ \u00a0\u202f\u2009]"
DATE_LIKE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    r"|\d\d?[-. ]+\p{L}{3,9}[-., ]+\d{2,4}|\p{L}{3,9}\.? \d\d?,? \d{4})([ T,].*)?$"
)


class Reading(NamedTuple):
    values: pl.Series
    unread: pl.Series
    """The positions of the cells that are not missing and could not be read."""


def is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical)


def nan_as_null(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if values.dtype.is_float() else values


def times_as_text(values: pl.Series) -> pl.Series:
    return values.dt.to_string("iso") if values.dtype.is_temporal() else values


def markers(column: Column, layout: Layout) -> list[str]:
    """What stands for a missing value."""
    defaults = () if column.typed else ("",) if layout.no_default_na else _DEFAULT_MARKERS
    return [*defaults, *map(tidy, layout.na or ())]


def _read(column: Column, layout: Layout, parse: Callable[[pl.Series], pl.Series]) -> Reading:
    text = column.values.cast(pl.String).str.strip_chars()
    absent = [*(() if layout.no_default_na else _DEFAULT_MARKERS), "", *markers(column, layout)]
    text = text.set(text.is_in(absent).fill_null(False), None)
    values = parse(text).alias(text.name)
    return Reading(values, (values.is_null() & text.is_not_null()).arg_true())


def plain_numbers(text: pl.Series, layout: Layout) -> pl.Series:
    """The text with a decimal point and no grouping. Null where a mark is out of place."""
    text = text.str.replace("\u2212", "-", literal=True)
    if layout.thousands is not None:
        mark = _SPACES if layout.thousands == " " else re.escape(layout.thousands)
        grouped = text.str.contains(rf"^[-+]?\d{{1,3}}({mark}\d{{2,3}})*{mark}\d{{3}}([.,]\d*)?$")
        text = text.str.replace_all(mark, "").zip_with(grouped.fill_null(False), text)
    if layout.decimal_comma:
        text = text.set(text.str.contains(".", literal=True).fill_null(False), None)
        text = text.str.replace(",", ".", literal=True)
    return text


def read_numbers(column: Column, layout: Layout) -> Reading:
    if not (layout.decimal_comma or layout.thousands or layout.na):
        values = column.values.cast(pl.String).cast(pl.Float64, strict=False)
        if values.null_count() == column.values.null_count():
            return Reading(values, pl.Series(dtype=pl.UInt32))
    values, unread = _read(
        column, layout, lambda text: plain_numbers(text, layout).cast(pl.Float64, strict=False)
    )
    return Reading(without_marked_numbers(values, layout), unread)


def note_doubtful_points(column: Column, layout: Layout, notes: Notes) -> None:
    """Among 950, 1.200 and 12.345 the point may well mark thousands."""
    if column.typed or layout.decimal_comma or layout.thousands:
        return
    head = column.values.head(_ROWS_TO_JUDGE_POINTS).to_list()
    texts = {cell.strip() for cell in head if cell}.difference(_DEFAULT_MARKERS)
    if not all(re.fullmatch(r"-?(0|[1-9]\d{0,2}(\.\d{3})?)", text) for text in texts):
        return
    pointed = [i for i, cell in enumerate(head) if cell and "." in cell]
    if len(pointed) > 2 and not all("." in text for text in texts):
        notes.add(
            f"{column.where(pointed[0])}, which is read as a fraction; if the point marks "
            "thousands, add --decimal-comma --thousands ."
        )


def without_marked_numbers(values: pl.Series, layout: Layout) -> pl.Series:
    """A marker such as -999 also stands for -999.0."""
    if not layout.na or not values.dtype.is_numeric():
        return values
    marked = plain_numbers(pl.Series(layout.na), layout).cast(pl.Float64, strict=False)
    found = values.cast(pl.Float64).is_in(marked.drop_nulls().to_list())
    return values.set(found.fill_null(False), None)


def read_whole_numbers(column: Column, layout: Layout) -> Reading:
    """Exact beyond 2^53, where floats are not."""
    values, unread = _read(
        column, layout, lambda text: plain_numbers(text, layout).cast(pl.Int64, strict=False)
    )
    return Reading(without_marked_numbers(values, layout), unread)


def read_truth(column: Column, layout: Layout, digits: bool = False) -> Reading:
    words = _TRUTH | ({"1": True, "0": False, "1.0": True, "0.0": False} if digits else {})
    return _read(
        column,
        layout,
        lambda text: text.str.to_lowercase().replace_strict(
            words, default=None, return_dtype=pl.Boolean
        ),
    )


def read_times(column: Column, layout: Layout, zoned: bool) -> Reading:
    """By the formats that the user gave, and otherwise by those that cannot be mistaken."""
    given = [form for form in layout.date_format or () if ("z" in form) == zoned]
    clocks = [clock + "%#z" for clock in _CLOCKS if clock] if zoned else _CLOCKS
    usual = [day + clock for day in _DAYS for clock in clocks]

    def parse(text: pl.Series) -> pl.Series:
        dtype = pl.Datetime("us", "UTC" if zoned else None)
        times = pl.repeat(None, len(text), dtype=dtype, eager=True)
        regular = text.str.replace(_YEAR_FIRST, "${1}-${2}-${3} ").str.strip_chars_end()
        regular = regular.str.replace(r" ?(Z|UTC)$", "+00:00") if zoned else regular
        for source, forms in ((text, given), (regular, usual)):
            for form in forms:
                if times.null_count() > text.null_count():
                    found = _by_format(source, form, dtype)
                    times = times.zip_with(times.is_not_null(), found)
        return times

    return _read(column, layout, parse)


def _by_format(text: pl.Series, form: str, dtype: pl.Datetime) -> pl.Series:
    try:
        times = text.str.strptime(dtype, form.replace(".%f", "%.f"), strict=False)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"--date-format cannot use {form!r}: {reason}") from None
    # %Y would take the 24 of 31/01/24 for the year 24.
    return pl.select(pl.when(times.dt.year() >= 100).then(times)).to_series()


def read_durations(column: Column, layout: Layout) -> Reading:
    def parse(text: pl.Series) -> pl.Series:
        fields = text.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64).fill_null(0)
        days, hours, minutes, seconds = fields
        total = ((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1e6).round()
        total = total.set(~text.str.contains(_DURATION).fill_null(False), None)
        return total.cast(pl.Int64, strict=False).cast(pl.Duration("us"))

    return _read(column, layout, parse)


def read_levels(column: Column, layout: Layout, known: Sequence[str] = ()) -> pl.Series:
    """Text without stray spaces, and null for markers. A known level stays, be it even NA."""
    text = column.values.cast(pl.String)
    levels = pl.Series(known, dtype=pl.String)
    distinct = text.unique().drop_nulls()
    others = distinct.filter(~distinct.is_in(levels.implode()))
    if others.is_empty():
        return text
    absent = markers(column, layout)
    tidied = others if column.typed else tidy_all(others)
    meant = tidied.set(tidied.is_in(absent), None) if absent else tidied
    if known and not column.typed:
        spellings = {tidy(level): level for level in known if tidy(level)}
        meant = tidied.replace_strict(spellings, default=meant, return_dtype=pl.String)
    changed = meant.ne_missing(others)
    return text.replace(others.filter(changed), meant.filter(changed)) if changed.any() else text


def read_as(feature: Feature, column: Column, layout: Layout) -> pl.Series:
    """The column in the type that a model knows it by."""
    values = column.values
    if feature.levels and values.dtype.is_temporal():
        return times_as_text(values)
    if not is_text(values) and values.dtype != pl.Enum:
        values = values.cast(pl.Float64) if values.dtype.is_decimal() else values
        return without_marked_numbers(values, layout)
    words = [level for level in feature.levels if isinstance(level, str)]
    if words or (feature.kind in ("categorical", "ordered") and not feature.levels):
        return read_levels(column, layout, words)
    reading, wanted = _read_by_kind(feature, column, layout)
    if not reading.unread.is_empty():
        first = reading.unread[0]
        advice = advise(values[first], layout, dates=reading.values.dtype == pl.Datetime)
        raise ValueError(f"{column.where(first)}, where the model expects {wanted}; {advice}")
    return reading.values


def _read_by_kind(feature: Feature, column: Column, layout: Layout) -> tuple[Reading, str]:
    if feature.kind == "duration":
        return read_durations(column, layout), "a duration such as 2 days 01:30:00"
    if feature.kind == "instant":
        return read_times(column, layout, zoned=True), "a time with a zone"
    if feature.kind in ("date", "datetime"):
        wanted = "a date" if feature.kind == "date" else "a time with no zone"
        return read_times(column, layout, zoned=False), wanted
    if feature.levels and isinstance(feature.levels[0], bool):
        return read_truth(column, layout, digits=True), "true or false"
    if feature.levels and (whole := read_whole_numbers(column, layout)).unread.is_empty():
        return whole, "a number"
    return read_numbers(column, layout), "a number"


def advise(cell: str, layout: Layout, dates: bool = False) -> str:
    """The flag that would let this cell be read."""
    cell = cell.strip()
    if dates and re.match(r"\d{4}-\d\d-\d\d", cell):
        return "correct it, and give either every time in the column a zone or none"
    if dates and re.fullmatch(r"\d{5}(\.\d+)?", cell):
        return "if that is a spreadsheet's day number, format the cells as dates and save again"
    if dates and any(character.isdigit() for character in cell):
        return "say how dates are written, as in --date-format %d/%m/%Y or --date-format %m/%d/%Y"
    for pattern, advice in (
        (r"\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,}", "add --decimal-comma --thousands ."),
        (r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", "add --thousands ,"),
        (r"[1-9]\d{0,2},\d{3}", "add --thousands , or --decimal-comma, whichever is meant"),
        (r"\d*,\d+([eE][-+]?\d+)?", "add --decimal-comma"),
        (rf"\d{{1,3}}({_SPACES}\d{{3}})+,\d+", "add --decimal-comma --thousands ' '"),
        (rf"\d{{1,3}}({_SPACES}\d{{3}})+(\.\d+)?", "add --thousands ' '"),
        (r"\d{1,3}('\d{3})+(\.\d+)?", 'add --thousands "\'"'),
    ):
        if re.fullmatch(f"[-+]?({pattern})", cell):
            return advice
    if layout.decimal_comma and re.fullmatch(r"[-+]?\d*\.\d+", cell):
        return "add --thousands . if the point marks thousands, or else leave out --decimal-comma"
    if re.search(r"(?!0)\d", cell):
        return "write it as a plain number"
    return f"correct it, or if it means missing, add --na {as_argument(cell[:60])}"
