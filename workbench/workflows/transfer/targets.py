"""What a command's RUN argument names: a run, or a file that stands in for one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.store import labels, runs
from workbench.store.database import discarded
from workbench.workflows.project import Project
from workbench.workflows.reading import Reading
from workbench.workflows.transfer.imports import import_files

Target = str | Path | Run | None


@contextmanager
def opened(
    project: Project,
    *targets: Target,
    reading: Reading | None = None,
    rubric: str | Path | None = None,
) -> Iterator[tuple[Project, list[Run]]]:
    """Runs by name. A file in a run's place is imported for the while, and leaves no trace."""
    files = {
        index: Path(target)
        for index, target in enumerate(targets)
        if isinstance(target, str | Path)
        and Path(target).is_file()
        and not _is_run(project, target)
    }
    found = {
        i: project.run(str(t) if isinstance(t, Path) else t)
        for i, t in enumerate(targets)
        if i not in files
    }

    def with_files(home: Project) -> tuple[Project, list[Run]]:
        for index, path in files.items():
            name = runs.free_name(home.db, str(path))
            summary = import_files(home, path, run=name, reading=reading, rubric=rubric)
            if len(summary.runs) > 1:
                names = ", ".join(run.removeprefix(f"{name}-") for run in summary.runs)
                raise WorkbenchError(
                    f"{path} holds several runs ({names}). Import it, then name one of them."
                )
            found[index] = home.run(summary.run)
        return home, [found[index] for index in range(len(targets))]

    if not files:
        yield with_files(project)
    elif not found:
        with project.scratch() as scratch:
            yield with_files(scratch)
    else:
        for run in found.values():
            labels.hold_against_verdicts(project.db, run.id)
        with discarded(project.db):
            yield with_files(project)


def _is_run(project: Project, name: str | Path) -> bool:
    return isinstance(name, str) and not Path(name).suffix and bool(project.find_run(name))
