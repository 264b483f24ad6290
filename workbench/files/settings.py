"""A project's workbench.toml and workbench.lock."""

from pathlib import Path

from workbench.files.text import write_text
from workbench.files.toml import parse, read_source
from workbench.model.config import Config
from workbench.model.frozen import Lock

LOCK_FORMAT = 2
LOCK_HEADER = (
    "# Calibrations frozen by `workbench freeze`. Commit this file: `workbench gate` reads it.\n"
)


def read_config(path: Path) -> Config:
    return parse(Config, read_source(path), str(path)) if path.exists() else Config()


def read_lock(path: Path) -> Lock:
    return parse(Lock, read_source(path), str(path)) if path.exists() else Lock()


def write_lock(path: Path, lock: Lock) -> None:
    import tomlkit

    content = {"format": LOCK_FORMAT} | lock.model_dump(exclude_defaults=True, exclude={"format"})
    write_text(path, LOCK_HEADER + tomlkit.dumps(content))
