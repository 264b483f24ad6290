"""The rubrics and demo data that ship with the workbench."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent


def bundled(folder: str) -> Path:
    """Inside the wheel; in an editable install, the repository's own folder."""
    in_wheel = PACKAGE / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / folder
