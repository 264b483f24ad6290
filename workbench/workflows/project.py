"""A project: a folder with a database, and optionally settings, rubrics and frozen calibrations."""

import getpass
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError
from sqlite_utils import Database

from workbench.files.bundled import bundled
from workbench.files.rubrics import RubricFile, parse_rubric, read_rubric
from workbench.files.settings import read_config
from workbench.model.config import AppConfig, Config, JudgeConfig, Service
from workbench.model.errors import WorkbenchError
from workbench.model.rubric import Rubric
from workbench.model.run import Run
from workbench.model.strict import Strict
from workbench.store import runs, shown
from workbench.store.copies import copy_of, is_read_only
from workbench.store.database import (
    READ_ONLY,
    connect,
    exclusive,
    explained,
    is_free,
    remove_if_unused,
)

Settings = TypeVar("Settings", bound=Strict)
Named = TypeVar("Named", bound=Service)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "me"


def overridden(settings: Settings, **options: Any) -> Settings:
    """The settings, with those options that were given, validated again."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return type(settings).model_validate(settings.model_dump() | given) if given else settings
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise WorkbenchError(
            f"--{str(error['loc'][0]).replace('_', '-')}: {error['msg']}."
        ) from None


class Project:
    def __init__(self, db: str | Path | None = None, *, folder: str | Path | None = None) -> None:
        """Nothing is created before it is needed.

        `folder` has the settings, rubrics and lock, and is by default that of the database. `db`
        defaults to WORKBENCH_DB, and then to workbench.db in the folder.
        """
        in_the_folder = Path(folder or "", "workbench.db")
        self.path = Path(db or os.environ.get("WORKBENCH_DB") or in_the_folder).expanduser()
        self.folder = self.path.parent if folder is None else Path(folder).expanduser()
        self.lock_path = self.folder / "workbench.lock"
        self.is_scratch = False
        self._connections: dict[int, Database] = {}
        self._copy: Path | None = None  # what is opened in place of the database
        self._copies, self._opening = ExitStack(), threading.Lock()
        self._is_rehearsal = self._is_new = False

    def scratch(self) -> "Project":
        """This project's folder, with an empty database that leaves no file."""
        project = Project(self.path, folder=self.folder)
        project.is_scratch = True
        return project

    def rehearsal(self) -> "Project":
        """This project, with a private copy of its database. What is written there is forgotten."""
        if not self.path.exists():
            return self.scratch()
        project = Project(self.path, folder=self.folder)
        project._is_rehearsal = True
        return project

    @property
    def is_read_only(self) -> bool:
        return not (self.is_scratch or self._is_rehearsal) and is_read_only(self.path)

    def require_writable(self) -> None:
        """Refuse work whose result could not be stored, before it is done."""
        if self.is_read_only:
            raise WorkbenchError(f"{self.path} {READ_ONLY}")

    @property
    def is_free(self) -> bool:
        """Whether no other program is writing to the database."""
        return is_free(self.db)

    @property
    def db(self) -> Database:
        """This thread's connection."""
        thread = 0 if self.is_scratch else threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._connect()
        return self._connections[thread]

    def _connect(self) -> Database:
        if self.is_scratch:
            return connect(None)
        read_only = self.is_read_only
        self._is_new = self._is_new or not self.path.exists()
        with self._opening:
            # Even looking may write, if only to upgrade the format or to note what was shown.
            if (read_only or self._is_rehearsal) and not self._copy:
                self._copy = self._copies.enter_context(copy_of(self.path))
        return connect(
            self._copy or self.path, read_only=bool(self._copy) and not self._is_rehearsal
        )

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Inside this, trouble with the database's file or disk is a WorkbenchError."""
        with explained(self.path):
            yield

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()
        self._copies.close()
        self._copy = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure and self._is_new and len(self._connections) == 1:
            (db,) = self._connections.values()
            remove_if_unused(db, self.path)  # a first command that fails leaves nothing
        self.close()

    @property
    def exists(self) -> bool:
        return self.is_scratch or self.path.exists()

    @property
    def config(self) -> Config:
        return read_config(self.folder / "workbench.toml")

    def working_on(self, run: Run) -> AbstractContextManager[None]:
        """Inside this, no other command can pay for the run or delete it."""
        self.require_writable()
        lock = self.path.with_name(f"{self.path.name}-run{run.id}")
        return exclusive(lock, f"Another command is working on run {run.name}.")

    def paying_for(self, work: str) -> AbstractContextManager[None]:
        """Inside this, no other command can pay for the work that has this key."""
        if self.is_scratch:  # nobody else could use its replies
            return nullcontext()
        lock = self.path.with_name(f"{self.path.name}-paying{work}")
        taken = "Another command is paying for these calls. Try again when it has ended."
        return exclusive(lock, taken)

    def runs(self) -> list[Run]:
        """The latest first."""
        return runs.select(self.db) if self.exists else []

    def find_run(self, name: str) -> Run | None:
        return runs.by_name(self.db, name) if self.exists else None

    def run(self, name: str | Run | None = None) -> Run:
        """By name; without one, the latest."""
        if isinstance(name, Run):
            return runs.by_id(self.db, name.id)
        if name is not None and (run := self.find_run(name)):
            return run
        known = self.runs()
        if name is None and known:
            return known[0]
        if not known:
            raise WorkbenchError(
                (f"There is no run or file '{name}'. " if name else "")
                + f"{self.path} has no runs yet. Start with `workbench run FILE` or `workbench demo`."
            )
        names = [run.name for run in known]
        choice = get_close_matches(str(name), names, n=5) or names[:8]
        raise WorkbenchError(f"There is no run or file '{name}'. Did you mean {', '.join(choice)}?")

    def judge_config(self, spec: str | JudgeConfig, **options: Any) -> JudgeConfig:
        return _service(JudgeConfig, self.config.judges, spec, options)

    def app_config(self, spec: str, **options: Any) -> AppConfig:
        return _service(AppConfig, self.config.apps, spec, options)

    def judge_config_of(self, run: Run) -> JudgeConfig | None:
        """None where the verdicts were recorded elsewhere: a file's word is never enough to run a judge."""
        return JudgeConfig.model_validate_json(run.judge_config) if run.judge_config else None

    def rubric_paths(self) -> dict[str, Path]:
        """By name. The project's own hide shipped ones of the same name."""
        folders = bundled("rubrics"), self.folder / "rubrics"
        return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}

    def rubric(self, name_or_path: str | Path) -> RubricFile:
        name = str(name_or_path)
        return (
            read_rubric(Path(name))
            if name.endswith(".toml") or Path(name).name != name
            else self.rubric_named(name)
        )

    def rubric_path(self, name: str, version: str | None = None) -> Path | None:
        """Given a version, the file which that came from is preferred."""
        stored = runs.rubric_versions(self.db, name) if self.exists else []
        paths = [self.folder / s.path for s in stored if s.path and s.version == version]
        paths += filter(None, [self.rubric_paths().get(name)])
        paths += [self.folder / s.path for s in stored if s.path]
        return next((path for path in paths if path.is_file()), None)

    def rubric_named(self, name: str, version: str | None = None) -> RubricFile:
        """The rubric as it now stands."""
        if path := self.rubric_path(name, version):
            return read_rubric(path)
        if self.exists and (stored := runs.rubric_versions(self.db, name)):
            return RubricFile(parse_rubric(stored[0].source, name), stored[0].source, None)
        raise WorkbenchError(
            f"There is no rubric '{name}'. Use one of {', '.join(self.rubric_paths())}, or put "
            f"{name}.toml into {self.folder / 'rubrics'}."
        )

    def rubric_now(self, run: Run, name: str) -> RubricFile | None:
        """One of a run's rubrics with any edits since; None if this project does not have it."""
        if name in self.rubric_paths() or runs.rubric_versions(self.db, name):
            return self.rubric_named(name, run.rubrics[name].version)
        return None

    def rubric_then(self, run: Run, name: str) -> Rubric | None:
        """The version that the run was judged under, or for verdicts from elsewhere the nearest that we have."""
        for stored in runs.rubric_versions(self.db, name):
            if stored.version == run.rubrics[name].version:
                return parse_rubric(stored.source, name)
        current = self.rubric_now(run, name)
        fits = current and current.rubric.verdict_kind == run.rubrics[name].kind
        return current.rubric if current and fits else None

    def rubric_in_every_version(self, run: Run, name: str) -> list[Rubric]:
        """One of a run's rubrics as it was and as it is, as far as those versions load."""
        sources = {stored.source for stored in runs.rubric_versions(self.db, name)}
        with suppress(WorkbenchError):
            current = self.rubric_now(run, name)
            sources.update([current.source] if current else [])
        return [parse_rubric(source, name) for source in sources]

    def name_of_rubric(self, run: Run, name_or_path: str | None) -> str | None:
        """Where an option picks one of a run's rubrics, its file will do as well as its name."""
        if name_or_path and name_or_path not in run.rubrics and name_or_path.endswith(".toml"):
            return self.rubric(name_or_path).rubric.name
        return name_or_path

    def remember(self, file: RubricFile) -> None:
        """Store a rubric's version. The cases that it was drafted from become tuning cases."""
        drafted_from = [(key, file.rubric.name) for key in file.rubric.drafted_from.text_keys]
        shown.add(self.db, login_name(), "comparison", drafted_from)
        path = file.path
        if path and path.is_relative_to(folder := self.folder.resolve()):
            path = path.relative_to(folder)  # so that a copy of the project uses its own file
        runs.save_rubric(
            self.db,
            file.rubric.name,
            file.rubric.version,
            file.source,
            path.as_posix() if path else None,
        )


def _service(
    kind: type[Named], named: dict[str, Named], spec: str | Named, options: dict[str, Any]
) -> Named:
    config = named.get(spec) or kind(use=spec) if isinstance(spec, str) else spec
    if options.get("base_url") not in (None, config.base_url):
        # That key and that price were named for the other endpoint.
        config = config.model_copy(update={"key_env": None, "price": None})
    return overridden(config, **options)


def rubrics_in(run: Run, rubric: str | None) -> list[str]:
    """All of a run's rubrics, or the one that was asked for."""
    if rubric is not None and rubric not in run.rubrics:
        raise WorkbenchError(
            f"Run {run.name} has no cases under '{rubric}'. It has {', '.join(run.rubrics)}."
        )
    return [rubric] if rubric else list(run.rubrics)
