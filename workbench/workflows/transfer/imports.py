"""Bringing files into a project: cases, with any outputs, labels and recorded verdicts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.files.memory import Cases, Rows, origin_of
from workbench.files.rubrics import RubricFile
from workbench.files.text import naming
from workbench.files.verdicts import BARE_RATER
from workbench.model.clock import now
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.label import placeholder
from workbench.model.run import RECORDED, RubricUse, Run, comparable_key
from workbench.store import cases, labels, runs
from workbench.store.database import transaction
from workbench.store.staging import contradiction, is_new_label_file, overruled
from workbench.workflows.labels.adoption import adopt
from workbench.workflows.labels.review_files import take_reviews
from workbench.workflows.labels.samples import record_file, record_judging
from workbench.workflows.project import Project
from workbench.workflows.reading import FileRead, Progress, Reading, Staged, staging
from workbench.workflows.runs.summary import Summary, summarise


def import_files(
    project: Project,
    *files: Cases | Rows,
    run: str | None = None,
    rubric: str | Path | None = None,
    judge: str | None = None,
    reading: Reading | None = None,
    hold_out: float = 0,
    progress: Progress | None = None,
) -> Summary:
    """Import all of the files or none. They make one run, unless their answers differ."""
    if not files or not 0 <= hold_out <= 1:
        raise WorkbenchError(
            "--hold-out is a share from 0 to 1, such as 0.5." if files else "Name a file."
        )
    rubric_file = project.rubric(rubric) if rubric else None
    reading = _with_the_classes_of(project.find_run(run) if run else None, reading or Reading())
    notes: list[str] = []
    targets: list[Run] = []
    accounts: list[FileRead] = []
    added, earlier = 0, {known.id for known in project.runs()}
    with (
        staging(project, list(map(origin_of, files)), reading, rubric_file, progress) as staged,
        transaction(project.db),
    ):
        if rubric_file:
            project.remember(rubric_file)
        began = now()
        for part in staged:
            with naming(part.origin):
                target = _place(
                    project, part, run and part.named(run), judge, rubric_file, targets[-1:]
                )
            renamed = part.stage.tell_namesakes_apart()
            added += part.stage.copy_labels(hold_out)
            record_file(project, target, part.stage, reading.random_sample)
            notes += take_reviews(project, target, part)
            notes += _notes_on(project, part, target, renamed)
            if target.id in earlier and not run:
                notes.append(f"Joined the run {target.name}, which has the same cases.")
            targets.append(target)
            accounts.append(part.account())
        if len(files) > 1 and (found := contradiction(project.db, began)):
            raise WorkbenchError(
                f"The files give case '{found[0]}' different labels, "
                f"all by the rater '{found[1]}'. "
                "Import each with its own --rater NAME, or call its column label_NAME."
            )
        if not reading.rater:
            _refuse_to_overrule(project, staged, began)
    names = list(dict.fromkeys(target.name for target in targets))
    if len(names) > 1:
        notes.append(f"They make {len(names)} runs: {', '.join(names)}.")
    if any(part.reader.verdicts.has_labels for part in staged):
        notes.append(f"{added:,} new label{'s' * (added != 1)}.")
    if hold_out:
        notes.append(
            f"About {hold_out:.0%} of the new labels stay out of sight until `workbench freeze`."
        )
    summary = summarise(project, project.run(targets[-1]))
    summary.notes, summary.runs, summary.labels = list(dict.fromkeys(notes)), names, added
    summary.mapping, summary.files = staged[-1].reader.mapping, accounts
    return summary


def _with_the_classes_of(run: Run | None, reading: Reading) -> Reading:
    """A file that is added to a run of named classes need not name them again."""
    is_said = reading.classes or reading.scale or reading.threshold is not None
    if run and run.main_rubric.kind.name == "classes" and not is_said:
        return replace(reading, classes=run.main_rubric.kind.classes)
    return reading


def _refuse_to_overrule(project: Project, staged: list[Staged], began: str) -> None:
    """Other labels in the same file are corrections. In another file they may be a colleague's."""
    unnamed = [
        part
        for part in staged
        if "label" in part.reader.mapping and part.reader.verdicts.has_labels
    ]
    new_files = [part.origin for part in unnamed if is_new_label_file(project.db, _known_as(part))]
    if new_files and (case_id := overruled(project.db, BARE_RATER, began)):
        raise WorkbenchError(
            f"{new_files[0]} gives case '{case_id}' another label than an earlier file did, "
            "and names no rater. "
            "If another person gave these labels, add --rater NAME. "
            f"If they are corrections, add --rater {BARE_RATER}."
        )


