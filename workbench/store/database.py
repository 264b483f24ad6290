"""Opening a project's database, and writing to it safely."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from sqlite_utils import Database

from workbench.model.digest import draw
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.signals import SUSPENDING, postponing
from workbench.model.waiting import OTHER_WRITER, waiting_for
from workbench.store.migrations import APPLICATION_ID, VERSION, migrations

T = TypeVar("T")

LOCK_SECONDS = 600  # another writer's import of a million rows is waited for
LOCK_GLANCE = 0.2  # SQLite's own waiting can be neither seen nor stopped, so it is kept short
READ_ONLY = "is read-only. Make it and its folder writable, or work on a copy with --db."


def connect(path: Path | None, read_only: bool = False) -> Database:
    """Without a path, a scratch database that vanishes when it is closed.

    With `read_only`, it refuses all writing but that of `noting`.
    """
    if path and path.is_dir():
        raise WorkbenchError(
            f"{path} is a folder. Name the database file, such as {path / 'workbench.db'}."
        )
    with explained(path):
        connection = sqlite3.connect(path or "", timeout=LOCK_GLANCE, check_same_thread=False)
        try:
            db = _prepared(Database(connection, execute_plugins=False), path)
        except BaseException:
            connection.close()
            raise
    db.execute(f"pragma query_only = {read_only}")
    return db


def _prepared(db: Database, path: Path | None) -> Database:
    query = (
        "select *, (select count(*) from sqlite_master)"
        " from pragma_application_id, pragma_user_version"
    )
    owner, version, tables = _patiently(lambda: db.execute(query).fetchone())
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
    _patiently(lambda: db.execute("pragma journal_mode = wal").fetchall())
    for pragma in (
        "fullfsync = on",  # without it, macOS leaves a commit in the drive's cache
        "foreign_keys = on",
        "cache_size = -16000",
        "temp.secure_delete = off",
    ):
        db.execute(f"pragma {pragma}")
    db.conn.create_function("draw", 1, draw, deterministic=True)
    return db


def remove_if_unused(db: Database, path: Path) -> None:
    """Delete a database that holds nothing, unless another process has it open."""
    with suppress(sqlite3.OperationalError, OSError):
        if _has_content(db):
            return
        # Only the sole user of a file can end its log, and the lock then keeps others out.
        db.execute("pragma locking_mode = exclusive")
        db.execute("pragma journal_mode = delete").fetchall()
        if not _has_content(db):
            if sys.platform == "win32":  # it deletes no file that is open
                db.close()
            path.unlink()


def _has_content(db: Database) -> bool:
    tables = ("runs", "replies", "labels", "reviews", "lessons", "rubrics")
    return any(db.execute(f"select 1 from {table} limit 1").fetchone() for table in tables)


def size_of(db: Database) -> int:
    """In bytes."""
    query = "select page_count * page_size from pragma_page_count, pragma_page_size"
    return int(db.execute(query).fetchone()[0])


def give_space_back(db: Database) -> None:
    """Shrink the file to what it holds. If that cannot be done now, new rows fill the gaps."""
    # The error is that of a full disk, or of another process at work.
    with suppress(sqlite3.OperationalError), postponing(SUSPENDING):
        db.execute("vacuum")
        db.execute("pragma wal_checkpoint(truncate)").fetchall()


@contextmanager
def without_foreign_keys(db: Database) -> Iterator[None]:
    """For deleting unused texts. To check each, SQLite would search all cases and replies."""
    db.execute("pragma foreign_keys = off")
    try:
        yield
    finally:
        db.execute("pragma foreign_keys = on")


def _patiently(step: Callable[[], T]) -> T:
    """Try a step until no other program's lock is in its way, and tell the user meanwhile."""
    deadline, has_waited = time.monotonic() + LOCK_SECONDS, False
    try:
        while True:
            try:
                return step()
            except sqlite3.OperationalError as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
            has_waited = True
            waiting_for(OTHER_WRITER)
            time.sleep(0.01)  # for some locks, SQLite does not wait at all
    finally:
        if has_waited:
            waiting_for("")


def _is_busy(error: sqlite3.OperationalError) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def is_free(db: Database) -> bool:
    """Whether a transaction could begin at once."""
    db.execute("pragma busy_timeout = 0")
    try:
        with postponing(SUSPENDING):
            db.conn.execute("begin immediate")
            db.conn.rollback()
    except sqlite3.OperationalError as error:
        return not _is_busy(error)
    finally:
        db.execute(f"pragma busy_timeout = {round(1000 * LOCK_GLANCE)}")
    return True


@contextmanager
def transaction(db: Database, mode: str = "immediate", synced: bool = True) -> Iterator[None]:
    """Write all or nothing. What is `synced` outlasts a power cut, and the rest a killed process.

    The write lock is taken first, since a reader that starts writing cannot wait for it.
    """
    if db.conn.in_transaction:
        yield
        return

    def begin() -> ExitStack:
        with ExitStack() as held:
            if mode == "immediate":  # suspended with the lock, we would shut everyone out
                held.enter_context(postponing(SUSPENDING))
            held.callback(db.conn.rollback)
            db.conn.execute(f"begin {mode}")
            return held.pop_all()

    with explained():
        db.conn.execute(f"pragma synchronous = {'full' if synced else 'normal'}")
        with _patiently(begin):
            yield
            db.conn.commit()


@contextmanager
def noting(db: Database) -> Iterator[None]:
    """A transaction for what looking leaves behind. A read-only project keeps it while open."""
    (read_only,) = db.execute("pragma query_only").fetchone()
    if read_only:
        db.execute("pragma query_only = off")
    try:
        with transaction(db):
            yield
    finally:
        if read_only:
            db.execute("pragma query_only = on")


@contextmanager
def exclusive(path: Path, taken: str) -> Iterator[None]:
    """A lock that ends with its process, however that ends. Where another holds it, `taken` is the message."""
    with explained(path), closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.executescript("pragma journal_mode = off; begin exclusive")
        except sqlite3.OperationalError as error:
            if _is_busy(error):
                raise WorkbenchError(taken) from None
            raise
        try:
            yield
        finally:
            lock.close()
            with suppress(OSError):  # Windows keeps a file that another process has open
                path.unlink()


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
            sqlite3.SQLITE_READONLY: READ_ONLY,
            sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its folder exists and is writable.",
            sqlite3.SQLITE_BUSY: "is held by another program. Close that, and try again.",
        }
        if cause in remedies:
            raise WorkbenchError(f"{name} {remedies[cause]}") from None
        raise
