"""Files that appear whole or not at all, and JSON."""

import errno
import json
import math
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any


def check_destination(path: Path | None, *inputs: Path) -> None:
    """Refuse now, and not after the work, a place that cannot or must not be written."""
    if path is None or str(path) == "-":
        return
    if path.is_dir():
        raise OSError(errno.EISDIR, "this is a folder; name a file", str(path))
    if not path.parent.is_dir():
        raise OSError(errno.ENOENT, "there is no such folder", str(path.parent))
    for source in inputs:
        if path.is_file() and source.exists() and path.samefile(source):
            raise ValueError(f"{path} is also an input, which would be lost; name another file")


@contextmanager
def whole_file(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block succeeds. None or - is stdout."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.exists() and not path.is_file():  # a pipe or a device, which cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    real = path.resolve()
    temporary = real.with_name(f".{real.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with temporary.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(real, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(real)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def print_json(summary: dict[str, Any]) -> None:
    """JSON has no NaN or infinity, so they become null."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(plain(summary), default=str))