def _known_as(part: Staged) -> str:
    """A file that comes again under its name brings corrections. Rows in memory have no name."""
    return part.origin.digest if isinstance(part.origin, Rows) else part.origin.name


def _place(
    project: Project,
    part: Staged,
    name: str | None,
    judge: str | None,
    rubric: RubricFile | None,
    last: list[Run],
) -> Run:
    """Put the cases into the run where they belong."""
    db, stage, reader = project.db, part.stage, part.reader
    verdicts = reader.verdicts
    named = project.find_run(name) if name else None
    is_labels_alone = not (reader.has_text or part.judged or reader.is_export)
    # In an empty project they make a run of their own, which shows how the raters agree.
    if is_labels_alone and project.runs():
        run = named or (project.run(name) if name else next(iter(last), None))
        run = _join(project, part, run or _only_run_for(project, part), rubric)
        reader.cells.check_labels(stage.passes_beside(run.id))
        stage.take_answers_from(run.id)
        return run
    if named and not (reader.has_text or reader.is_export) and cases.first(db, named.id).has_text:
        named = _join(project, part, named, rubric)
        stage.take_answers_from(named.id)
    columns = part.columns(judge)

    def obstacle(run: Run) -> str | None:
        if case_id := stage.clash(run.id, part.judged):
            return f"case '{case_id}' stands there with another answer or verdict"
        if part.judged and run.judge_key and not _same_judge(run, columns):
            return f"it was judged by {run.judge}"
        if any(
            run.rubrics.get(name, use).version != use.version
            for name, use in reader.verdicts.exported.items()
        ):
            return "it has another rubric version" if part.judged and run.judge_key else None
        if part.judged and run.judge_key and run.main_rubric.kind.classes != verdicts.kind.classes:
            return "its verdicts are of another kind"
        if run.status in ("done", "incomplete") and stage.unknown_id(run.id):
            return "it is already judged, and the file holds other cases"
        return None

    def is_alike(run: Run) -> bool:
        same_rubric = not rubric or rubric.rubric.name in run.rubrics
        same_app = all(
            getattr(run, key) == columns[key] for key in ("app", "app_version") if key in columns
        )
        return (
            same_rubric
            and same_app
            and not (part.judged and not run.judge_key)
            and not obstacle(run)
        )

    def is_twin(run: Run) -> bool:
        is_as_large = sum(runs.case_counts(db, run.id).values()) == stage.count
        return (
            is_as_large
            and reader.source.suffix in run.name  # two metrics may happen to agree
            and not stage.unknown_id(run.id)
            and is_alike(run)
            and stage.same_details(run.id)
        )

    def is_continued(run: Run) -> bool:
        same_kind = (
            run.main_rubric.kind == reader.verdicts.kind and bool(run.judge_key) == part.judged
        )
        return same_kind and not reader.source.suffix and is_alike(run)

    if named and (why := obstacle(named)):
        or_else = ", or give only its ids and labels" if verdicts.has_labels else ""
        raise WorkbenchError(
            f"it does not fit run {named.name}: {why}. Name another run with --run{or_else}."
        )
    # Of several twins the oldest: it was made by this file, where later ones were made from it.
    target = named or (None if name else next(filter(is_twin, reversed(project.runs())), None))
    target = target or (None if name else next(filter(is_continued, last), None))
    if target and not reader.is_export:
        target = _settle_rubric(project, part, target, rubric)
    place = part.origin.resolve() if isinstance(part.origin, Path) else part.origin
    recipe = digest(str(place), reader.file_digest)
    run_id = (
        target.id
        if target
        else runs.create(db, runs.free_name(db, name or part.name), "unjudged", recipe=recipe)
    )
    stage.copy_cases(run_id, part.judged)
    if not (target and target.judge_key):
        runs.update(db, run_id, status=RECORDED if part.judged else "unjudged", **columns)
    runs.update(db, run_id, touched=now())
    known = target.rubrics if target and (target.judge_key or not part.judged) else {}
    uses = [
        known.get(name) or rubric_use(project, part, name, rubric)
        for name in cases.rubric_names(db, run_id)
    ]
    runs.set_rubrics(db, run_id, uses)
    stage.mark_examples(run_id, reader.verdicts.examples)
    if part.judged:
        record_judging(project, runs.by_id(db, run_id), reader.verdicts.judged)
    if target and not rubric and not reader.is_export:
        stage.take_answers_from(run_id)
    return runs.by_id(db, run_id)


