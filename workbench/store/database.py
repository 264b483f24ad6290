"""Opening a project's database, and writing to it safely."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlite_utils import Database

from workbench.model.digest import draw
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.store.migrations import APPLICATION_ID, VERSION, migrations

LOCK_SECONDS = 600  # another writer's import of a million rows is waited for, not reported


def connect(path: Path | None) -> Database:
    """Without a path, a scratch database that vanishes when it is closed."""
    if path and path.is_dir():
        raise WorkbenchError(
            f"{path} is a folder. Name the database file, such as {path / 'workbench.db'}."
        )
    if path and path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise WorkbenchError(f"{path} is read-only. Make it writable, or work on a copy with --db.")
    with explained(path):
        connection = sqlite3.connect(path or "", timeout=LOCK_SECONDS, check_same_thread=False)
        try:
            return _prepared(Database(connection, execute_plugins=False), path)
        except BaseException:
            connection.close()
            raise


def _prepared(db: Database, path: Path | None) -> Database:
    owner, version, tables = db.execute(
        "select *, (select count(*) from sqlite_master) from pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and (owner or tables):
        raise WorkbenchError(f"{path} is another program's database. Name another file with --db.")
    if version > VERSION:
        raise WorkbenchError(
            f"{path} was written by a newer release of judge-workbench. Upgrade to open it."
        )
    # Twice the usual size halves the system calls of a large run. An existing file keeps its own.
    db.execute("pragma page_size = 8192")
    if version < VERSION:
        with transaction(db):
            migrations.apply(db)
        db.execute("pragma legacy_alter_table = off")
        if version:
            give_space_back(db)
    _use_write_ahead_log(db)
    # With the log, "normal" loses nothing when the process dies, and never corrupts the file.
    for pragma in (
        "synchronous = normal",
        "foreign_keys = on",
        "cache_size = -16000",
        "temp.secure_delete = off",
    ):
        db.execute(f"pragma {pragma}")
    db.conn.create_function("draw", 1, draw, deterministic=True)
    return db


def size_of(db: Database) -> int:
    """In bytes."""
    query = "select page_count * page_size from pragma_page_count, pragma_page_size"
    return int(db.execute(query).fetchone()[0])


def give_space_back(db: Database) -> None:
    """Shrink the file to what it holds. If that cannot be done now, new rows fill the gaps."""
    db.execute("pragma busy_timeout = 2000")
    with suppress(sqlite3.OperationalError):  # a full disk, or another process at work
        db.execute("vacuum")
        db.execute("pragma wal_checkpoint(truncate)").fetchall()
    db.execute(f"pragma busy_timeout = {1000 * LOCK_SECONDS}")


@contextmanager
def without_foreign_keys(db: Database) -> Iterator[None]:
    """For deleting unused texts. To check each, SQLite would search all cases and replies."""
    db.execute("pragma foreign_keys = off")
    try:
        yield
    finally:
        db.execute("pragma foreign_keys = on")


def _use_write_ahead_log(db: Database) -> None:
    # SQLite does not wait for this one lock, which two processes that create a project both want.
    for attempts_left in reversed(range(200)):
        try:
            db.execute("pragma journal_mode = wal").fetchall()
            return
        except sqlite3.OperationalError as error:
            if not attempts_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)


@contextmanager
def transaction(db: Database, mode: str = "immediate") -> Iterator[None]:
    """All or nothing. The write lock is taken first, since a reader that starts writing cannot wait for it."""
    if db.conn.in_transaction:
        yield
        return
    with explained():
        db.conn.execute(f"begin {mode}")
        try:
            yield
            db.conn.commit()
        except BaseException:
            db.conn.rollback()
            raise


class _Discard(Exception):
    """Rolls a transaction back on purpose."""


@contextmanager
def discarded(db: Database) -> Iterator[None]:
    """Whatever is written inside this is undone."""
    with suppress(_Discard), transaction(db):
        yield
        raise _Discard


@contextmanager
def exclusive(path: Path, taken: str) -> Iterator[None]:
    """A lock that ends with its process, however that ends. Where another holds it, `taken` is the message."""
    with explained(path), closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.executescript("pragma journal_mode = off; begin exclusive")
        except sqlite3.OperationalError as error:
            raise (
                WorkbenchError(taken) if error.sqlite_errorcode == sqlite3.SQLITE_BUSY else error
            ) from None
        try:
            yield
        finally:
            lock.close()
            path.unlink(missing_ok=True)


@contextmanager
def explained(path: Path | None = None) -> Iterator[None]:
    """Turns the failures of a disk or a file into messages. Mistakes in our SQL stay what they are."""
    try:
        yield
    except sqlite3.Error as error:
        name, cause = path or "The database", getattr(error, "sqlite_errorcode", 0) & 0xFF
        if cause in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise Incomplete(
                f"The disk is full or cannot be written ({error}). What was stored is whole. Free some space."
            ) from None
        remedies = {
            sqlite3.SQLITE_NOTADB: "is not a workbench database. Name another file with --db.",
            sqlite3.SQLITE_CORRUPT: "is damaged. Restore a copy, or try sqlite3's .recover on one.",
            sqlite3.SQLITE_READONLY: "is read-only. Make it and its folder writable, or work on a copy.",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its folder exists and is writable.",
            sqlite3.SQLITE_BUSY: "is held by another program. Close that, and try again.",
        }
        if cause in remedies:
            raise WorkbenchError(f"{name} {remedies[cause]}") from None
        raise
