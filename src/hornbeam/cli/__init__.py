"""The `hornbeam` command."""

import sys

from hornbeam._extras import needs_extra

__all__ = ["main"]


def main() -> None:
    """Run the command line. Trouble that the user can mend is one line on stderr, and status 1."""
    try:
        with needs_extra("cli"):
            from hornbeam.cli._app import app
        app(prog_name="hornbeam")
    except (ModuleNotFoundError, ValueError, TypeError, OSError, MemoryError) as error:
        sys.exit(f"hornbeam: {_one_line(error)}")


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.filename is not None:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        text = f"out of memory. {text}"
    return " ".join(text.strip().splitlines())
