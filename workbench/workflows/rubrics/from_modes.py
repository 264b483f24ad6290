"""From failure modes to a rubric, whose first labels are the cases that were reviewed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.files.from_modes import Failure, criterion_names, draft
from workbench.judging.secrets import redact, redact_all, remember_secrets
from workbench.model.clock import now
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import class_key
from workbench.model.label import Label, Origin, Source
from workbench.model.review import Review, modes_in
from workbench.model.run import Run
from workbench.store import cases, labels, reviews, runs, samples, shown
from workbench.store.cases import Lot
from workbench.store.database import transaction
from workbench.workflows.labels.reviews import Reviews, draws_of, outputs_of, size_of
from workbench.workflows.labels.sorting import mode_among
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project
from workbench.workflows.rubrics.library import start_rubric

ORIGINS: dict[Source | None, Origin] = {
    "queue": "queue",
    "file": "imported",
    "declared": "imported",
}


@dataclass
class Drafted:
    rubric: str
    path: str
    run: str
    criteria: list[str]
    labelled: int  # the reviewed cases, which are its tuning labels now
    unsorted: int  # notes that were in no mode, and so fail no criterion


def rubric_from_modes(
    project: Project, name: str, modes: str | Sequence[str], run: str | Run | None = None
) -> Drafted:
    """Draft a rubric with a criterion for each mode. `modes` may be one text with commas.

    Without `run`, the reviews are those of the latest run that has the modes.
    """
    project.require_writable()
    read, chosen = _reviews_with(project, modes, run)
    if labels.any_under(project.db, name):
        raise WorkbenchError(
            f"There are labels under the name '{name}', which answer another question. "
            "Choose another name."
        )
    remember_secrets(project.folder, *read.run.key_variables)  # it goes to the judge, and into git
    criteria = dict(zip(chosen, criterion_names(list(map(redact, chosen))), strict=True))
    described = reviews.descriptions(project.db)
    failures = [
        Failure(criterion, described.get(mode, ""), _notes_of(read, mode))
        for mode, criterion in criteria.items()
    ]
    lots = cases.lots(project.db, read.by_row)
    source = draft(name, redact_all(failures), [lot.text_key for lot in sorted(lots)])
    with transaction(project.db):
        _label(read, lots, name, criteria)
        path = start_rubric(project, name, source)
    return Drafted(
        rubric=name,
        path=str(path),
        run=read.run.name,
        criteria=list(criteria.values()),
        labelled=len(read.by_row),
        unsorted=len(read.unsorted),
    )


def free_name(project: Project, modes: Sequence[str]) -> str:
    """A name for the rubric of these modes, which no rubric or label has yet."""
    stem = "failures"
    if len(modes) == 1:
        stem = criterion_names(modes)[0].lower().replace(" ", "-")
    name, number = stem, 1
    while name in project.rubric_paths() or labels.any_under(project.db, name):
        number += 1
        name = f"{stem}-{number}"
    return name


def _reviews_with(
    project: Project, modes: str | Sequence[str], run: str | Run | None
) -> tuple[Reviews, list[str]]:
    """The reviews to draft from, and the modes as the project spells them."""
    candidates = project.runs() if run is None else [project.run(run)]
    known = reviews.mode_names(project.db) if candidates else []
    typed = _apart(modes, known) if isinstance(modes, str) else modes
    chosen = list(dict.fromkeys(mode_among(known, name) for name in typed))
    if not chosen:
        raise WorkbenchError("Name a failure mode. `workbench modes` lists them.")
    for candidate in candidates:
        read = Reviews(project, candidate)
        if read.rows_by_mode.keys() >= set(chosen):
            if candidate.is_pairs:
                raise WorkbenchError("A failure mode is of one output, and this run has pairs.")
            return read, chosen
    where = "No run has" if run is None else f"Run {candidates[0].name} does not have"
    raise WorkbenchError(f"{where} cases of each of these modes. `workbench modes RUN` lists them.")


def _apart(typed: str, known: list[str]) -> list[str]:
    """The names between commas. A mode's own name may have commas too."""
    keys = {class_key(name) for name in known}
    parts, names = typed.split(","), []
    while parts:
        ends = range(len(parts), 0, -1)
        end = next((end for end in ends if class_key(",".join(parts[:end])) in keys), 1)
        names.append(",".join(parts[:end]).strip())
        parts = parts[end:]
    return list(filter(None, names))


def _notes_of(read: Reviews, mode: str) -> list[str]:
    """Those that are in this mode alone come first: the others speak of other faults too."""
    notes = [noted.note for noted in read.notes if mode in noted.note.modes and noted.note.text]
    return [note.text for note in sorted(notes, key=lambda note: len(note.modes))]


def _label(read: Reviews, lots: list[Lot], rubric: str, criteria: dict[str, str]) -> None:
    """Store each review as a label under the new rubric, and their sample as that rubric's."""
    db, run = read.project.db, read.run
    moment, home = now(), runs.home(db)
    texts = defaultdict(list)
    for lot in lots:
        for review in read.by_row[lot.row]:
            label = _as_label(review, criteria)
            label.rubric = rubric
            label.case_id, label.answer_hash = read.keys[lot.row]
            label.origin = ORIGINS.get(read.sources.get(lot.row), "picked")
            label.blind = _has_seen_no_verdict(read, review.rater, lot)
            label.created = moment
            label.home = None if label.origin == "imported" else home
            labels.append(db, label, lot.text_key)
            texts[review.rater].append((lot.text_key, rubric))
    # The rubric was written from these cases, so they can never test it.
    for rater, read_by_them in texts.items():
        shown.add(db, rater, "comparison", read_by_them)
    labelled = {case_id for case_id, _ in read.keys.values()}  # not those that are held out
    for source, draws in draws_of(read.project, run).items():
        kept = [one for one in draws if one.case_id in labelled]
        samples.add_to(db, rubric, outputs_of(run), size_of(run), source, kept)


def _has_seen_no_verdict(read: Reviews, rater: str, lot: Lot) -> bool:
    return not Viewer(read.project, read.run, rater).has_seen(lot.text_key, shown.ANY_RUBRIC)


def _as_label(review: Review, criteria: dict[str, str]) -> Label:
    named = modes_in([review])
    scores = {criterion: float(mode not in named) for mode, criterion in criteria.items()}
    verdict = "pass" if all(scores.values()) else "fail"
    notes = [note for note in review.notes if not criteria.keys().isdisjoint(note.modes)]
    text = "\n".join(note.worded for note in notes if note.text)
    return Label(review.rater, verdict=verdict, scores=scores, note=text)
