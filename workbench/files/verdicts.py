"""The recorded judgment and the labels in a row."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from workbench.files import values
from workbench.files.cells import Cells
from workbench.files.fields import APP_CRASH, FAILED_CHECKS, JUDGED, SKIPPED
from workbench.files.source import Record
from workbench.model.case import Case
from workbench.model.clock import stamp
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import (
    APP_ERROR,
    PAIR,
    PASS_FAIL,
    VERDICT_KINDS,
    Error,
    Judgment,
    JudgmentDetails,
    Kind,
    VerdictKind,
    both_orders,
    is_app_error,
)
from workbench.model.label import ANSWER_KEY_RATER, Judged, Label, is_placeholder, placeholder
from workbench.model.names import composed
from workbench.model.run import RECORDED, RubricUse
from workbench.model.scoring import total

DETAILS = get_type_hints(JudgmentDetails)
BARE_RATER = "imported"


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def validated(kind: Any, value: Any, column: str) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as invalid:
        raise WorkbenchError(
            f"{column} was changed since the export: {invalid.errors()[0]['msg']}."
        ) from None


def name_in(cell: Any) -> str:
    """An id or a rater's name. A spreadsheet or a frame may have made 7.0 of 7."""
    return f"{cell:.15g}" if isinstance(cell, float) else as_text(cell).strip()


def cells_by_rater(fields: Record, raters: Record, bare_rater: str) -> Record:
    """Each rater's cell in a row. A label that is a list has one item for each rater."""
    cell = fields.get("label")
    if cell is None:
        return raters
    several = values.structured(cell)
    if isinstance(several, list) and len(several) != 1:
        return raters | {f"rater {place}": one for place, one in enumerate(several, 1)}
    rater = composed(name_in(fields["rater"])) if "rater" in fields else ""
    return raters | {rater or bare_rater: several[0] if isinstance(several, list) else cell}


