"""Bytes to text, and text safely to disk."""

import gzip
import hashlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO, Any

import chardet

from workbench.files.limits import LINE_CHARACTERS, MB, UNPACKED_BYTES
from workbench.model.clock import now
from workbench.model.errors import WorkbenchError
from workbench.model.signals import before_the_end

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "mac-roman", "gb18030", "cp932", "cp949"),
)
BLOCK = 64 * 1024


def _opener(path: Path) -> Callable[..., IO[Any]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener  # type: ignore[no-any-return]


def encoding_of(path: Path) -> str:
    with _unpacking(), _opener(path)(path, "rb") as file:
        blocks = islice(iter(lambda: file.read(BLOCK), b""), UNPACKED_BYTES // BLOCK)
        # The first umlaut may come after much plain ASCII, which tells nothing.
        sample = b"".join([next(blocks, b""), *islice(filterfalse(bytes.isascii, blocks), 2)])
    found = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise WorkbenchError("it is no whole gzip file. Pack or copy it again.") from None


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Open a file, which may be gzipped, for reading. Line ends are left as they are."""
    encoding = encoding or encoding_of(path)
    try:
        with _unpacking(), _opener(path)(path, "rt", encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise WorkbenchError(
            f"it is not all {encoding}: the text mixes encodings, or is not text. "
            "Save it as UTF-8, or name its encoding with --encoding."
        ) from None


def lines(file: IO[str]) -> Iterator[str]:
    while line := file.readline(LINE_CHARACTERS):
        if len(line) == LINE_CHARACTERS:
            raise WorkbenchError(
                f"a line is over the limit of {LINE_CHARACTERS // MB} MB. Split the file's records."
            )
        yield line


def refuse_over(path: Path, limit: int, remedy: str) -> None:
    if path.stat().st_size > limit:
        raise WorkbenchError(f"the file is over the limit of {limit // MB} MB. {remedy}")


def file_digest(path: Path) -> str:
    with naming(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Puts the file's name before whatever goes wrong with it."""
    try:
        yield
    except OSError as error:
        raise WorkbenchError(f"{path}: {error.strerror or error}.") from None
    except WorkbenchError as error:
        if type(error) is not WorkbenchError or str(error).startswith(str(path)):
            raise
        separator = ", " if str(error).startswith(("row ", "line ")) else ": "
        raise WorkbenchError(f"{path}{separator}{error}") from None


@contextmanager
def writing(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """The file appears whole or not at all, so a failure never costs the one that was there."""
    with naming(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            with path.open("w", encoding=encoding, newline="") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with (
                before_the_end(draft.unlink),
                draft.open("w", encoding=encoding, newline="") as file,
            ):
                if target.exists():
                    shutil.copymode(target, draft)  # a private file stays private
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text)


def set_aside(path: Path, why: str) -> None:
    """Keep a file under a name that says why and when."""
    moment = now().replace(":", "")
    path.rename(path.with_name(f"{path.name}.{why}-{moment}"))
