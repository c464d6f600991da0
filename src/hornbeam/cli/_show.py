"""`hornbeam show`: a model as text, a picture or code."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from hornbeam import Model, load
from hornbeam.cli._console import say
from hornbeam.cli._options import ModelFile, option
from hornbeam.cli._output import check_destination, whole_file


class Format(StrEnum):
    text = "text"
    rules = "rules"
    json = "json"
    dot = "dot"
    svg = "svg"
    html = "html"
    c = "c"
    sql = "sql"


class Dialect(StrEnum):
    sqlite = "sqlite"
    duckdb = "duckdb"
    postgresql = "postgresql"


class Answer(StrEnum):
    label = "label"
    proba = "proba"
    leaf = "leaf"


_ENDINGS = {f".{form}": form for form in Format} | {
    ".txt": Format.text,
    ".gv": Format.dot,
    ".htm": Format.html,
    ".h": Format.c,
    "": Format.text,
}


def show(
    model_file: ModelFile,
    form: Annotated[
        Format | None, option("--format", None, "By default the ending of -o tells, or else text.")
    ] = None,
    output: Annotated[
        Path | None, option("-o --output", "FILE", "Write here, and not to stdout.")
    ] = None,
    leaves: Annotated[
        int | None, option("--leaves", "N", "cart: prune to at most N leaves first.", min=1)
    ] = None,
    max_leaves: Annotated[
        int | None,
        option("--max-leaves", "N", "svg, html: draw only the heaviest N leaves.", min=1),
    ] = None,
    dialect: Annotated[
        Dialect | None, option("--dialect", None, "sql: the database (sqlite).")
    ] = None,
    answer: Annotated[
        Answer | None, option("--answer", None, "sql: what to compute; by default the label.")
    ] = None,
    prefix: Annotated[
        str | None, option("--prefix", "NAME", "c: what identifiers begin with (model).")
    ] = None,
) -> None:
    """Show a model as text, rules, a picture, a page or code.

    For example:

    \b
      hornbeam show mushroom.hb --format rules
      hornbeam show mushroom.hb -o mushroom.html
      hornbeam show mushroom.hb --format sql --dialect duckdb
    """
    check_destination(output, model_file)
    form = form or _ENDINGS.get("" if output is None else output.suffix.lower())
    if form is None:
        raise ValueError(f"{output} does not end like one of {', '.join(Format)}; give --format")
    for flag, given, owners in (
        ("--dialect", dialect, ["sql"]),
        ("--answer", answer, ["sql"]),
        ("--prefix", prefix, ["c"]),
        ("--max-leaves", max_leaves, ["svg", "html"]),
    ):
        if given is not None and form not in owners:
            raise ValueError(f"{flag} goes with --format {' or '.join(owners)}")
    model = load(model_file)
    if leaves is not None:
        model = model.pruned(leaves=leaves)
    if form == Format.sql and dialect is None:
        say("note: this is SQL for SQLite; other databases need --dialect")
        dialect = Dialect.sqlite
    text = _render(
        model, form, dialect=dialect, output=answer, prefix=prefix, max_leaves=max_leaves
    )
    if output is None and form in (Format.text, Format.rules):
        print(text)  # in the terminal's encoding; files and the other formats are always UTF-8
        return
    with whole_file(output) as file:
        file.write(f"{text}\n".encode())


def _render(model: Model, form: Format, **options: str | int | None) -> str:
    if form in (Format.text, Format.rules):
        return str(model.rules() if form == Format.rules else model)
    given = {name: value for name, value in options.items() if value is not None}
    return str(getattr(model, f"to_{form}")(**given)).removesuffix("\n")
