"""The recorded judgment and the labels in a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from workbench.files import values
from workbench.files.fields import JUDGED
from workbench.model.case import Case
from workbench.model.clock import stamp
from workbench.model.conversation import as_text
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import (
    PAIR,
    VERDICT_KINDS,
    Error,
    Judgment,
    JudgmentDetails,
    Kind,
    both_orders,
    classes,
    is_app_error,
)
from workbench.model.label import ANSWER_KEY_RATER, Judged, Label, placeholder
from workbench.model.rubric import Rubric
from workbench.model.run import RECORDED, RubricUse
from workbench.model.scoring import total

Cells = dict[str, Any]

DETAILS = get_type_hints(JudgmentDetails)
PLACEHOLDERS = {placeholder(kind) for kind in get_args(Kind)}
FAILURES = ("error", "fehler")  # in place of a recorded verdict
BARE_RATER = "imported"
BLANK = "blank"  # what a word such as "unsure" can be said to mean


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


def validated(kind: Any, value: Any, column: str) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as invalid:
        raise WorkbenchError(
            f"{column} was changed since the export: {invalid.errors()[0]['msg']}."
        ) from None


def _spellings(sample: list[tuple[Cells, Cells]], words: Mapping[str, str]) -> dict[str, set[str]]:
    """What stands in each field, with the user's own words translated. All raters count as `label`."""
    found: dict[str, set[str]] = {
        n: set() for n in ("label", "verdict", "score", "overall", "scores", "rubric_kind")
    }
    for fields, raters in sample:
        for name, cell in [*fields.items(), *(("label", cell) for cell in raters.values())]:
            if name in found:
                found[name].add(words.get(values.spelling(cell)) or values.word(cell))
    return {name: cells - {"", BLANK, *FAILURES} for name, cells in found.items()}


def _are_scores(cells: set[str]) -> bool:
    return any(values.number(cell) not in (None, 0, 1) for cell in cells)


