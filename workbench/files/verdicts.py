"""The recorded judgment and the labels in a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from workbench.files import values
from workbench.model.case import Case
from workbench.model.clock import stamp
from workbench.model.conversation import as_text
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import APP_ERROR, PAIR, Error, Judgment, JudgmentDetails, Kind, both_orders, classes
from workbench.model.label import ANSWER_KEY_RATER, Label, placeholder
from workbench.model.rubric import Rubric
from workbench.model.run import RECORDED, RubricUse
from workbench.model.scoring import total

Cells = dict[str, Any]

BARE_RATER = "imported"


@dataclass(frozen=True)
class VerdictRules:
    """What the user has said about a file's verdicts."""

    rubric: Rubric | None = None
    rater: str | None = None
    scale: tuple[float, float] | None = None
    threshold: float | None = None  # recorded scores from here up are passes
    words: Mapping[str, str] = field(default_factory=dict)  # the user's own word -> verdict
    keep_judgments: bool = True


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _validated(kind: Any, value: Any, column: str) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as invalid:
        raise WorkbenchError(f"{column} was changed since the export: {invalid.errors()[0]['msg']}.") from None


class VerdictReader:
    def __init__(self, rules: VerdictRules, sample: list[tuple[Cells, Cells]]) -> None:
        self.rules = rules
        self.words = {values.word(word): verdict for word, verdict in rules.words.items()}
        self.has_verdicts = self.has_labels = False
        self.exported: dict[str, RubricUse] = {}
        self.examples: set[tuple[str, str]] = set()  # rubric and answer hash
        if rules.rubric:
            self.examples = {(rules.rubric.name, answer_hash) for answer_hash in rules.rubric.example_hashes}
        self.scores_seen: tuple[float, float] | None = None
        self.kind = self._kind(sample)
        # Labels of another kind than the rubric's wait for a run that suits them.
        kinds = (rules.rubric.kind, "pass-fail" if rules.rubric.kind == "scores" else None) if rules.rubric else ()
        self.fits_rubric = not rules.rubric or self.kind in kinds or "rubric_used" in sample[0][0]
        use = rules.rubric.use if rules.rubric else None
        self.scale = rules.scale or ((use.low, use.high) if use and use.kind == "scores" else None)

    def _kind(self, sample: list[tuple[Cells, Cells]]) -> Kind:
        def cells(*names: str) -> set[str]:
            return {values.word(fields[name]) for fields, _ in sample for name in names if name in fields} - {""}

        def are_scores(found: set[str]) -> bool:
            return any(values.number(cell) not in (None, 0, 1) and cell not in self.words for cell in found)

        labels = (cells("label") | {values.word(cell) for _, raters in sample for cell in raters.values()}) - {""}
        verdicts, scores, rules = cells("verdict"), cells("score", "overall", "scores"), self.rules
        if any("output_b" in fields for fields, _ in sample):
            return "pair"
        if any(values.verdict(cell, self.words) in PAIR for cell in labels | verdicts):
            return "pair"
        if rules.threshold is not None:
            return "pass-fail"
        if rules.scale or (rules.rubric and rules.rubric.kind == "scores") or cells("rubric_kind") == {"scores"}:
            return "scores"
        has_words = any(values.number(cell) is None for cell in labels | verdicts)
        if (are_scores(labels) or are_scores(verdicts)) and not has_words:
            return "scores"
        if not verdicts and (are_scores(scores) or cells("scores")) and not cells("rubric_kind"):
            if labels and rules.keep_judgments:
                raise WorkbenchError(
                    "the judge gave scores, but the labels are pass or fail. Say from which score up a case "
                    "passes, as in --threshold 0.5; or give --scale if the labels are scores too."
                )
            return "pass-fail" if labels else "scores"
        return "pass-fail"

    def rubric_for(self, fields: Cells) -> str:
        """For a case that names none of its own."""
        if self.rules.rubric:
            return self.rules.rubric.name
        return as_text(fields["rubric_used"]) if "rubric_used" in fields else placeholder(self.kind)

    def read(self, case: Case, fields: Cells, raters: Cells) -> tuple[Judgment | None, list[Label]]:
        kind = self._note_export(case, fields) if "rubric_used" in fields else self.kind
        # An app's error stays even where the verdicts are to be made anew: that case has no output.
        keep = self.rules.keep_judgments or ("error" in fields and str(fields["error"]).startswith(APP_ERROR))
        judgment = self._judgment(case, fields, kind) if keep else None
        labels = self._history(fields["labels"]) if "labels" in fields else []
        if "label" in fields:
            raters = raters | {self.rules.rater or BARE_RATER: fields["label"]}
        for rater, cell in raters.items():
            label = self._label(case, rater, cell, kind)
            # An export repeats each rater's last label in a column. It is news only if someone changed it.
            last = next((old for old in reversed(labels) if old.rater == rater), None)
            if label and not (last and label.verdict in (last.verdict, None) and label.overall in (last.overall, None)):
                label.note = as_text(fields.get("note", ""))
                labels.append(label)
        self.has_labels |= bool(labels)
        return judgment, labels

    def _note_export(self, case: Case, fields: Cells) -> Kind:
        kind: Kind = fields.get("rubric_kind", self.kind)
        if kind not in get_args(Kind):
            raise WorkbenchError(f"rubric_kind is not one of {', '.join(get_args(Kind))}.")
        if case.rubric not in self.exported:
            scale = (
                _validated(tuple[float, float], values.structured(fields["scale"]), "scale")
                if "scale" in fields
                else ()
            )
            self.exported[case.rubric] = RubricUse(
                case.rubric, as_text(fields.get("rubric_version", RECORDED)), kind, *scale
            )
        if "example" in fields and values.flag(fields["example"], "example"):
            self.examples.add((case.rubric, case.hash_answer()))
        return kind

    def _verdict(self, cell: Any, kind: Kind, column: str) -> tuple[str | None, float | None]:
        """A cell as a verdict, a score, or both."""
        if not (word := values.word(cell)):
            return None, None
        threshold = self.rules.threshold
        if word not in self.words and kind != "pair" and (score := values.number(word)) is not None:
            if kind == "scores":
                return None, self._on_scale(score, column)
            if threshold is not None and (column == "score" or score not in (0, 1) or self.rules.scale):
                return ("pass" if score >= threshold else "fail"), self._on_scale(score, column)
        if (verdict := values.verdict(word, self.words)) in classes(kind):
            return verdict, None
        raise WorkbenchError(
            f"'{as_text(cell)[:40]}' in {column} is not {' or '.join(classes(kind))}. Correct it, or say what it "
            f"means with --word '{as_text(cell)[:40].strip()}={classes(kind)[0]}'"
            + ("; for scores give --scale." if values.number(word) is not None else ".")
        )

    def _on_scale(self, score: float, column: str) -> float:
        if self.scale and not (self.scale[0] or 0) <= score <= (self.scale[1] or 0):
            raise WorkbenchError(f"{score:g} in {column} is off the scale {self.scale[0]:g}-{self.scale[1]:g}.")
        low, high = self.scores_seen or (score, score)
        self.scores_seen = min(low, score), max(high, score)
        return score

    def _label(self, case: Case, rater: str, cell: Any, kind: Kind) -> Label | None:
        label = Label(rater, origin="key" if rater == ANSWER_KEY_RATER else "imported")
        if not self.fits_rubric:
            label.rubric = placeholder(kind)
        if kind == "scores" and isinstance(values.structured(cell), dict):
            label.scores = values.named_numbers(cell, "label")
            label.overall, label.verdict = self._total(case, label.scores)
        else:
            label.verdict, label.overall = self._verdict(cell, kind, "label")
        return None if label.is_undo else label

    def _total(self, case: Case, scores: dict[str, float]) -> tuple[float, str]:
        rubric = self.rules.rubric
        if not rubric or rubric.kind != "scores" or case.rubric != rubric.name:
            raise WorkbenchError("scores by criterion need their rubric. Name it with --rubric.")
        for criterion in rubric.criteria:
            low, high = criterion.scale
            if not low <= scores.get(criterion.name, low - 1) <= high:
                raise WorkbenchError(f"the score for {criterion.name} is missing, or off the scale {low}-{high}.")
        return total(rubric, case, scores)[1:]

    def _history(self, cell: Any) -> list[Label]:
        labels: list[Label] = _validated(list[Label], values.structured(cell), "labels")
        for label in labels:
            label.created = label.created and stamp(_validated(datetime, label.created, "labels"))
            if label.verdict not in (None, "pass", "fail", *PAIR):
                raise WorkbenchError(f"labels holds the verdict '{label.verdict}'. Change labels in label_NAME.")
        return labels

    def _judgment(self, case: Case, fields: Cells, kind: Kind) -> Judgment | None:
        judgment = Judgment(reason=as_text(fields.get("reason", "")), error=values.word(fields.get("error")) or None)
        if judgment.error:
            judgment.error = judgment.error.replace(" ", "_")
        elif values.word(fields.get("verdict")) in ("error", "fehler"):
            judgment.error = Error.RECORDED
        else:
            self._read_verdict(judgment, case, fields, kind)
        if packed := {
            name: values.structured(fields[name]) for name in ("checks", "criteria", "flags") if name in fields
        }:
            judgment.details |= _validated(JudgmentDetails, packed, ", ".join(packed))
        if judgment.verdict or judgment.error or judgment.overall is not None:
            self.has_verdicts = True
        elif not (judgment.reason or judgment.details):
            return None
        return judgment

    def _read_verdict(self, judgment: Judgment, case: Case, fields: Cells, kind: Kind) -> None:
        judgment.verdict, judgment.overall = self._verdict(fields.get("verdict"), kind, "verdict")
        if values.word(score := fields.get("score", fields.get("overall"))) and kind != "pair":
            if judgment.verdict and (kind != "scores" or "overall" in fields) and self.rules.threshold is None:
                judgment.overall = values.number(score)
            else:
                verdict, judgment.overall = self._verdict(score, kind, "score")
                judgment.verdict = verdict or judgment.verdict
        if "scores" in fields and (scores := values.named_numbers(fields["scores"], "scores")):
            judgment.details["scores"] = scores
            if "rubric_used" not in fields and (self.rules.rubric or judgment.overall is None):
                judgment.overall, judgment.verdict = self._total(case, scores)
        if kind == "pair" and judgment.verdict:
            swapped, _ = self._verdict(fields.get("verdict_swapped"), kind, "verdict_swapped")
            if swapped:
                judgment.details["orders"] = [judgment.verdict, swapped]
                judgment.verdict = both_orders(judgment.verdict, swapped)
