"""What a command's RUN argument names: a run, or a file that stands in for one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from workbench.files.fields import NO_COLUMN
from workbench.files.memory import Cases, origin_of
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import storable
from workbench.model.run import Run
from workbench.workflows.project import Project
from workbench.workflows.reading import FileRead, Reading
from workbench.workflows.transfer.imports import import_files

Target = Cases | Run | None

NO_VERDICTS = {"verdict": NO_COLUMN, "score": NO_COLUMN, "scores": NO_COLUMN}


@contextmanager
def opened(
    project: Project,
    target: Target,
    reading: Reading | None = None,
    rubric: str | Path | None = None,
    files: list[FileRead] | None = None,
    texts_only: bool = False,
) -> Iterator[tuple[Project, Run]]:
    """A run, and the project that holds it. A file gets one of its own, which leaves no trace.

    `files` is told how the file was read. With `texts_only`, its verdicts are left unread.
    """
    if target is None or isinstance(target, Run):
        yield project, project.run(target)
        return
    origin = origin_of(target)
    if isinstance(origin, Path) and not is_file(
        project, target if isinstance(target, str) else origin
    ):
        yield project, project.run(str(target))
        return
    name = storable(str(target)) if isinstance(origin, Path) else origin.name
    reading = reading or Reading()
    if texts_only:
        reading = replace(reading, map=NO_VERDICTS | dict(reading.map))
    with project.scratch() as home:
        summary = import_files(home, origin, run=name, reading=reading, rubric=rubric)
        if len(summary.runs) > 1:
            names = ", ".join(run.removeprefix(f"{name}-") for run in summary.runs)
            raise WorkbenchError(
                f"{origin} holds several runs ({names}). Import it, then name one of them."
            )
        if files is not None:
            files += summary.files
        yield home, home.run(summary.run)


def is_file(project: Project, target: str | Path) -> bool:
    is_run = isinstance(target, str) and not Path(target).suffix and project.find_run(target)
    return Path(target).is_file() and not is_run