class VerdictReader:
    def __init__(self, rules: VerdictRules, sample: list[tuple[Cells, Cells]]) -> None:
        self.rules = rules
        self.words = {values.spelling(word): verdict for word, verdict in rules.words.items()}
        self.has_verdicts = self.has_labels = False
        self.exported: dict[str, RubricUse] = {}
        self.judged: dict[str, Judged] = {}  # by rubric, as an export tells it
        self.examples: set[tuple[str, str]] = set()  # rubric and answer hash
        if rules.rubric:
            self.examples = {
                (rules.rubric.name, answer_hash) for answer_hash in rules.rubric.example_hashes
            }
        self.scores_seen: tuple[float, float] | None = None
        self._cells = _spellings(sample, self.words)
        self.kind = self._kind(sample)
        self._yes_or_no = {
            column for column in ("label", "verdict") if self._is_ones_and_zeros(column)
        }
        # Labels of another kind than the rubric's wait for a run that suits them.
        kinds = (
            (rules.rubric.kind, "pass-fail" if rules.rubric.kind == "scores" else None)
            if rules.rubric
            else ()
        )
        self.fits_rubric = not rules.rubric or self.kind in kinds or "rubric_used" in sample[0][0]
        use = rules.rubric.use if rules.rubric else None
        self.scale = rules.scale or (
            (use.low, use.high) if use and use.kind.name == "scores" else None
        )

    def _kind(self, sample: list[tuple[Cells, Cells]]) -> Kind:
        cells, rules = self._cells, self.rules
        labels, verdicts, exported = cells["label"], cells["verdict"], cells["rubric_kind"]
        if "pair" in exported or any(fields.get("output_b", "") != "" for fields, _ in sample):
            return "pair"
        if any(values.WORDS.get(cell) in PAIR for cell in labels | verdicts):
            return "pair"
        if rules.threshold is not None:
            return "pass-fail"
        if (
            rules.scale
            or (rules.rubric and rules.rubric.kind == "scores")
            or exported == {"scores"}
        ):
            return "scores"
        if exported:
            return "pass-fail"
        has_words = any(cell in values.WORDS for cell in labels | verdicts)
        if _are_scores(labels | verdicts) and not has_words:
            if _are_scores(verdicts) and not _are_scores(labels):
                self._require_threshold()
            return "scores"
        if not verdicts and (_are_scores(cells["score"] | cells["overall"]) or cells["scores"]):
            self._require_threshold()
            return "pass-fail" if labels else "scores"
        return "pass-fail"

    def _require_threshold(self) -> None:
        if self._cells["label"] and self.rules.keep_judgments:
            raise WorkbenchError(
                "the judge gave scores, but the labels are pass or fail. Say from which score up a case "
                "passes, as in --threshold 0.5; or give --scale if the labels are scores too."
            )

    def _is_ones_and_zeros(self, column: str) -> bool:
        """Whether 1 means pass here. Among scores from 1 to 5 it is the worst, so the whole column decides."""
        numbers = {values.number(cell) for cell in self._cells[column]} - {None}
        if numbers - {0, 1} or self._cells["rubric_kind"]:
            return False
        if self.rules.scale:
            return self.rules.threshold is not None and 0 in numbers
        return bool(numbers) or self.kind != "scores"

    def rubric_for(self, fields: Cells) -> str:
        """For a case that names none of its own."""
        used = as_text(fields["rubric_used"]) if "rubric_used" in fields else placeholder(self.kind)
        # An export's verdicts answer the rubric that it names, whichever one the user asks about.
        is_settled = self.rules.keep_judgments and used not in PLACEHOLDERS
        return self.rules.rubric.name if self.rules.rubric and not is_settled else used

    def rubric_of_labels(self, case: Case, fields: Cells) -> str:
        """An export's labels answer the rubric that it names, also where another is to judge it."""
        if self.rules.keep_judgments or "rubric_used" not in fields:
            return case.rubric
        return as_text(fields["rubric_used"])

    def read(self, case: Case, fields: Cells, raters: Cells) -> tuple[Judgment | None, list[Label]]:
        kind = self._note_export(case, fields) if "rubric_used" in fields else self.kind
        # An app's error stays even where the verdicts are to be made anew: that case has no output.
        keep = self.rules.keep_judgments or (
            "error" in fields and is_app_error(str(fields["error"]))
        )
        judgment = self._judgment(case, fields, kind) if keep else None
        labels = self._history(fields["labels"]) if "labels" in fields else []
        if "label" in fields:
            raters = raters | {self.rules.rater or BARE_RATER: fields["label"]}
        latest = {label.rater: label for label in labels} if labels else {}
        for rater, cell in raters.items():
            label, last = self._label(case, rater, cell, kind), latest.get(rater)
            # An export repeats each rater's last label in a column. It is news only if someone changed it.
            if label and not (
                last
                and label.verdict in (last.verdict, None)
                and label.overall in (last.overall, None)
            ):
                if "note" in fields:
                    label.note = as_text(fields["note"])
                labels.append(label)
        if "rubric_used" in fields:
            for label in labels:
                label.rubric = self.rubric_of_labels(case, fields)
        self.has_labels |= bool(labels)
        return judgment, labels

    def _note_export(self, case: Case, fields: Cells) -> Kind:
        kind: Kind = fields.get("rubric_kind", self.kind)
        if kind not in get_args(Kind):
            raise WorkbenchError(f"rubric_kind is not one of {', '.join(get_args(Kind))}.")
        if case.rubric not in self.exported:
            scale = (
                validated(tuple[float, float], values.structured(fields["scale"]), "scale")
                if "scale" in fields
                else ()
            )
            self.exported[case.rubric] = RubricUse(
                case.rubric,
                as_text(fields.get("rubric_version", RECORDED)),
                VERDICT_KINDS[kind],
                *scale,
            )
        if JUDGED in fields and case.rubric not in self.judged:
            self.judged[case.rubric] = validated(Judged, values.structured(fields[JUDGED]), JUDGED)
        if "example" in fields and values.flag(fields["example"], "example"):
            self.examples.add((case.rubric, case.hash_answer()))
        return kind

    def _verdict(self, cell: Any, kind: Kind, column: str) -> tuple[str | None, float | None]:
        """A cell as a verdict, a score, or both."""
        text = values.spelling(cell)
        if (meaning := self.words.get(text) or values.WORDS.get(text.removesuffix("."))) in classes(
            kind
        ):
            return meaning, None
        if meaning == BLANK or (not meaning and text in values.BLANKS):
            return None, None
        if not meaning and kind != "pair" and (score := values.number(text)) is not None:
            threshold = self.rules.threshold
            if column not in self._yes_or_no and kind == "scores":
                return None, self._on_scale(score, column)
            if column not in self._yes_or_no and threshold is not None:
                return ("pass" if score >= threshold else "fail"), self._on_scale(score, column)
            if score in (0, 1):
                return ("pass" if score else "fail"), None
        wanted, meaning = (
            ("a number", BLANK)
            if kind == "scores"
            else (" or ".join(classes(kind)), classes(kind)[0])
        )
        shown = " ".join(as_text(cell).split())[:40]
        raise WorkbenchError(
            f"'{shown}' in {column} is not {wanted}. Correct it, or say what it means with --word '{shown}={meaning}'"
            + ("; for scores give --scale." if values.number(text) is not None else ".")
        )

    def _on_scale(self, score: float, column: str) -> float:
        if self.scale and not (self.scale[0] or 0) <= score <= (self.scale[1] or 0):
            raise WorkbenchError(
                f"{score:g} in {column} is off the scale {self.scale[0]:g}-{self.scale[1]:g}."
            )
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
                raise WorkbenchError(
                    f"the score for {criterion.name} is missing, or off the scale {low}-{high}."
                )
        return total(rubric, case, scores)[1:]

    def _history(self, cell: Any) -> list[Label]:
        labels: list[Label] = validated(list[Label], values.structured(cell), "labels")
        for label in labels:
            label.created = label.created and stamp(validated(datetime, label.created, "labels"))
            if label.verdict not in (None, "pass", "fail", *PAIR):
                raise WorkbenchError(
                    f"labels holds the verdict '{label.verdict}'. Change labels in label_NAME."
                )
        return labels

    def _judgment(self, case: Case, fields: Cells, kind: Kind) -> Judgment | None:
        judgment = Judgment(reason=as_text(fields.get("reason", "")))
        if "error" in fields and (error := values.word(fields["error"])):
            judgment.error = error.replace(" ", "_")
        elif values.word(fields.get("verdict")) in FAILURES:
            judgment.error = Error.RECORDED
        else:
            self._read_verdict(judgment, case, fields, kind)
        for name in ("checks", "criteria", "flags"):
            if name in fields:
                judgment.details[name] = validated(
                    DETAILS[name], values.structured(fields[name]), name
                )
        if judgment.verdict or judgment.error or judgment.overall is not None:
            self.has_verdicts = True
        elif not (judgment.reason or judgment.details):
            return None
        return judgment

    def _read_verdict(self, judgment: Judgment, case: Case, fields: Cells, kind: Kind) -> None:
        judgment.verdict, judgment.overall = self._verdict(fields.get("verdict"), kind, "verdict")
        if (score := fields.get("score", fields.get("overall"))) is not None and kind != "pair":
            if (
                judgment.verdict
                and (kind != "scores" or "overall" in fields)
                and self.rules.threshold is None
            ):
                judgment.overall = values.number(score)
            else:
                verdict, overall = self._verdict(score, kind, "score")
                judgment.verdict = verdict or judgment.verdict
                judgment.overall = judgment.overall if overall is None else overall
        if "scores" in fields and (scores := values.named_numbers(fields["scores"], "scores")):
            judgment.details["scores"] = scores
            if "rubric_used" not in fields and (self.rules.rubric or judgment.overall is None):
                judgment.overall, judgment.verdict = self._total(case, scores)
        if kind == "pair" and judgment.verdict:
            swapped, _ = self._verdict(fields.get("verdict_swapped"), kind, "verdict_swapped")
            if swapped:
                judgment.details["orders"] = [judgment.verdict, swapped]
                judgment.verdict = both_orders(judgment.verdict, swapped)
