"""Recording what a file drew, and telling an export what was drawn. evidence.py weighs it."""

from collections import defaultdict
from collections.abc import Callable

from workbench.files.verdicts import BARE_RATER
from workbench.model.case import Case
from workbench.model.label import Provenance, Source
from workbench.model.run import Run
from workbench.store import marks, samples, shown
from workbench.store.staging import Stage
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.project import Project


def record_file(project: Project, run: Run, stage: Stage, is_declared: bool) -> None:
    """Note which of the run's cases a file has labelled, and what an export tells of its own."""
    drawn: defaultdict[tuple[str, str, Source], list[tuple[str, int]]] = defaultdict(list)
    for case in stage.labelled(run.id, with_history=is_declared):
        source: Source = "declared" if is_declared else "file"
        key = case.rubric, case.rubric_in_run, "key" if case.is_key else source
        drawn[key].append((case.case_id, case.text_key))
    for (rubric, in_run, source), draws in drawn.items():
        samples.add_to(project.db, rubric, run.outputs[in_run], run.answered[in_run], source, draws)
    _record_export(project, run, stage)


def _record_export(project: Project, run: Run, stage: Stage) -> None:
    db = project.db
    places: defaultdict[tuple[str, str, int, Source], list[tuple[int, str, int]]] = defaultdict(
        list
    )
    furthest: dict[str, int] = {}
    for case, text_key, told in stage.provenances(run.id):
        outputs = told.outputs or run.outputs[case.rubric]
        size = told.size or run.answered[case.rubric]
        for source, place in told.drawn.items():
            if told.outputs or source != "queue":
                places[told.rubric, outputs, size, source].append((place, case.id, text_key))
            elif told.rubric == case.rubric:
                # Format 1 told no skips. They show as gaps, if all of the queue so far is drawn.
                furthest[case.rubric] = max(place, furthest.get(case.rubric, 0))
        if told.compared:
            shown.add(db, BARE_RATER, "comparison", [(text_key, told.rubric)], at=told.compared)
        if told.skipped:
            case.rubric = told.rubric
            marks.add(db, BARE_RATER, "skipped", case)
    for (rubric, outputs, size, source), found in places.items():
        draws = [(case_id, text_key) for _, case_id, text_key in sorted(found)]
        samples.add_to(db, rubric, outputs, size, source, draws)
    for rubric, place in furthest.items():
        samples.add_queue_up_to(db, run, rubric, place)


def provenances(project: Project, run: Run) -> Callable[[Case], Provenance]:
    """A function that tells, of each of the run's cases, what an export has to pass on."""
    places: defaultdict[str, dict[Source, int]] = defaultdict(dict)
    for rubric in run.rubrics:
        for source, draws in samples.of_run(project.db, run, rubric).items():
            for place, draw in enumerate(draws, 1):
                places[draw.case_id][source] = place
    evidence = Evidence(project, run)
    skipped = set(evidence.skipped_rows)
    if any("queue" in sources for sources in places.values()):
        skipped.update(drawn.case.row for drawn in evidence.for_freezing() if not drawn.given)
    any_compared = shown.any_compared(project.db)

    def of_case(case: Case) -> Provenance:
        told = Provenance(run.outputs[case.rubric], run.answered[case.rubric])
        told.drawn = dict(sorted(places.get(case.id, {}).items()))
        told.skipped = case.row in skipped
        if any_compared:
            told.compared = shown.compared_at(project.db, case.text_key)
        return told

    return of_case
