"""A private copy of a database, for work that must leave the original as it is."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.model.signals import before_the_end
from workbench.store.database import explained


def is_read_only(path: Path) -> bool:
    """Whether a database exists and cannot be written. Its log needs the folder, too."""
    places = path, path.resolve().parent
    return path.is_file() and not all(map(_is_writable, places))


def _is_writable(path: Path) -> bool:
    # Root may write anywhere, but is not meant to where nobody else may.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


@contextmanager
def copy_of(path: Path) -> Iterator[Path]:
    """Copy the database as it is at one moment. That blocks no writer."""
    # Without a log, the file is whole, and SQLite need not create one in order to read it.
    has_a_log = Path(f"{path.resolve()}-wal").exists()
    mode = "mode=ro" if has_a_log else "immutable=1"
    address = f"{path.resolve().as_uri()}?{mode if is_read_only(path) else 'mode=rw'}"
    with (
        TemporaryDirectory(prefix="workbench-", ignore_cleanup_errors=True) as folder,
        before_the_end(lambda: shutil.rmtree(folder)),
    ):
        copy = Path(folder, path.name)
        with (
            explained(path),
            closing(sqlite3.connect(address, uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            target.execute("pragma synchronous = off")
            source.backup(target)
        yield copy
