"""Getting a file's content in and out, with a message for whatever goes wrong."""

import errno
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from turkorch.errors import InputError, TurkorchError

MAX_FILE_BYTES = 2 * 10**9


def read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES / 1e9:g} GB.")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A file in UTF-8, Windows-1252 or UTF-16, without its byte-order mark."""
    # With nothing to sample, validity alone decides, so short files are never guessed at.
    text = from_bytes(
        read_bytes(path),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if text is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(text)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to. It takes the place of `path` only once it is complete."""
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        target = path.resolve()
        scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        try:
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        locked = error.errno in (errno.EACCES, errno.EPERM, errno.EBUSY)
        advice = " If it is open in a spreadsheet, close it and run again." if locked else ""
        raise TurkorchError(f"Cannot write {path}: {error.strerror or error}.{advice}") from error
