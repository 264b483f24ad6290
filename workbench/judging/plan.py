"""Which calls a case takes under a rubric, and how their readings become one judgment."""

from dataclasses import replace

from workbench.judging.prompt import Form, Request
from workbench.judging.replies import Reader, Reading
from workbench.model.case import Case
from workbench.model.judgment import OTHER_SIDE, Judgment, about_criterion, both_orders
from workbench.model.rubric import Rubric
from workbench.model.scoring import total

ROUNDED_TOTAL = 0.051  # a judge that rounds its total to one decimal has not miscounted


class Plan:
    def __init__(
        self, rubric: Rubric, own_judge: bool = False, columns: frozenset[str] = frozenset()
    ) -> None:
        self.rubric = rubric
        forms = [Form(rubric, columns=columns)]
        if rubric.separately:
            forms = [Form(rubric, criterion) for criterion in rubric.by_weight]
        self.readers = [Reader(form, own_judge) for form in forms]
        self.swaps = rubric.kind == "pair" and rubric.both_orders

    def requests(self, case: Case, attempt: str = "") -> list[tuple[Request, Reader]]:
        first, *others = self.readers
        found = []
        for shown in (case, case.swapped()) if self.swaps else (case,):
            request = first.form.request(shown, attempt)
            found.append((request, first))
            # Each criterion has its own instructions, and the same case text.
            for reader in others:
                form = reader.form
                found.append((replace(request, form=form, instructions=form.instructions), reader))
        return found

    def conclude(self, case: Case, readings: list[Reading]) -> Judgment:
        """`readings` are in the order of `requests`. One error leaves the case without a verdict."""
        for reading in readings:
            if reading.error:
                return Judgment(reason=reading.reason, error=reading.error)
        if not self.swaps:
            return self._one_order(case, readings).counted_by(self.rubric.verdict_kind)
        half = len(self.readers)
        given, swapped = (
            self._one_order(case, readings[:half]),
            self._one_order(case, readings[half:]),
        )
        orders = [str(given.verdict), OTHER_SIDE[str(swapped.verdict)]]
        reason = f"As given: {given.reason}\nSwapped (A is output B): {swapped.reason}"
        judgment = Judgment(both_orders(*orders), reason, details={"orders": orders})
        if theirs := swapped.details.get("criteria"):
            ours = given.details["criteria"]
            judgment.details["criteria"] = {
                c: both_orders(ours[c], OTHER_SIDE[theirs[c]]) for c in ours
            }
        return judgment

    def _one_order(self, case: Case, readings: list[Reading]) -> Judgment:
        judgment = Judgment(readings[0].verdict, readings[0].reason)
        if self.rubric.separately:
            self._merge_criteria(judgment, readings)
        if self.rubric.kind == "scores":
            numbers = {
                name: n for reading in readings for name, n in (reading.numbers or {}).items()
            }
            scores, judgment.overall, judgment.verdict = total(self.rubric, case, numbers)
            is_one_for_all = len(scores) > 1 and readings[0].is_one_score
            if self.rubric.separately or not is_one_for_all:
                judgment.details["scores"] = scores
            if not self.rubric.separately and (
                flags := _flags(readings[0], judgment.overall, judgment.verdict)
            ):
                judgment.details["flags"] = flags
        return judgment

    def _merge_criteria(self, judgment: Judgment, readings: list[Reading]) -> None:
        answers = list(zip(self.rubric.by_weight, readings, strict=True))
        if self.rubric.kind == "scores":
            judgment.reason = "\n".join(f"{c.name}: {reading.reason}" for c, reading in answers)
            return
        judgment.reason = "\n".join(
            about_criterion(c.name, r.verdict, r.reason) for c, r in answers
        )
        judgment.details["criteria"] = {c.name: str(reading.verdict) for c, reading in answers}
        if self.rubric.kind == "pair":
            lead = sum(c.weight * {"a": 1, "b": -1, "tie": 0}[str(r.verdict)] for c, r in answers)
            judgment.verdict = "a" if lead > 0 else "b" if lead < 0 else "tie"
        else:
            judgment.verdict = (
                "pass" if all(reading.verdict == "pass" for reading in readings) else "fail"
            )


def _flags(claimed: Reading, overall: float, verdict: str) -> list[str]:
    flags = []
    if claimed.overall is not None and abs(claimed.overall - overall) > ROUNDED_TOTAL:
        flags.append(f"the judge said overall {claimed.overall:g}; its scores give {overall:.3g}")
    if claimed.verdict and claimed.verdict != verdict:
        flags.append(f"the judge said {claimed.verdict}; its scores give {verdict}")
    return flags
