"""A table as people save it gives the clean table's result, or a message that names the cause."""

import datetime as dt
import gzip
import re
import unicodedata
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import hornbeam as hb
from hornbeam.cli._tables import delimited

CLEAN = """\
town,zip,amount,when,y
Zürich,01234,1234.5,2024-01-13,a
New York,00420,17.25,2024-02-01,b
Zürich,98765,,2024-03-05,c
New York,01234,-3.5,2023-12-31,d
,00420,2000,2024-11-02,e
New York,00420,17.25,2024-07-04,f
"""
LINES = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";")
TRAIN = "train v.csv --target y --prune none --cv 0 -o v.hb"


def dates(form):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda day: f"{dt.date.fromisoformat(day[0]):{form}}", CLEAN)


def each_cell(form, separator=","):
    return "".join(separator.join(map(form.format, s[:-1].split(","))) + "\n" for s in LINES)


def save(content):
    Path("v.csv").write_bytes(content if isinstance(content, bytes) else content.encode())


def assert_reads_as_clean(cli, flags=""):
    clean = cli.model(CLEAN)
    assert clean.used_features == clean.features
    cli(f"{TRAIN} {flags}")
    assert hb.load("v.hb").to_bytes() == clean.to_bytes()
    variant, expected = cli(f"predict m.hb v.csv {flags}"), cli("predict m.hb t.csv")
    assert variant.out == expected.out == "prediction\na\nb\nc\nd\ne\nf\n"
    assert (
        cli.json(f"evaluate m.hb v.csv {flags}")["gaps"] == cli.json("evaluate m.hb t.csv")["gaps"]
    )


