"""What a command's RUN argument names: a run, or a file that stands in for one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.workflows.project import Project
from workbench.workflows.reading import Reading
from workbench.workflows.transfer.imports import import_files

Target = str | Path | Run | None


@contextmanager
def opened(
    project: Project,
    target: Target,
    reading: Reading | None = None,
    rubric: str | Path | None = None,
) -> Iterator[tuple[Project, Run]]:
    """A run, and the project that holds it. A file gets one of its own, which leaves no trace."""
    if not isinstance(target, str | Path) or not _is_file(project, target):
        yield project, project.run(str(target) if isinstance(target, Path) else target)
        return
    name = str(target)
    with project.scratch() as home:
        summary = import_files(home, target, run=name, reading=reading, rubric=rubric)
        if len(summary.runs) > 1:
            names = ", ".join(run.removeprefix(f"{name}-") for run in summary.runs)
            raise WorkbenchError(
                f"{target} holds several runs ({names}). Import it, then name one of them."
            )
        yield home, home.run(summary.run)


def _is_file(project: Project, target: str | Path) -> bool:
    is_run = isinstance(target, str) and not Path(target).suffix and project.find_run(target)
    return Path(target).is_file() and not is_run
