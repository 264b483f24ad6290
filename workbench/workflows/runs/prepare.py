"""Finding the run that a command continues, or making a new one that is fit to be judged."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from shlex import quote

from workbench.files.memory import Origin, digest_of
from workbench.files.rubrics import RubricFile, shipped_rubric
from workbench.files.weaknesses import weaknesses
from workbench.judging.apps import App
from workbench.judging.judges import Judge
from workbench.model.case import Case
from workbench.model.clock import now
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.label import is_placeholder, placeholder
from workbench.model.rubric import Rubric
from workbench.model.run import Run
from workbench.store import cases, runs
from workbench.store.database import transaction
from workbench.workflows.labels.adoption import adopt, left_behind
from workbench.workflows.labels.review_files import take_reviews
from workbench.workflows.labels.samples import record_file
from workbench.workflows.project import Project
from workbench.workflows.reading import FileRead, Progress, Reading, Staged, staging
from workbench.workflows.runs.judgeable import check_judgeable, unfilled

DEFAULT_RUBRICS = {
    placeholder("pass-fail"): "key-statement",
    placeholder("scores"): "key-statement",
    placeholder("pair"): "pairwise",
}


@dataclass
class Order:
    """What a `run` command asks for."""

    project: Project
    source: Origin | Run
    judge: Judge
    app: App | None = None
    named: list[RubricFile] = field(default_factory=list)  # the rubrics that the command names
    is_the_demo: bool = False  # then a rubric that would run the project's code is passed over
    against: Run | None = None
    name: str | None = None
    reading: Reading = field(default_factory=Reading)
    fresh: bool = False
    judge_name: str | None = None
    only_resumes: bool = False  # nobody named the app: it is that of a stopped run
    same_question: bool = False  # labels under the source's rubrics answer this run's too
    notes: list[str] = field(default_factory=list)
    files: list[FileRead] = field(default_factory=list)

    @property
    def rubric(self) -> RubricFile | None:
        """The rubric for the cases that name none."""
        return self.named[0] if self.named else None

    def prepare(self, progress: Progress | None) -> tuple[Run, dict[str, Rubric]]:
        recipe = self._recipe()
        candidates = self._candidates(recipe)
        db = self.project.db
        earlier = list(self.source.rubrics) if isinstance(self.source, Run) else []
        for run in candidates:
            files = {name: self._rubric_file(name, run) for name in run.rubrics}
            rubrics = {name: file.rubric for name, file in files.items()}
            if _can_continue(run, rubrics) and not self._was_misread(run, rubrics):
                with transaction(db):
                    config = self.judge.config.model_dump_json(exclude_defaults=True)
                    runs.update(db, run.id, touched=now(), judge_config=config)
                    self._adopt_labels(run, earlier)
                return run, rubrics
        if isinstance(self.source, Run):
            with transaction(db):
                run, rubrics = self._settle(self._from_run(self.source), recipe)
                self._adopt_labels(run, earlier)
            return run, rubrics
        read = staging(
            self.project, [self.source], self.reading, self.rubric, progress, keep_judgments=False
        )
        with read as parts, transaction(db):
            if len(parts) > 1:
                raise WorkbenchError(
                    f"{self.source} holds several runs. Import it, then name one of them."
                )
            return self._from_file(parts[0], recipe)

    def _was_misread(self, run: Run, rubrics: dict[str, Rubric]) -> bool:
        """Whether format 1 finished this run, and read its cases otherwise than they are read now."""
        db = self.project.db
        if run.status != "done" or not runs.is_of_format_1(db, run):
            return False
        has_checks = any(rubric.checks for rubric in rubrics.values())
        if has_checks and cases.has_conversations(db, run.id):
            return True
        if isinstance(self.source, Run):
            return False
        with staging(self.project, [self.source], self.reading, self.rubric, None, False) as parts:
            return any(p.stage.unknown_id(run.id) or p.stage.clash(run.id, False) for p in parts)

    def _from_file(self, part: Staged, recipe: str) -> tuple[Run, dict[str, Rubric]]:
        about_app = {key: told for key, told in part.columns(None).items() if key.startswith("app")}
        run_id = self._create(part.name, **about_app)
        part.stage.copy_cases(run_id, part.judged, renamed=DEFAULT_RUBRICS)
        part.stage.tell_namesakes_apart()
        part.stage.copy_labels()
        self.files.append(part.account())
        run, rubrics = self._settle(run_id, recipe)
        record_file(self.project, run, part.stage, self.reading.random_sample)
        self.notes += take_reviews(self.project, run, part)
        self._adopt_labels(run, part.stage.rubrics_of_labels())
        return run, rubrics

    def _recipe(self) -> str:
        """A hash of the command, by which it finds its run again. Stored runs depend on it."""
        if isinstance(self.source, Run):
            size = sum(runs.case_counts(self.project.db, self.source.id).values())
            source = f"run {self.source.id} of {size}"
        else:
            source = digest_of(self.source)
        reading = self.reading
        how_to_read = (
            f"Reading(map={reading.map!r}, words={reading.words!r}, rater={reading.rater!r}, "
            f"scale={reading.scale!r}, threshold={reading.threshold!r}, sheet={reading.sheet!r}, "
            f"where={reading.where!r})"
        )
        against = self.against.id if self.against else None
        options = f"({against}, {self.name!r}, {how_to_read}, {self.fresh})"
        if reading.random_sample:
            options += " random sample"
        newer = reading.records, reading.lower_is_better, reading.encoding, tuple(reading.classes)
        if newer != (None, None, None, ()):
            options += f" {json.dumps(newer)}"
        if self.same_question and not isinstance(self.source, Run):
            options += " same question"
        rubric = self.rubric.rubric.name if self.rubric else None
        return digest(source, rubric, self.judge.key, self.app.key if self.app else None, options)

    def _candidates(self, recipe: str) -> list[Run]:
        """Unfinished runs of the same command. A finished one too, if all that it could add is missing verdicts."""
        found = runs.by_recipe(self.project.db, recipe) if self.project.exists else []
        source = self.source
        if isinstance(source, Run) and not self.against and self.name in (None, source.name):
            same_rubric = not self.rubric or list(source.rubrics) == [self.rubric.rubric.name]
            same_app = not self.app or (source.app, source.app_version) == (
                self.app.name,
                self.app.version,
            )
            if (
                source.judge_config
                and source.judge_key == self.judge.key
                and same_rubric
                and same_app
            ):
                found = [source, *found] if source.fresh or not self.fresh else found
        return [run for run in found if run.status == "incomplete" or not (self.app or self.fresh)]

    def _rubric_file(self, name: str, earlier: Run | None) -> RubricFile:
        for file in self.named:
            if file.rubric.name == name:
                return file
        if name == placeholder("classes"):
            raise WorkbenchError('Name a rubric with kind = "classes" for these labels: --rubric.')
        version = earlier.rubrics[name].version if earlier and name in earlier.rubrics else None
        if len(name.split()) > 2 and not self.project.rubric_path(name):
            raise WorkbenchError(
                f"The column 'rubric' holds a text ({name[:30]}…), and not the name of a rubric. "
                "To keep it as an extra column, for {rubric} in a prompt: --map rubric=-"
            )
        file = self.project.rubric_named(name, version)
        if self.is_the_demo and file.rubric.functions:
            return shipped_rubric(name)
        if file.rubric.name != name:
            raise WorkbenchError(
                f"{file.path} calls itself '{file.rubric.name}'. Set name = \"{name}\" in it."
            )
        return file

    def _create(self, wanted: str, **columns: object) -> int:
        db = self.project.db
        if self.name and (holder := self.project.find_run(self.name)):
            earlier = runs.free_name(db, self.name, separator=".")
            runs.update(db, holder.id, name=earlier)
            self.notes.append(f"The earlier run of that name is now {earlier}.")
        return runs.create(db, self.name or runs.free_name(db, wanted), "incomplete", **columns)

    def _from_run(self, source: Run) -> int:
        db = self.project.db
        if source.status == "incomplete" and source.app and (self.only_resumes or not self.app):
            raise WorkbenchError(
                f"Run {source.name} is incomplete, and can be finished only with the same rubric, judge and app "
                "version. To start anew, name the app with --app."
            )
        # With a judge or an app of the user's own it is their run, which resetting the demo spares.
        is_demo = source.demo and not (self.judge.paid or (self.app and self.app.paid))
        if self.against:
            run_id = self._create(f"{source.name}-vs-{self.against.name}", demo=is_demo)
            for both in cases.with_same_id(db, source.id, self.against.id):
                cases.add(db, run_id, _paired(both))
            self.notes.append(f"A is {source.name}, B is {self.against.name}.")
            return run_id
        if source.status == "unjudged" and not self.app and self.name in (None, source.name):
            return source.id
        kept = ("answers_run", "app", "app_version", "app_model") if not self.app else ()
        stem, _, number = source.name.rpartition("-")
        wanted = stem if number.isdecimal() and self.project.find_run(stem) else source.name
        run_id = self._create(wanted, demo=is_demo, **{key: getattr(source, key) for key in kept})
        cases.copy(db, source.id, run_id)
        return run_id

    def _settle(self, run_id: int, recipe: str) -> tuple[Run, dict[str, Rubric]]:
        """Give a new run its rubrics, judge and app. Raises, and so undoes it, if it cannot be judged."""
        db, judge, app = self.project.db, self.judge, self.app
        if app:
            cases.forget_outputs(db, run_id)
            runs.update(db, run_id, app=app.name, app_version=app.version, app_model=app.model)
            runs.update(db, run_id, app_config=app.config.model_dump_json(exclude_defaults=True))
        if self.rubric and isinstance(self.source, Run):
            cases.assign_rubric(db, run_id, self.rubric.rubric.name)
        for name in DEFAULT_RUBRICS.keys() & cases.rubric_names(db, run_id):
            cases.assign_rubric(db, run_id, DEFAULT_RUBRICS[name], instead_of=name)
        earlier = self.source if isinstance(self.source, Run) else None
        files = {name: self._rubric_file(name, earlier) for name in cases.rubric_names(db, run_id)}
        if not files:
            raise WorkbenchError("The two runs have no case in common that both answered.")
        if len({file.rubric.kind == "pair" for file in files.values()}) > 1:
            raise WorkbenchError(
                "Pairs cannot share a run with single outputs. Put them into a file of their own."
            )
        kinds = [file.rubric.verdict_kind for file in files.values()]
        if len({(kind.classes, kind.failing) for kind in kinds}) > 1:
            raise WorkbenchError(
                "Named classes share a run only with the same classes. "
                "Put the other cases into a file of their own."
            )
        self._check_names(files)
        for file in files.values():
            check_judgeable(self.project, run_id, file.rubric, judge, app)
            self.project.remember(file)
            self.notes += unfilled(self.project, run_id, file.rubric)
            self.notes += [
                f"{file.rubric.name}, {weakness}"
                for weakness in weaknesses(file.rubric, file.source)
            ]
        config = judge.config.model_dump_json(exclude_defaults=True)
        runs.update(db, run_id, status="incomplete", recipe=recipe, fresh=self.fresh, touched=now())
        runs.update(
            db,
            run_id,
            judge=judge.name,
            judge_key=judge.key,
            judge_config=config,
            judge_name=self.judge_name,
        )
        runs.set_rubrics(db, run_id, [file.rubric.use for file in files.values()])
        return runs.by_id(db, run_id), {name: file.rubric for name, file in files.items()}

    def _check_names(self, files: dict[str, RubricFile]) -> None:
        """Each named rubric must be used, and a file of cases must not choose what code runs."""
        named = {file.rubric.name for file in self.named}
        unused = named - files.keys()
        if unused and len(named) > 1:
            raise WorkbenchError(f"--rubric is given twice, but no case names {min(unused)}.")
        if unused:
            raise WorkbenchError(
                f"No case would be judged by {min(unused)}: each has another rubric "
                f"({', '.join(files)}). Edit one of those, or leave --rubric out."
            )
        if isinstance(self.source, Run) and self.source.judge_config:
            named |= self.source.rubrics.keys()  # they were named when it was judged
        if not self.named:
            is_a_pair = any(file.rubric.kind == "pair" for file in files.values())
            named.add(DEFAULT_RUBRICS[placeholder("pair" if is_a_pair else "pass-fail")])
        for name in sorted(files.keys() - named):
            if functions := files[name].rubric.functions:
                raise WorkbenchError(
                    f"The cases name the rubric {name}, which would run {functions[0]}. "
                    f"To allow that, name it too: --rubric {quote(name)}"
                )

    def _adopt_labels(self, run: Run, earlier: Iterable[str]) -> None:
        """`earlier` are the rubric names under which the source has its labels."""
        for name, use in run.rubrics.items():
            # A scored rubric ends in pass or fail, so such labels suit it too.
            suiting = [placeholder(use.kind.name)]
            if use.kind.name == "scores":
                suiting.append(placeholder("pass-fail"))
            named = [old for old in earlier if not is_placeholder(old) and old not in run.rubrics]
            for old in suiting + named:
                adopted = adopt(self.project, run, old, name, self.same_question)
                if adopted:
                    self.notes.append(
                        f"{name} took over {adopted:,} labels that had another rubric, or none."
                    )
                left = left_behind(self.project, run, old, name)
                if left:
                    source = self.source.name if isinstance(self.source, Run) else self.source
                    self.notes.append(
                        f"{left:,} labelled cases answer another question than {name}, and do not "
                        f"count. If it is the same: `workbench run {quote(str(source))} "
                        f"--rubric {quote(name)} --same-question`."
                    )


def _can_continue(run: Run, rubrics: dict[str, Rubric]) -> bool:
    # A check's Python code may have changed. A new run applies it again, and reuses the replies.
    checks = [check for rubric in rubrics.values() for check in rubric.checks]
    if run.status == "done" and any(check.type == "python" for check in checks):
        return False
    return all(rubric.version == run.rubrics[name].version for name, rubric in rubrics.items())


def _paired(both: tuple[Case, Case]) -> Case:
    case = both[0].changed(output_b=both[1].original("output"))
    case.details.pop("rubric", None)
    case.details.pop("thresholds", None)
    case.rubric = placeholder("pair")
    return case
