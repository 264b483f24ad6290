"""Writing rubrics: starting one, checking it, saving edits, and its versions."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path

from workbench.files.bundled import bundled
from workbench.files.from_prompt import draft
from workbench.files.rubrics import (
    RubricFile,
    parse_rubric,
    read_rubric,
    renamed,
    with_example,
)
from workbench.files.text import set_aside, write_text
from workbench.files.toml import line_of, read_source
from workbench.files.weaknesses import weaknesses
from workbench.judging.checks import run_checks
from workbench.judging.functions import look_in
from workbench.judging.judges import Judge
from workbench.judging.plan import Plan
from workbench.judging.secrets import redact_all, remember_secrets
from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.judgment import Error, Judgment
from workbench.model.rubric import Example, Rubric
from workbench.model.run import Run
from workbench.store import cases, labels, marks, runs, tuning
from workbench.store.database import noting, transaction
from workbench.store.tuning import TrialFigures
from workbench.workflows.labels.disputes import standing
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.triage import case_named
from workbench.workflows.project import Project
from workbench.workflows.reading import Reading
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.spending import Confirm, Spending, forecast_each, or_forecast
from workbench.workflows.transfer.targets import Target, opened

__all__ = ["RubricFile", "weaknesses"]

STARTER = "my-rubric"


def init(project: Project) -> list[Path]:
    """Leave a commented workbench.toml and a rubric to edit. Files that exist stay as they are."""
    templates = {"workbench.toml": "workbench.toml", f"rubrics/{STARTER}.toml": "rubric.toml"}
    created = []
    for name, template in templates.items():
        if not (path := project.folder / name).exists():
            write_text(path, read_source(bundled("data") / "templates" / template))
            created.append(path)
    return created


@dataclass
class Listed:
    name: str
    kind: str
    question: str
    version: str | None
    path: str | None  # None for a shipped rubric


def listed(project: Project) -> list[Listed]:
    found = []
    for name, path in sorted(project.rubric_paths().items()):
        try:
            rubric = (file := read_rubric(path)).rubric
            found.append(
                Listed(
                    name,
                    rubric.kind,
                    rubric.question or "(a prompt of your own)",
                    rubric.version,
                    str(path) if file.path else None,
                )
            )
        except WorkbenchError:
            found.append(
                Listed(
                    name, "broken", "`workbench rubric check` names its mistakes.", None, str(path)
                )
            )
    return found


def new_rubric(project: Project, name: str, like: str | None = None) -> Path:
    template = (
        project.rubric(like) if like else read_rubric(bundled("data") / "templates" / "rubric.toml")
    )
    return start_rubric(project, name, renamed(template.source, name))


def rubric_from_prompt(project: Project, name: str, prompt_file: Path) -> tuple[Path, list[str]]:
    """Returns the new rubric's file, and what its author should check in it."""
    prompt = read_source(prompt_file)
    if not prompt.strip():
        raise WorkbenchError(f"{prompt_file} is empty.")
    first = draft(name, prompt)
    path = start_rubric(project, name, first.source)
    return path, [first.to_check, *weaknesses(parse_rubric(first.source, name), first.source)]


def start_rubric(project: Project, name: str, source: str) -> Path:
    """Write a new rubric into the project's folder."""
    parse_rubric(source, name)
    if (path := project.folder / "rubrics" / f"{name}.toml").exists():
        raise WorkbenchError(f"{path} exists. Edit it, or choose another name.")
    write_text(path, source)
    return path


def parse_edit(old: RubricFile, source: str) -> Rubric:
    name = old.rubric.name
    if (rubric := parse_rubric(source, name)).name != name:
        raise WorkbenchError(
            f"Keep the name '{name}': its labels are tied to it. `workbench rubric new` starts another."
        )
    return rubric


def keep_draft(project: Project, rater: str, old: RubricFile, source: str | None) -> None:
    """An edit in progress outlives a dropped connection. None forgets it."""
    with transaction(project.db, synced=False):
        marks.set_draft(project.db, rater, old.rubric.name, old.rubric.version, source)


def draft_of(project: Project, rater: str, old: RubricFile) -> str | None:
    return marks.draft(project.db, rater, old.rubric.name, old.rubric.version)


def save_rubric(project: Project, old: RubricFile, source: str) -> RubricFile:
    """An edit of a shipped rubric goes to the project's own rubrics folder, where it hides the original."""
    rubric = parse_edit(old, source)
    path = old.path or project.folder / "rubrics" / f"{rubric.name}.toml"
    new = RubricFile(rubric, source, path.resolve())
    with transaction(project.db):
        project.remember(old)
        project.remember(new)
        if path.exists() and read_source(path) != old.source:  # someone edited it meanwhile
            set_aside(path, "before-edit")
        write_text(path, source)
    return new


def case_to_show(
    project: Project, source: Target, case_id: str | None, reading: Reading | None = None
) -> Case | None:
    """The named case of a run or file, or else its first."""
    if source is None and case_id is None:
        return None
    with opened(project, source, reading, texts_only=True) as (home, run):
        case = case_named(home, run, case_id) if case_id else cases.first(home.db, run.id)
        gaps = dict.fromkeys(cases.column_names(home.db, run.id) - set(TEXT_FIELDS), "")
    case.details["metadata"] = gaps | case.details.get("metadata", {})
    return case if case.output is not None else case.changed(output="(the app's output)")


def prompts(rubric: Rubric, case: Case | None = None) -> list[tuple[str, str]]:
    """Instructions and data of each call that the case takes. Without a case, the first example's."""
    if case is None and rubric.examples:
        case = rubric.examples[0].as_case()
    elif case is None:
        case = Case().changed(**{name: f"(the case's {name})" for name in TEXT_FIELDS})
    return [(request.instructions, request.data) for request, _ in Plan(rubric).requests(case)]


