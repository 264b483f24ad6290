"""A command replaces only what it wrote itself, and nobody has changed since.

No mark inside a file could tell that: a sheet keeps it when someone fills in their labels. So the
hash of each file that was written is noted in the user's cache folder.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from workbench.files.text import file_digest, naming
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError

DATABASE_HEADER = b"SQLite format 3"


@contextmanager
def replacing(path: Path, kind: str, force: bool) -> Iterator[None]:
    """Refuse the block if it would cost the user a file. Otherwise, note the file that it wrote."""
    refuse_to_replace(path, kind, force)
    yield
    note_as_written(path, kind)


def refuse_to_replace(path: Path, kind: str, force: bool) -> None:
    """`kind` says what would be written, such as "export"."""
    with naming(path):
        if not (path.is_file() and path.stat().st_size):
            return
        with path.open("rb") as file:
            is_a_database = file.read(len(DATABASE_HEADER)) == DATABASE_HEADER
    if is_a_database:
        raise WorkbenchError(f"That would overwrite the database {path}. Name another file.")
    if not (force or os.path.exists(_note_of(path, kind))):
        raise WorkbenchError(
            f"That would overwrite {path}, which was edited, or is no {kind} that was written "
            "here. Name another file, or add --force."
        )


def note_as_written(path: Path, kind: str) -> None:
    # Without the note, the next command only asks for --force.
    with suppress(OSError):
        if path.is_file():
            note = _note_of(path, kind)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def _note_of(path: Path, kind: str) -> Path:
    place = os.fsencode(path.resolve()).hex()  # a copy that someone made elsewhere is theirs
    name = digest(place, file_digest(path))
    return user_cache_path("judge-workbench", appauthor=False) / kind / name
