"""Whatever raters do, no tuning label freezes a judge, and no sealed verdict is handed out.

The machine keeps its own account of who read what and when, and holds the workbench against it.
"""

import json
import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import workbench
from workbench.model.config import Bar
from workbench.workflows.decide.certificate import certificate_for
from workbench.workflows.labels.browser import Browser, Query
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.compare import compare_for
from workbench.workflows.measure.overview import details_of

SIZE = 70
RATERS = st.sampled_from(["anna", "ben"])
RUBRIC = """question = "Is it right?"
guidance = "{}"
[[criteria]]
name = "right"
question = "Is it right?"
yes_if = "it is"
no_if = "it is not"
"""


def truth(output):
    return "pass" if "good" in output else "fail"


def cases(prefix, labelled, app):
    for number in range(SIZE):
        output = "good red blue" if number % 3 else "bad red" + " and so on" * 6 * (number % 9 == 0)
        if app and number % 4 == 1:
            output = "bad"
        row = {"id": f"{prefix}{number}", "input": f"q{number}", "keywords": ["red", "blue"]}
        yield row | {"output": output} | ({"label": truth(output)} if labelled else {})


def text(case):
    return case.input, case.output


class Raters(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.folder = os.getcwd(), tempfile.mkdtemp(dir=".")
        os.chdir(self.folder)
        Path("rubrics").mkdir()
        self.project, self.clock = workbench.Project(), count()
        self.made = {}  # when each rubric version first ran
        self.compared = {}  # when each text's label was first held against its verdict
        self.seen = {"anna": set(), "ben": set()}
        self.sessions = {}
        self.edit("one")
        self.run_a_file("c", labelled=False, app=0, rubric="one")

    def teardown(self):
        self.project.close()
        os.chdir(self.home)
        shutil.rmtree(self.folder)

    def _ran(self):
        self.made.setdefault(self.project.run().main_rubric.version, next(self.clock))
        self.sessions = {}

    def _read(self, texts):
        for found in texts:
            self.compared.setdefault(found, next(self.clock))

    def _session(self, rater, meter):
        if rater not in self.sessions:
            self.sessions[rater] = workbench.LabelSession(self.project, rater=rater)
        self.sessions[rater].show_meter = meter
        return self.sessions[rater]

    def _cases(self):
        return {case.row: case for case, _ in workbench.results(self.project)}

    def _labelled(self):
        evidence, by_row = Evidence(self.project, self.project.run()), self._cases()
        return {case.row: by_row[case.row] for case, _ in evidence.measured + evidence.others}

    @rule(rater=RATERS, meter=st.booleans(), number=st.sampled_from([1, 5, 55]))
    def label(self, rater, meter, number):
        session = self._session(rater, meter)
        for _ in range(number):
            if not session.task:
                return
            case = session.task.case
            session.give(truth(case.output), case=case.id)
            query = "select blind from labels order by id desc"
            is_blind = self.project.db.execute(query).fetchone()[0]
            assert not (is_blind and self.seen[rater] & {text(case), (text(case), case.rubric)})
            if meter:
                self._read([text(case)])
                self.seen[rater].add((text(case), case.rubric))

    @rule(rater=RATERS)
    def skip(self, rater):
        if self._session(rater, meter=False).task:
            self.sessions[rater].skip()

    @rule(rater=RATERS)
    def undo(self, rater):
        self._session(rater, meter=False).undo()

    @rule(rubric=st.sampled_from(["one", "two"]))
    def edit(self, rubric):
        for name in {rubric, "two"}:  # the second is always a copy of the latest edit
            source = RUBRIC.format(f"Ignore length. Edit {len(self.made)}.")
            Path("rubrics", f"{name}.toml").write_text(source, encoding="utf-8")

    @rule(rubric=st.sampled_from(["one", "two"]), same_question=st.booleans())
    def run_again(self, rubric, same_question):
        workbench.run(self.project, self.project.run(), rubric=rubric, same_question=same_question)
        self._ran()

    @rule(
        prefix=st.sampled_from("cd"),
        labelled=st.booleans(),
        app=st.sampled_from([0, 0, 1]),
        rubric=st.sampled_from(["one", "two"]),
    )
    def run_a_file(self, prefix, labelled, app, rubric):
        lines = [json.dumps(case) for case in cases(prefix, labelled, app)]
        Path("cases.jsonl").write_text("\n".join(lines), encoding="utf-8")
        workbench.run(self.project, "cases.jsonl", rubric=rubric)
        self._ran()

    @rule(
        hold_out=st.sampled_from([0, 0.5]), declared=st.booleans(), size=st.sampled_from([55, SIZE])
    )
    def import_labels(self, hold_out, declared, size):
        rows = [{"id": case.id, "label": truth(case.output)} for case in self._cases().values()]
        Path("labels.json").write_text(json.dumps(rows[:size]), encoding="utf-8")
        reading = workbench.Reading(rater="cara", random_sample=declared)
        name = self.project.run().name
        workbench.import_files(
            self.project, "labels.json", run=name, reading=reading, hold_out=hold_out
        )

    @rule(rater=RATERS)
    def look_at_totals(self, rater):
        before = list(self.project.db.conn.iterdump())
        workbench.calibrate(self.project)
        details_of(self.project, self.project.run(), rater)
        assert list(self.project.db.conn.iterdump()) == before

    @rule(rater=RATERS)
    def list_the_disputes(self, rater):
        by_row = self._labelled()
        listed = workbench.disputes(self.project, rater=rater)
        self._read(map(text, by_row.values()))
        self.seen[rater].update(text(by_row[dispute.row]) for dispute in listed)

    @rule(rater=RATERS, screen=st.sampled_from(["cases", "disputes", "trial", "compare", "bias"]))
    def look_at_a_screen(self, rater, screen):
        project, run = self.project, self.project.run()
        browser, by_row, labelled = Browser(project, run, rater), self._cases(), self._labelled()
        sealed = browser.viewer.sealed
        upcoming = workbench.LabelSession(project, rater=rater, show_meter=False).task
        if upcoming and browser.viewer.is_blind(upcoming.case) and not browser.viewer.asked:
            assert upcoming.case.row in sealed
        handed_out = set()
        if screen == "cases":
            entries = [browser.entry(row) for row in browser.rows(Query(sort="verdict"))[:12]]
            entries += [browser.entry(row) for row in sealed]
            browser.note_seen(entries)
            handed_out = {entry.case.row for entry in entries if entry.judgment or entry.labels}
            self._read(text(by_row[row]) for row in handed_out & labelled.keys())
            self.seen[rater].update(text(by_row[row]) for row in handed_out)
            handed_out.update(browser.rows(Query("fail")), browser.rows(Query("raters split")))
        elif screen == "disputes":
            handed_out = {dispute.row for dispute in browser.disputes().shown}
            self._read(text(case) for row, case in labelled.items() if row not in sealed)
            self.seen[rater].update(text(by_row[row]) for row in handed_out)
        elif screen == "trial" and labelled:
            trial = workbench.tune(project, judge="fake:always_pass", viewer=browser.viewer)
            handed_out = {
                row for row, case in by_row.items() if case.id in trial.broken + trial.fixed
            }
            self._read(text(case) for row, case in labelled.items() if row not in sealed)
            self.seen[rater].update(text(by_row[row]) for row in handed_out)
        elif screen == "bias":
            found = workbench.bias(
                project, judge="fake:fair,injection", probes=["injection"], sample=SIZE
            )
            handed_out = {
                flip.before.row for flip in found.flipped("injection", browser.viewer).shown
            }
        elif screen == "compare":
            for other in project.runs()[1:3]:
                if other.rubrics == run.rubrics:
                    flips = compare_for(Viewer(project, other, rater), browser.viewer, None)
                    handed_out.update(flip.new_row for flip in flips.comparison.flips)
        assert not handed_out & sealed

    @precondition(lambda self: len(self.project.runs()) > 1)
    @rule(which=st.sampled_from([0, -1]))
    def delete(self, which):
        workbench.delete_run(self.project, self.project.runs()[which])
        self.sessions = {}

    @invariant()
    def no_tuning_label_tests_a_judge(self):
        run, by_row = self.project.run(), self._cases()
        evidence = Evidence(self.project, run)
        certificate, used = certificate_for(evidence, Bar(min_kappa=0.1))
        test = [drawn for drawn in evidence.for_freezing() if drawn.role == "test"]
        made = self.made[run.main_rubric.version]
        for drawn in test + used:
            assert self.compared.get(text(by_row[drawn.case.row]), made) >= made
            assert all(label.blind and label.origin != "picked" for label in drawn.given)
        assert certificate.decision != "certified" or len(used) >= 50
        counts = vars(certificate.sample)
        assert sum(counts.values()) == 2 * counts["drawn"]


TestRaters = Raters.TestCase
TestRaters.settings = settings(max_examples=25, stateful_step_count=18)


def test_the_machine_notices_when_reading_is_not_recorded(monkeypatch):
    monkeypatch.setattr("workbench.store.shown.add", lambda *_, **__: None)
    machine = Raters()
    try:
        machine.label("anna", meter=True, number=55)
        machine.no_tuning_label_tests_a_judge()
        machine.edit("one")
        machine.run_again("one", same_question=False)
        with pytest.raises(AssertionError):
            machine.no_tuning_label_tests_a_judge()
    finally:
        machine.teardown()