@dataclass
class ExampleResult:
    name: str
    expected: str
    got: str
    reason: str
    line: int


@dataclass
class RubricCheck:
    rubric: str
    version: str
    judge: str
    ok: bool
    mistakes: list[str]
    examples: list[ExampleResult]


@or_forecast
def check_rubric(
    project: Project,
    file: RubricFile,
    judge: Judge,
    *,
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
) -> RubricCheck:
    """Name what is doubtful in a valid rubric, and judge its own examples."""
    rubric, results = file.rubric, list[ExampleResult]()
    home = project if project.exists else project.scratch()
    spending = Spending(home, max_cost, dry_run, confirm)
    engine = Engine(home, judge, purpose="check", budget=spending.budget)

    async def ask(engine: Engine, example: Example) -> None:
        await engine.judgment(example.as_case(), rubric)

    spending.admit(lambda: forecast_each(home, engine, rubric.examples, ask), judge)
    if rubric.functions:
        look_in(project.folder)

    async def handle(index: int) -> None:
        example = rubric.examples[index]
        case = example.as_case()
        judgment = await engine.judgment(case, rubric)
        assert judgment
        if judgment.error in (Error.PROVIDER, Error.TIMEOUT, Error.CRASH):  # no fault of the rubric
            raise Incomplete(f"The judge gave no reply for an example: {judgment.reason}")
        judgment.details["checks"] = checks = run_checks(rubric.checks, case)
        reason = " ".join(
            [*(f"{name}: {why}." for name, why in checks.items() if why), judgment.reason]
        )
        line = line_of(file.source, ["examples", index])
        results.append(
            ExampleResult(
                example.name or f"example {index + 1}",
                example.expect,
                _got(judgment),
                reason,
                line,
            )
        )

    with engine.alone(rubric.version):
        engine.each(range(len(rubric.examples)), handle)
    mistakes = weaknesses(rubric, file.source)
    ok = not mistakes and all(result.got == result.expected for result in results)
    return RubricCheck(
        rubric.name, rubric.version, judge.name, ok, mistakes, sorted(results, key=lambda r: r.line)
    )


def _got(judgment: Judgment) -> str:
    """An example expects a class, and not what that counts as."""
    is_overruled = judgment.checks_passed is False or not judgment.verdict
    return judgment.outcome if is_overruled else str(judgment.verdict)


def promote(project: Project, run: Run, case_id: str, rater: str, reason: str = "") -> RubricFile:
    """Make a labelled case a worked example in its rubric's prompt. From then on it counts in no figure."""
    case = case_named(project, run, case_id)
    history = Evidence(project, run).visible(labels.of_case(project.db, case))
    if not (person := standing(history, rater)) or not person.verdict:
        raise WorkbenchError(
            f"Case '{case.id}' needs a label first: an example shows the right verdict."
        )
    if not (file := project.rubric_now(run, case.rubric)):
        raise WorkbenchError("These verdicts came without a rubric. Judge the run with one first.")
    if file.rubric.prompt:
        raise WorkbenchError(
            f"Nothing is added to the prompt of {file.rubric.name}. Write the example into it."
        )
    if case.answer_hash in file.rubric.example_hashes:
        raise WorkbenchError(f"Case '{case.id}' is a worked example already.")
    notes = [
        *(label.note for label in history),
        *(cause.note for cause in tuning.causes_on(project.db, case)),
    ]
    reason = reason or next(filter(None, reversed(notes)), "")
    example = {"name": case.id} | {
        name: text for name in TEXT_FIELDS if (text := getattr(case, name)) is not None
    }
    example |= {"keywords": case.details["keywords"]} if "keywords" in case.details else {}
    example |= {"expect": person.verdict, "reason": reason, "in_prompt": True}
    remember_secrets(project.folder, *run.key_variables)  # a rubric goes to the judge, and into git
    return save_rubric(project, file, with_example(file.source, redact_all(example)))


@dataclass
class Version:
    version: str
    created: str
    current: bool
    source: str
    diff: str  # from the version before
    runs: list[str] = field(default_factory=list)
    figures: list[TrialFigures] = field(default_factory=list)


def versions(project: Project, name: str) -> list[Version]:
    """The newest first."""
    current = project.rubric_named(name)
    known = [stored.version for stored in runs.rubric_versions(project.db, name)]
    if current.rubric.version not in known:
        with noting(project.db):
            project.remember(current)
    stored, trials, all_runs = (
        runs.rubric_versions(project.db, name),
        tuning.trials(project.db, name),
        project.runs(),
    )
    found = []
    for version, before in zip(stored, [*stored[1:], None], strict=True):
        old = (before or version).source.split("\n")
        diff = "\n".join(
            list(difflib.unified_diff(old, version.source.split("\n"), lineterm="", n=1))[2:]
        )
        users = [
            run.name
            for run in all_runs
            if name in run.rubrics and run.rubrics[name].version == version.version
        ]
        figures = [trial for trial in trials if trial.version == version.version]
        is_current = version.version == current.rubric.version
        found.append(
            Version(
                version.version, version.created, is_current, version.source, diff, users, figures
            )
        )
    return found


def restore(project: Project, name: str, version: str) -> RubricFile:
    matches = [known for known in versions(project, name) if known.version.startswith(version)]
    if len(matches) != 1:
        raise WorkbenchError(
            f"{name} has no version '{version}'. `workbench rubric versions {name}` lists them."
        )
    current = project.rubric_named(name)
    if matches[0].current:
        return current  # with any comments and examples that were added since
    return save_rubric(project, current, matches[0].source)
