"""The `hornbeam` command."""

import io
import signal
import sys

from hornbeam._extras import needs_extra
from hornbeam.cli._console import harmless

__all__ = ["main"]


def main() -> None:
    """Run the command line. Trouble that the user can mend is one line on stderr, and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving by an exception lets unfinished output be removed.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with needs_extra("cli"):
            from hornbeam.cli._app import run

            sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (ModuleNotFoundError, ValueError, TypeError, OSError, MemoryError) as error:
        sys.exit(f"hornbeam: {harmless(_one_line(error))}")
    except Exception as error:
        if not type(error).__module__.startswith("polars."):
            raise
        sys.exit(f"hornbeam: the table cannot be used: {harmless(_one_line(error))}")
    finally:
        signal.signal(signal.SIGTERM, before)


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.filename is not None:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        text = f"out of memory. {text}"
    return " ".join(text.strip().splitlines())