def test_the_clean_table(cli):
    assert list(cli.model(CLEAN).schema.values()) == [
        hb.Feature("town", "categorical", ("New York", "Zürich")),
        hb.Feature("zip", "categorical", ("00420", "01234", "98765")),
        hb.Feature("amount", "numeric"),
        hb.Feature("when", "date"),
    ]


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + each_cell('"{}"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "spaces": each_cell(" {} "),
    "spaces round quotes": each_cell('"{}"', " , "),
    "no-break spaces": CLEAN.replace("New York", "New\u00a0York\u00a0", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "empty rows": "\n" + "".join(LINES[:3]) + "\n  \n,,,,\n" + "".join(LINES[3:]) + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "markers": CLEAN.replace(",,", ", NA,").replace("\n,", "\n?,"),
    "NaN": CLEAN.replace(",,", ",NaN,"),
    "exponent and minus sign": CLEAN.replace("2000", "2E+03").replace("-3.5", "\u22123.5"),
    "slashed dates": dates("%Y/%m/%d"),
    "dotted dates": dates("%d.%m.%Y"),
    "named months": dates("%d %b %Y"),
    "midnights": dates("%Y-%m-%dT00:00:00"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_result(cli, name):
    save(SAME[name])
    assert_reads_as_clean(cli)


MENDED = {
    "title": ("Sales\n\n" + CLEAN, "row 1, which begins 'Sales'", "--skip-rows 2"),
    "padded title": ("Sales,,,,\n" + CLEAN, "looks like a title", "--skip-rows 1"),
    "wide title": ("from,here,to,there,\n" + CLEAN, "if row 2 is the header", "--skip-rows 1"),
    "totals": (CLEAN + "Total,,3265.5,,\n", "row 8, which begins 'Total'", "--last-row 7"),
    "footer": (CLEAN + "\nExported today\n", "row 9 has 1 cell where", "--last-row 8"),
    "word": (CLEAN.replace(",,", ",n.d.,"), "'amount' has 'n.d.' in row 4", "--na n.d."),
    "decimal comma": (SEMICOLONS.replace(".", ","), "'1234,5' in row 2", "--decimal-comma"),
    "thousands": (SEMICOLONS.replace("1234.5", "1,234.5"), "in row 2", "--thousands ,"),
    "thousands points": (
        SEMICOLONS.replace(".", ",").replace("1234,5", "1.234,5").replace("2000", "2.000"),
        "'amount' has '1.234,5' in row 2",
        "--decimal-comma --thousands .",
    ),
    "day first": (dates("%d/%m/%Y"), "'when' has '13/01/2024' in row 2", "--date-format %d/%m/%Y"),
    "month first": (dates("%m/%d/%Y"), "'01/13/2024' in row 2", "--date-format %m/%d/%Y"),
    "Windows text": (CLEAN.encode("cp1252"), "is not UTF-8 text", "--encoding cp1252"),
    "UTF-16": (CLEAN.encode("utf-16"), "is not UTF-8 text", "--encoding utf-16"),
}


@pytest.mark.parametrize("name", MENDED)
def test_a_message_names_the_flag_that_mends_it(cli, name):
    content, cause, flags = MENDED[name]
    save(content)
    cli.model(CLEAN)
    for command in (TRAIN, "predict m.hb v.csv", "evaluate m.hb v.csv"):
        message = cli.error(command)
        assert cause in message
        assert flags in message
    assert_reads_as_clean(cli, flags)


REFUSED = {
    "empty": ("", "v.csv is empty"),
    "short row": (CLEAN.replace("17.25,", ""), "row 3 has 4 cells where the header has 5"),
    "long row": (CLEAN.replace("17.25", "17,25"), "row 3 has 6 cells where the header has 5"),
    "very long row": (CLEAN.replace("17.25", "1," * 256), "row 3 has 261 cells"),
    "open quote": (CLEAN.replace("2000", '"2000'), 'row 6 has a " that'),
    "stray quotes": (CLEAN.replace("York", 'York"'), 'row 3 has a " that'),
    "repeated name": (CLEAN.replace("zip", "town"), "two columns are named 'town'"),
    "repeated header": (CLEAN + CLEAN, "row 8 repeats the header"),
    "unit": (CLEAN.replace("17.25", "17.25 kg"), "'amount' has '17.25 kg' in row 3"),
    "brackets": (CLEAN.replace("-3.5", "(3.5)"), "'amount' has '(3.5)' in row 5"),
    "impossible date": (CLEAN.replace("02-01", "02-31"), "'when' has '2024-02-31' in row 3"),
    "short year": (dates("%d.%m.%y"), "'when' has '13.01.24' in row 2"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "v.csv cannot be read"),
    "cut Parquet": (b"PAR1" + bytes(40), "v.csv cannot be read"),
    "cut workbook": (b"PK\x03\x04" + bytes(40), "v.csv cannot be read as a workbook"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_damage_is_named(cli, name):
    content, message = REFUSED[name]
    save(content)
    cli.model(CLEAN)
    assert message in cli.error(TRAIN)
    assert message in cli.error("predict m.hb v.csv")


@pytest.mark.parametrize("form", ["${}", "{}%", "{} kg", "{}kg", "€ {}", "EUR {}", "{},5"])
def test_dressed_numbers_do_not_turn_categorical(cli, form):
    save("x;y\n" + "".join(f"{form.format(i)};{'ab'[i % 2]}\n" for i in range(1, 15)))
    assert re.search("column 'x' has .* in row 2.*--categorical x", cli.error(TRAIN))
    assert cli.json(f"{TRAIN} --categorical x")["features"] == {"x": "categorical"}


def test_numbers_among_many_equal_words_do_not_turn_categorical(cli):
    save("x,y\n" + "none,a\n" * 30 + "1.5,b\n2.5,b\n3,a\n")
    assert "'none' in row 2" in cli.error(TRAIN)


@pytest.mark.parametrize(
    "levels", [("A11", "A12"), ("1st", "2nd"), ("10-19", "20-29"), ("1.2.0", "1.3.1"), ("t", "f")]
)
def test_levels_with_digits_stay_levels(cli, levels):
    model = cli.model("x,y\n" + "{},a\n{},b\n".format(*levels) * 3)
    assert set(model.schema["x"].levels) == set(levels)


@pytest.mark.parametrize(
    ("cells", "kind", "note"),
    [
        (
            [f"C-{i}" for i in range(30)],
            None,
            "'C-0' in row 2 and looks like an identifier.*--drop x",
        ),
        (range(30), "numeric", "'0' in row 2 and looks like an identifier; --drop x"),
        (["07", "12"] * 9, "categorical", "'07' in row 2, with a leading zero.*--numeric x"),
        (["36 months", "60 months"] * 9, "categorical", "taken as levels and not as numbers"),
        (["950", "1.200", "3.000", "12.345"], "numeric", "'1.200' in row 3.*--thousands \\."),
        (["DE", "NA", "FR"], "categorical", "'NA' in row 3.*--no-default-na"),
    ],
)
def test_a_doubtful_column_gets_a_note(cli, cells, kind, note):
    save("x,z,y\n" + "".join(f"{cell},1,{'ab'[i % 2]}\n" for i, cell in enumerate(cells)))
    summary = cli.json(TRAIN)
    assert summary["features"].get("x") == kind
    assert re.search(note, summary["notes"][0])


def test_data_taken_for_the_header(cli):
    save("5.1,3.5,0\n4.9,3.0,1\n4.7,3.2,0\n")
    assert "add --no-header" in cli("train v.csv --target 0").err
    assert "add --no-header" in cli.error("train v.csv --target 2")


def test_large_whole_numbers_stay_apart(cli):
    model = cli.model(f"x,y\n{2**53},a\n{2**53 + 1},b\n", "--categorical", "x")
    assert model.schema["x"].levels == (2**53, 2**53 + 1)
    assert cli.table("predict m.hb t.csv")["prediction"].to_list() == ["a", "b"]


def test_a_numeric_marker(cli):
    cli.model("x,y\n1,a\n2,b\n-999.0,b\n")
    assert cli.json("train t.csv --target y --na -999")["missing"] == {"x": 1}
    assert cli.json("evaluate m.hb t.csv --na -999")["gaps"]["x"]["missing"] == 1


def test_times_with_zones(cli):
    model = cli.model("x,y\n2024-01-01T10:00:00Z,a\n2024-01-01 12:30+01:00,b\n")
    assert model.schema["x"].kind == "instant"
    save("x\n2024-01-01T05:40:00-0500\n2024-01-01 10:50:00.5 UTC\n")
    assert cli.table("predict m.hb v.csv")["prediction"].to_list() == ["a", "b"]
    save("x\n2024-01-01 10:00\n")
    assert "expects a time with a zone" in cli.error("predict m.hb v.csv")


def test_inch_marks(cli):
    model = cli.model('x,y\n5" nail,a\n"big,b\n', "--no-quotes")
    assert model.schema["x"].levels == ('"big', '5" nail')


def test_blocks_may_end_anywhere(cli, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 50)
    notes = [f'line, "{i}"\n\nand more' for i in range(90)]
    frame = pl.DataFrame({"note": notes, "x": [i % 2 for i in range(90)]})
    cli.model("x,y\n0,a\n1,b\n")
    frame.write_csv("v.csv")
    scored = cli.table("predict m.hb v.csv --keep note")
    assert scored.rows() == [(note, "ab"[i % 2]) for i, note in enumerate(notes)]
    save(frame.write_csv() + "last,oops\n")
    assert "'oops' in row 92" in cli.error("predict m.hb v.csv")


def test_parquet(cli):
    types = {"zip": pl.String, "when": pl.Date}
    pl.read_csv(CLEAN.encode(), schema_overrides=types).write_parquet("v.csv")
    assert_reads_as_clean(cli)


def write_sheets(**sheets):
    with xlsxwriter.Workbook("v.csv", {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)


def test_a_workbook(cli):
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"zip": pl.String, "when": pl.Date})
    write_sheets(About=[["Notes"]], Data=[[], ["Sales"], frame.columns, *frame.rows()])
    assert "see --sheet" in cli.attempt(TRAIN).err
    assert "row 2, which begins 'Sales'" in cli.error(f"{TRAIN} --sheet Data")
    assert_reads_as_clean(cli, "--sheet Data --skip-rows 2")


def test_a_workbooks_numbers_keep_every_digit(cli):
    write_sheets(Data=[["x", "y"], [1e-12, "a"], [3e-12, "b"]])
    cli(TRAIN)
    assert hb.load("v.hb").root.split.threshold == 2e-12


def test_a_workbooks_text_and_numbers_are_told_apart(cli):
    write_sheets(Data=[["x", "y"], [1.234, "a"], ["1.234", "b"]])
    cli(f"{TRAIN} --decimal-comma --thousands .")
    assert hb.load("v.hb").root.split.threshold == pytest.approx((1.234 + 1234) / 2)
