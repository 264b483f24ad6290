"""Recording what a file drew, and telling an export what was drawn. evidence.py weighs it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, partial

from workbench.files.verdicts import BARE_RATER
from workbench.model.case import Case
from workbench.model.clock import stamp
from workbench.model.label import Judged, Provenance, Source, Stratum
from workbench.model.run import Run
from workbench.store import marks, outputs, samples, shown
from workbench.store.samples import Draw
from workbench.store.staging import Stage
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.project import Project

MOST_JUDGES = 1000
QUEUE: Source = "queue"


def record_file(project: Project, run: Run, stage: Stage, is_declared: bool) -> None:
    """Note which of the run's cases a file has labelled, and what an export tells of its own."""
    drawn: defaultdict[tuple[str, str, Source], list[Draw]] = defaultdict(list)
    for case in stage.labelled(run.id, with_history=is_declared):
        source: Source = "declared" if is_declared else "file"
        drawn[case.rubric, case.rubric_in_run, "key" if case.is_key else source].append(case.draw)
    for (rubric, in_run, source), draws in drawn.items():
        samples.add_to(project.db, rubric, run.outputs[in_run], run.answered[in_run], source, draws)
    _record_export(project, run, stage)


def _record_export(project: Project, run: Run, stage: Stage) -> None:
    db = project.db
    places: defaultdict[tuple[str, str, int, Source], list[tuple[int, Draw]]] = defaultdict(list)
    furthest: dict[str, int] = {}
    answered = cache(partial(stage.answered, run.id))  # counted once, and only for an export
    for case, draw, told in stage.provenances(run.id):
        drawn_from = told.outputs or run.outputs[case.rubric]
        size = told.size or run.answered[case.rubric]
        if told.outputs and answered().get(case.rubric, 0) < size:
            drawn_from = f"part of {drawn_from}"  # rows were cut out, perhaps by their labels
        for source, place in told.drawn.items():
            if told.outputs or source != "queue":
                stratum = told.stratum if source == "queue" else "all"
                # An export whose rows were changed was drawn from before these outputs.
                at = "" if drawn_from in run.outputs.values() else run.created
                entry = place, draw._replace(stratum=stratum, at=at)
                places[told.rubric, drawn_from, size, source].append(entry)
            elif told.rubric == case.rubric:
                # Format 1 told no skips. They show as gaps, if all of the queue so far is drawn.
                furthest[case.rubric] = max(place, furthest.get(case.rubric, 0))
        if told.drawn_before:
            earlier = told.rubric, f"before {run.outputs[case.rubric]}", size, QUEUE
            places[earlier].append((0, draw._replace(at=told.drawn_before)))
        if told.compared:
            shown.add(db, BARE_RATER, "comparison", [(draw.text_key, told.rubric)], told.compared)
        if told.skipped:
            case.rubric = told.rubric
            marks.add(db, BARE_RATER, "skipped", case)
    for sample, found in places.items():
        samples.add_to(db, *sample, [draw for _, draw in sorted(found)])
    for rubric, place in furthest.items():
        samples.add_queue_up_to(db, run, rubric, place)


def record_judging(project: Project, run: Run, told: Mapping[str, Judged]) -> None:
    """Note what an export tells of the judging of its outputs, if the run has exactly those."""
    whole = {name: found for name, found in told.items() if run.outputs.get(name) == found.outputs}
    if whole:
        outputs.note(project.db, run, {name: stamp(found.since) for name, found in whole.items()})
    for name, found in whole.items():
        outputs.note_judges_elsewhere(project.db, run, name, min(found.judges, MOST_JUDGES))


def judged(project: Project, run: Run, rubric: str) -> Judged | None:
    """What an export has to pass on about the judging of the run's outputs."""
    if rubric not in run.made:
        return None
    evidence = Evidence(project, run, rubric)
    since = datetime.fromisoformat(run.made[rubric])
    return Judged(run.outputs[rubric], since, evidence.judges_tried(rubric, evidence.sample))


def provenances(project: Project, run: Run) -> Callable[[Case], Provenance]:
    """A function that tells, of each of the run's cases, what an export has to pass on."""
    places: defaultdict[str, dict[Source, int]] = defaultdict(dict)
    strata: dict[str, Stratum] = {}
    drawn_before: dict[str, str] = {}
    for rubric in run.rubrics:
        for lot, at in samples.drawn_from_earlier_outputs(project.db, run, rubric).items():
            drawn_before[lot.case_id] = at
        for source, draws in samples.of_outputs(project.db, rubric, run.outputs[rubric]).items():
            for place, draw in enumerate(draws, 1):
                places[draw.case_id][source] = place
                if draw.stratum != "all":
                    strata[draw.case_id] = draw.stratum
    evidence = Evidence(project, run)
    skipped = set(evidence.skipped_rows)
    if any("queue" in sources for sources in places.values()):
        skipped.update(drawn.case.row for drawn in evidence.for_freezing() if not drawn.given)
    any_compared = shown.any_compared(project.db)

    def of_case(case: Case) -> Provenance:
        told = Provenance(run.outputs[case.rubric], run.answered[case.rubric])
        told.drawn = dict(sorted(places.get(case.id, {}).items()))
        told.stratum = strata.get(case.id, "all")
        told.drawn_before = drawn_before.get(case.id)
        told.skipped = case.row in skipped
        if any_compared:
            told.compared = shown.compared_at(project.db, case.text_key)
        return told

    return of_case