class VerdictReader:
    def __init__(self, cells: Cells) -> None:
        self.cells, self.rubric, self.keep_judgments = cells, cells.rubric, cells.keep_judgments
        self.kind = cells.kind
        self.has_verdicts = self.has_labels = False
        self.exported: dict[str, RubricUse] = {}
        self.judged: dict[str, Judged] = {}  # by rubric, as an export tells it
        self.examples: set[tuple[str, str]] = set()  # rubric and answer hash
        self.fits_rubric = True
        if rubric := self.rubric:
            self.examples = {(rubric.name, answer_hash) for answer_hash in rubric.example_hashes}
            # Labels of another kind than the rubric's wait for a run that suits them.
            is_export = "rubric_used" in cells.sample[0].fields
            self.fits_rubric = is_export or self.kind.suits(rubric.verdict_kind)

    def rubric_for(self, fields: Record) -> str:
        """The rubric of a case that names none of its own."""
        used = as_text(fields.get("rubric_used", placeholder(self.kind.name)))
        # An export's verdicts answer the rubric that it names, whichever one the user asks about.
        if not self.rubric or (self.keep_judgments and not is_placeholder(used)):
            return used
        return self.rubric.name

    def rubric_of_labels(self, case: Case, fields: Record) -> str:
        """An export's labels answer the rubric that it names, also where another is to judge it."""
        if self.keep_judgments or "rubric_used" not in fields:
            return case.rubric
        return as_text(fields["rubric_used"])

    def read(
        self, case: Case, fields: Record, raters: Record
    ) -> tuple[Judgment | None, list[Label]]:
        kind = self._note_export(case, fields) if "rubric_used" in fields else self.kind
        if APP_CRASH in fields:
            fields |= {"error": APP_ERROR + Error.CRASH, "reason": fields[APP_CRASH]}
        # An app's error stays even where the verdicts are to be made anew: that case has no output.
        keep = self.keep_judgments or ("error" in fields and is_app_error(str(fields["error"])))
        judgment = self._judgment(case, fields, kind) if keep else None
        labels = self._history(fields["labels"], kind) if "labels" in fields else []
        labels += list(self._new_labels(case, fields, raters, kind, labels))
        if "rubric_used" in fields:
            for label in labels:
                label.rubric = self.rubric_of_labels(case, fields)
        self.has_labels |= bool(labels)
        return judgment, labels

    def _new_labels(
        self, case: Case, fields: Record, raters: Record, kind: VerdictKind, history: list[Label]
    ) -> Iterator[Label]:
        bare_rater = self.cells.reading.rater or BARE_RATER
        if SKIPPED in fields:
            yield self._blank_label(name_in(fields.get("rater", "")) or bare_rater, kind)
        latest = {label.rater: label for label in history}
        for rater, cell in cells_by_rater(fields, raters, bare_rater).items():
            label = self._label(case, rater, cell, kind)
            # An export repeats each rater's last label in a column. It is news only if changed.
            if not (label.is_undo or _repeats(label, latest.get(rater))):
                label.note = as_text(fields.get("note", ""))
                yield label

    def _note_export(self, case: Case, fields: Record) -> VerdictKind:
        name = fields.get("rubric_kind", self.kind.name)
        if name not in get_args(Kind) or (name == "classes") != (self.kind.name == "classes"):
            raise WorkbenchError(f"rubric_kind is not one of {', '.join(get_args(Kind))}.")
        kind = VERDICT_KINDS.get(name, self.kind)
        if case.rubric not in self.exported:
            scale = ()
            if "scale" in fields:
                scale = validated(tuple[float, float], values.structured(fields["scale"]), "scale")
            version = as_text(fields.get("rubric_version", RECORDED))
            self.exported[case.rubric] = RubricUse(case.rubric, version, kind, *scale)
        if JUDGED in fields and case.rubric not in self.judged:
            self.judged[case.rubric] = validated(Judged, values.structured(fields[JUDGED]), JUDGED)
        if "example" in fields and values.flag(fields["example"], "example"):
            self.examples.add((case.rubric, case.hash_answer()))
        return kind

    def _blank_label(self, rater: str, kind: VerdictKind) -> Label:
        label = Label(rater, origin="key" if rater == ANSWER_KEY_RATER else "imported")
        if not self.fits_rubric:
            label.rubric = placeholder(kind.name)
        return label

    def _label(self, case: Case, rater: str, cell: Any, kind: VerdictKind) -> Label:
        label = self._blank_label(rater, kind)
        if kind.name == "scores" and isinstance(values.structured(cell), dict):
            label.scores = values.named_numbers(cell, "label")
            label.overall, label.verdict = self._total(case, label.scores)
        else:
            label.verdict, label.overall = self.cells.read(cell, "label", kind)
        return label

    def _total(self, case: Case, scores: dict[str, float]) -> tuple[float, str]:
        rubric = self.rubric
        if not rubric or rubric.kind != "scores" or case.rubric != rubric.name:
            raise WorkbenchError("scores by criterion need their rubric. Name it with --rubric.")
        for criterion in rubric.criteria:
            low, high = criterion.scale
            if not low <= scores.get(criterion.name, low - 1) <= high:
                raise WorkbenchError(
                    f"the score for {criterion.name} is missing, or off the scale {low}-{high}."
                )
        return total(rubric, case, scores)[1:]

    def _history(self, cell: Any, kind: VerdictKind) -> list[Label]:
        labels: list[Label] = validated(list[Label], values.structured(cell), "labels")
        for label in labels:
            label.created = label.created and stamp(validated(datetime, label.created, "labels"))
            # A rubric may have had other classes when the label was given.
            if kind.name != "classes" and label.verdict not in (None, *PASS_FAIL, *PAIR):
                raise WorkbenchError(
                    f"labels holds the verdict '{label.verdict}'. Change labels in label_NAME."
                )
        return labels

    def _judgment(self, case: Case, fields: Record, kind: VerdictKind) -> Judgment | None:
        judgment = Judgment(reason=as_text(fields.get("reason", "")))
        if "error" in fields and (error := values.word(fields["error"])):
            judgment.error = error.replace(" ", "_")
        elif self.cells.is_a_failure(fields.get("verdict")):
            judgment.error = Error.RECORDED
        else:
            self._read_verdict(judgment, case, fields, kind)
        for name in ("checks", "criteria", "flags"):
            if name in fields:
                cell = values.structured(fields[name])
                judgment.details[name] = validated(DETAILS[name], cell, name)
        if FAILED_CHECKS in fields:
            judgment.details["checks"] = dict.fromkeys(
                values.items(fields[FAILED_CHECKS]), "failed"
            )
        if judgment.verdict or judgment.error or judgment.overall is not None:
            self.has_verdicts = True
        elif not (judgment.reason or judgment.details):
            return None
        return judgment.counted_by(kind)

    def _read_verdict(
        self, judgment: Judgment, case: Case, fields: Record, kind: VerdictKind
    ) -> None:
        if "verdict" in fields:
            judgment.verdict, judgment.overall = self.cells.read(fields["verdict"], "verdict", kind)
        if kind.name == "classes" and "verdict" in self.cells.columns:
            return  # a score beside a class is a confidence, or the like
        if kind.name != "pair":
            self._read_score(judgment, fields, kind)
        if "scores" in fields and (scores := values.named_numbers(fields["scores"], "scores")):
            judgment.details["scores"] = scores
            if "rubric_used" not in fields and (self.rubric or judgment.overall is None):
                judgment.overall, judgment.verdict = self._total(case, scores)
        if kind.name == "pair" and judgment.verdict and "verdict_swapped" in fields:
            swapped = self.cells.read(fields["verdict_swapped"], "verdict", kind).verdict
            if swapped:
                judgment.details["orders"] = [judgment.verdict, swapped]
                judgment.verdict = both_orders(judgment.verdict, swapped)

    def _read_score(self, judgment: Judgment, fields: Record, kind: VerdictKind) -> None:
        score = fields.get("score", fields.get("overall"))
        if score is None:
            return
        only_explains = kind.name != "scores" or "overall" in fields
        if judgment.verdict and only_explains and self.cells.reading.threshold is None:
            judgment.overall = values.number(score)
            return
        said = self.cells.read(score, "score", kind)
        judgment.verdict = said.verdict or judgment.verdict
        if said.score is not None:
            judgment.overall = said.score


def _repeats(label: Label, last: Label | None) -> bool:
    if not last:
        return False
    return label.verdict in (last.verdict, None) and label.overall in (last.overall, None)
