"""Handing a file to the user's own editor."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from workbench.model.errors import WorkbenchError


def editor_command() -> str:
    """Without a choice of the user's, an editor that a newcomer can get out of."""
    if chosen := os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        return chosen
    if sys.platform == "win32":
        return "notepad"
    return "nano" if shutil.which("nano") else "vi"


def edit(path: Path) -> None:
    command = editor_command()
    quoted = f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))
    code = subprocess.call(f"{command} {quoted}", shell=True)
    if code:
        raise WorkbenchError(
            f"{command} ended with exit code {code}, so nothing was saved. Check $EDITOR."
        )
