"""The list of commands. Each is one function in a module of its own."""

from importlib.metadata import version
from typing import Annotated

import typer

from hornbeam.cli._masks import masks

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # usage errors quote what the user typed
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(masks)


def _show_version(asked: bool) -> None:
    if asked:
        print("hornbeam", version("hornbeam"))
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact, readable decision trees and confusion matrices."""
