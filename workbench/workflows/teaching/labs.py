"""What a lesson can have worked out. Each lab takes a step's `given`, and returns facts as text."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

from workbench.judging.prompt import Form
from workbench.model.case import Case
from workbench.model.config import is_fake
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import PASS_FAIL
from workbench.model.run import Run
from workbench.stats import agreement
from workbench.stats.estimate import Estimate
from workbench.stats.paired import paired_test
from workbench.stats.rates import rate
from workbench.store import cases
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.triage import case_named
from workbench.workflows.measure.bias import bias
from workbench.workflows.measure.calibrate import calibration_of
from workbench.workflows.teaching import demo
from workbench.workflows.teaching.playground import bare_project, judged

Facts = dict[str, str]


def _yes(value: bool) -> str:
    return "yes" if value else "no"


def _shares(estimate: Estimate) -> str:
    return f"{estimate.low:.0%}–{estimate.high:.0%}"


def _fake(name: str) -> str:
    if not is_fake(name):
        raise WorkbenchError(f"A lesson can use only the fake judge, not '{name}'.")
    return name


class Labs:
    def __init__(self, language: str) -> None:
        self.project, self.is_german = bare_project(), language == "de"
        self.support = "support-de" if self.is_german else "support"
        self.given_labels: dict[str, str] = {}  # the student's, by case id
        self._runs: dict[tuple[str, ...], Run] = {}

    def judge(
        self,
        output: str = "",
        reference: str = "",
        keywords: Sequence[str] = (),
        input: str | None = None,
        output_b: str | None = None,
        judge: str = "fake",
    ) -> Facts:
        """One answer, or one pair."""
        name = (
            "pairwise"
            if output_b is not None
            else "kernaussage"
            if self.is_german
            else "key-statement"
        )
        rubric = self.project.rubric(name).rubric
        case = Case(
            "", input, reference, None, output, output_b, details={"keywords": list(keywords)}
        )
        judgment, form = judged(self.project, _fake(judge), rubric, case), Form(rubric)
        first, swapped = judgment.details.get("orders", ("", ""))
        return {
            "verdict": judgment.outcome,
            "reason": judgment.reason,
            "words": str(len(output.split())),
            "terms": ", ".join(keywords),
            "found": str(sum(term.casefold() in output.casefold() for term in keywords)),
            "exact": "pass" if output == reference else "fail",
            "substring": "pass" if reference.casefold() in output.casefold() else "fail",
            "instructions": form.instructions,
            "criteria": "\n".join(
                line for line in form.instructions.split("\n") if line[:1].isdecimal()
            ),
            "data": form.data(case),
            "tag": form.data(case).rpartition("</")[2].removesuffix(">"),
            "as_given": first,
            "swapped": swapped,
        }

    def kappa(self, both_pass: int, false_alarm: int, missed: int, both_fail: int) -> Facts:
        matrix = [[both_pass, false_alarm], [missed, both_fail]]
        if not (n := both_pass + false_alarm + missed + both_fail):
            raise WorkbenchError(
                "Die Matrix ist leer." if self.is_german else "The matrix needs at least one case."
            )
        po, kappa, caught = agreement.estimates(
            matrix, agreement.observed, agreement.kappa, agreement.failure_recall
        )
        person, judge = (both_pass + false_alarm) / n, (both_pass + missed) / n
        pe = agreement.point(agreement.by_chance, matrix) or 0
        figures = {
            "po": po.value,
            "pe": pe,
            "kappa": kappa.value,
            "low": kappa.low,
            "high": kappa.high,
        }
        figures |= {
            "person_pass": person,
            "person_fail": 1 - person,
            "judge_pass": judge,
            "judge_fail": 1 - judge,
        }
        names = ("Richter", "Mensch") if self.is_german else ("judge", "person")
        rows = [f"{'':12}{names[0] + ' pass':>14}{names[0] + ' fail':>14}"]
        rows += [
            f"{names[1] + ' ' + said:12}{a:>14}{b:>14}"
            for said, (a, b) in zip(PASS_FAIL, matrix, strict=True)
        ]
        facts = {name: f"{value:z.2f}" for name, value in figures.items()}
        return facts | {"n": str(n), "caught": f"{caught.value:.0%}", "matrix": "\n".join(rows)}

    def paired(self, cases: int, passed: int, broken: int, fixed: int) -> Facts:
        """`passed` is the old version's count."""
        if not (cases and broken <= passed <= cases - fixed):
            if self.is_german:
                raise WorkbenchError(
                    f"Höchstens {passed} können kaputtgehen und {cases - passed} repariert werden."
                )
            raise WorkbenchError(
                f"At most {passed} cases can break, and at most {cases - passed} can be fixed."
            )
        test, old, new = (
            paired_test(cases, broken, fixed),
            rate(passed, cases),
            rate(passed - broken + fixed, cases),
        )
        return {
            "old": f"{old.value:.0%}",
            "new": f"{new.value:.0%}",
            "old_interval": _shares(old),
            "new_interval": _shares(new),
            "overlap": _yes(new.high > old.low and old.high > new.low),
            "p": f"{test.p_worse:.3f}",
            "decision": test.decision.replace("_", " "),
            "drop": f"{100 * test.smallest_drop:.0f}",
        }

    def run(self, name: str, judge: str = "fake", guidance: str = "") -> Run:
        """A run of the demo with its answer key."""
        if name not in demo.RUNS:
            raise WorkbenchError(f"The demo has no run '{name}'. Use {', '.join(demo.RUNS)}.")
        if (key := (name, judge, guidance)) not in self._runs:
            with TemporaryDirectory() as folder:
                path = None
                if guidance:
                    file = self.project.rubric(demo.RUNS[name][1].get("rubric", "gift-quality"))
                    path = Path(folder, "edited.toml")
                    path.write_text(
                        file.source.replace('guidance = ""', f"guidance = {json.dumps(guidance)}"),
                        encoding="utf-8",
                    )
                self._runs[key] = run = demo.add_demo_run(self.project, name, _fake(judge), path)
            demo.load_answer_key(self.project, run, name)
        return self._runs[key]

    def demo(self, run: str = "", judge: str = "fake", guidance: str = "") -> Facts:
        found = self.run(run or self.support, judge, guidance)
        c, probes = (
            calibration_of(Evidence(self.project, found)),
            bias(self.project, found, probes=("length", "position")),
        )
        counts, length, position = c.counts, probes.length, probes.position
        facts = {
            name: str(getattr(counts, name)) for name in ("cases", "passed", "failed", "errors")
        }
        facts |= {"pass_rate": f"{counts.pass_rate or 0:.0%}", "kappa": f"{c.kappa.value:z.2f}"}
        facts |= {name: str(number) for name, number in (c.confusion or {}).items()}
        facts |= {
            "person_rate": f"{c.corrected_pass_rate.value:.0%}",
            "caught": f"{c.failure_recall.value:.0%}",
        }
        if length:
            facts |= {"padded_to_pass": str(length.to_pass), "length_bias": _yes(length.detected)}
        if position:
            facts |= {"first": str(position.first), "second": str(position.second)}
            facts |= {
                "first_slot": f"{position.first_slot_rate.value:.0%}",
                "position_bias": _yes(position.detected),
            }
        return facts

    def case(self, case_id: str) -> Case:
        return case_named(self.project, self.run(self.support), case_id)

    def labels(self) -> Facts:
        """The student's labels against the answer key and against the judge."""
        key = {entry["id"]: entry for entry in demo.answer_key() if entry["run"] == self.support}
        rows = []
        for case_id, own in self.given_labels.items():
            judgment = cases.get(self.project.db, self.case(case_id).row)[1]
            rows.append((own, key[case_id]["label"], str(judgment and judgment.verdict)))
        facts = {"n": str(len(rows))}
        for name, column in (("key", 1), ("judge", 2)):
            matrix = agreement.confusion(((row[0], row[column]) for row in rows), PASS_FAIL)
            (kappa,) = agreement.estimates(matrix, agreement.kappa)
            facts[f"agree_{name}"] = str(matrix[0][0] + matrix[1][1])
            facts[f"kappa_{name}"] = f"{kappa.value:z.2f} ({kappa.low:z.2f} … {kappa.high:z.2f})"
        differing = [
            (i, row) for i, row in zip(self.given_labels, rows, strict=True) if len(set(row)) > 1
        ]
        header = (
            "Fall    du    Lösung Richter Grund"
            if self.is_german
            else "case    you   key    judge   why"
        )
        lines = [
            f"{i:8}{own:6}{right:7}{judge:8}{key[i]['note']}"
            for i, (own, right, judge) in differing
        ]
        facts["differences"] = "\n".join(
            [header, *(fill(line, 72, subsequent_indent=" " * 29) for line in lines)]
        )
        return facts
