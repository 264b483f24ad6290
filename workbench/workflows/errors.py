"""Any exception as one message with an exit code, so that nobody is shown a traceback."""

import traceback
from pathlib import Path
from tempfile import NamedTemporaryFile

from workbench.judging.secrets import fit_to_store, remember_secrets
from workbench.model.errors import Unforeseen, WorkbenchError

LONGEST_SUMMARY = 200


def explanation(error: BaseException) -> WorkbenchError:
    if isinstance(error, WorkbenchError):
        return error
    if isinstance(error, OSError) and error.filename and error.strerror:
        return WorkbenchError(f"{error.filename}: {error.strerror}.")
    if isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        return WorkbenchError("An option or a file's name is not UTF-8. Type or rename it again.")
    remember_secrets(Path())
    summary = " ".join(fit_to_store(f"{type(error).__name__}: {error}").split())
    said = f"An unforeseen error stopped the work ({summary[:LONGEST_SUMMARY]})."
    try:
        return Unforeseen(f"{said} The details are in {_details_file(error)}")
    except OSError as why_not:
        return Unforeseen(f"{said} The details could not be saved: {why_not.strerror}.")


def _details_file(error: BaseException) -> str:
    """Write the traceback to a file that only this user can read."""
    with NamedTemporaryFile(
        "w", encoding="utf-8", prefix="workbench-error-", suffix=".txt", delete=False
    ) as file:
        file.write(fit_to_store("".join(traceback.format_exception(error))))
    return file.name