def _notes_on(project: Project, part: Staged, target: Run, renamed: Iterable[str]) -> Iterator[str]:
    name = part.origin.name
    if not (part.reader.has_text or _is_of_use(project, target)):
        yield (
            f"{name}: no run had these cases, so the labels stand alone. "
            "Once their cases are imported, give this file again."
        )
    for rater in renamed:
        yield f"{name}: the rater's name is taken; now {rater}."
    corrected = part.stage.corrected_since()
    if corrected:
        yield (
            f"{name}: {corrected:,} of its labels were corrected since, and those corrections "
            "stay. To change them again, import a file of id and label_NAME."
        )
    exported = {judged.outputs for judged in part.reader.verdicts.judged.values()}
    if exported - set(target.outputs.values()):
        yield (
            f"{name}: its rows or their text were changed since the export, "
            "so its labels are no sample of this run."
        )


def _same_judge(run: Run, columns: dict[str, Any]) -> bool:
    theirs = comparable_key(columns["judge"], columns["judge_key"])
    return comparable_key(run.judge, run.judge_key) == theirs


def _only_run_for(project: Project, part: Staged) -> Run:
    """The run for a file of labels alone. Ids do not tell which answers they were given on."""
    fitting = [run for run in project.runs() if not part.stage.unknown_id(run.id)]
    fitting = [run for run in fitting if _is_of_use(project, run)] or fitting
    if any(run.outputs != fitting[0].outputs for run in fitting):
        names = ", ".join(run.name for run in fitting[:8])
        raise WorkbenchError(
            "it holds labels alone, and several runs have other answers or rubrics for these ids "
            f"({names}). Name the one that was labelled with --run."
        )
    return fitting[0] if fitting else project.run()


def _is_of_use(project: Project, run: Run) -> bool:
    """Whether it has more than the labels that made it."""
    return bool(run.judge_key) or cases.first(project.db, run.id).has_text


def _join(project: Project, part: Staged, run: Run, rubric: RubricFile | None) -> Run:
    """Labels or verdicts that come without their cases are for the cases of that id in the run."""
    if case_id := part.stage.unknown_id(run.id):
        raise WorkbenchError(
            f"it holds {'verdicts' if part.judged else 'labels'} alone, "
            f"and run {run.name} has no case '{case_id}'. "
            "Give the file an id column, and name the run with --run."
        )
    return _settle_rubric(project, part, run, rubric)


def _settle_rubric(project: Project, part: Staged, run: Run, rubric: RubricFile | None) -> Run:
    """A run that waits for a rubric takes the file's. Any other must suit the file."""
    db, kind, old = project.db, part.reader.verdicts.kind, run.main_rubric
    if not (part.judged or part.reader.verdicts.has_labels):
        return run
    new = rubric.rubric.name if rubric else placeholder(kind.name)
    is_open = (
        not run.judge_key
        and not labels.raters(db, run.id)
        and (kind.name == "pair") == run.is_pairs
    )
    if (
        old.name == placeholder(old.kind.name)
        and new != old.name
        and (is_open or (rubric and old.kind.suits(kind)))
    ):
        cases.assign_rubric(db, run.id, new, instead_of=old.name)
        uses = run.rubrics | {new: rubric_use(project, part, new, rubric)}
        runs.set_rubrics(db, run.id, [uses[name] for name in cases.rubric_names(db, run.id)])
        run = runs.by_id(db, run.id)
        adopt(project, run, old.name, new, same_question=False)
        return run
    if rubric and new not in run.rubrics:
        raise WorkbenchError(
            f"run {run.name} has no cases under {new}. Name another run with --run."
        )
    if not any(kind.suits(use.kind) for use in run.rubrics.values()):
        raise WorkbenchError(
            f"its labels or verdicts are of the kind {kind}, but run {run.name} is {old.kind}. "
            "Name another run with --run, or turn scores into pass and fail with --threshold."
        )
    return run


def rubric_use(project: Project, part: Staged, name: str, rubric: RubricFile | None) -> RubricUse:
    verdicts = part.reader.verdicts
    if name in verdicts.exported:
        return verdicts.exported[name]
    if rubric and name == rubric.rubric.name:
        if not verdicts.fits_rubric and (part.judged or verdicts.has_labels):
            raise WorkbenchError(
                f"its verdicts are of the kind {verdicts.kind}, "
                f"but {name} is {rubric.rubric.verdict_kind}."
            )
        return rubric.rubric.use
    if name in project.rubric_paths() and not part.judged:
        return project.rubric_named(name).rubric.use
    cells = verdicts.cells
    scale = cells.reading.scale or cells.scores_seen if verdicts.kind.name == "scores" else None
    return RubricUse(name, RECORDED, verdicts.kind, *(scale or ()))
