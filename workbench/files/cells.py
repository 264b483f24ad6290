"""A file's kind of verdict, and each cell of its labels and verdicts as a verdict or a score."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from workbench.files import doubts, values
from workbench.files.options import Reading
from workbench.files.words import BLANK, SIDES, Words, advice_on, as_classes, key_of
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import PAIR, PASS_FAIL, VERDICT_KINDS, Kind, VerdictKind
from workbench.model.rubric import Rubric

FAILURES = ("error", "fehler")  # in place of a recorded verdict
SIDE_OF = {"label": "label", "verdict": "verdict", "score": "score", "overall": "score"}
MOST_REMEMBERED = 1000


class Sampled(NamedTuple):
    """One of a file's first rows."""

    fields: dict[str, Any]
    labels: list[Any]


class Said(NamedTuple):
    verdict: str | None = None
    score: float | None = None


def _are_scores(meanings: set[str]) -> bool:
    return any(values.number(meaning) not in (None, 0, 1) for meaning in meanings)


def _is_error(cell: Any, side: str) -> bool:
    return side == "verdict" and values.spelling(cell) in FAILURES


class Cells:
    def __init__(
        self,
        reading: Reading,
        rubric: Rubric | None,
        sample: list[Sampled],
        columns: Mapping[str, str],
        keep_judgments: bool,
    ) -> None:
        """`columns` tells which column holds each field. `sample` tells the kind of verdict."""
        self.reading, self.rubric, self.sample, self.columns = reading, rubric, sample, columns
        self.keep_judgments = keep_judgments
        self._exported = {
            as_text(r.fields["rubric_kind"]) for r in sample if "rubric_kind" in r.fields
        }
        self.words = Words(reading.words, self._classes(), columns)
        self._given: dict[str, list[Any]] = {side: [] for side in SIDES}
        for row in sample:
            self._given["label"] += row.labels
            for name in SIDE_OF.keys() & row.fields.keys() - {"label"}:
                self._given[SIDE_OF[name]].append(row.fields[name])
        self._meant = {side: self._meanings(side) for side in SIDES}
        self.kind = self.words.classes or VERDICT_KINDS[self._kind()]
        self._yes_or_no = {side for side in ("label", "verdict") if self._is_ones_and_zeros(side)}
        self.scale = reading.scale
        if not self.scale and rubric and rubric.use.low is not None and rubric.use.high is not None:
            self.scale = rubric.use.low, rubric.use.high
        self.turned = self._turned() if reading.lower_is_better else set()
        self.scores: defaultdict[str, set[float]] = defaultdict(set)  # as the file has them
        self._known: dict[tuple[str, Any, Kind], tuple[Said, tuple[str, str, str]]] = {}

    def _classes(self) -> VerdictKind | None:
        first, named = self.sample[0].fields, tuple(self.reading.classes)
        if "rubric_classes" in first:
            classes, failing = (first.get(f"rubric_{name}", []) for name in ("classes", "failing"))
            return VerdictKind(
                "classes", tuple(values.items(classes)), tuple(values.items(failing))
            )
        if self.rubric and self.rubric.kind == "classes" and not self._exported:
            own = self.rubric.verdict_kind
            if not all(map(own.named, named)):
                raise WorkbenchError(
                    f"--classes differs from {', '.join(own.classes)} in the rubric."
                )
            return own
        return VerdictKind("classes", named, ()) if named else None

    def _meanings(self, side: str) -> set[str]:
        spellings = {values.spelling(cell) for cell in self._given[side]}
        found = {self.words.read(spelling, side) for spelling in spellings} - {BLANK}
        return found if side == "label" else found - set(FAILURES)

    def _kind(self) -> Kind:
        labels, verdicts, reading = self._meant["label"], self._meant["verdict"], self.reading
        has_two_outputs = any(row.fields.get("output_b", "") != "" for row in self.sample)
        said = labels | verdicts
        others = [word for word in said if word not in PAIR and values.number(word) is None]
        if "pair" in self._exported or has_two_outputs or (said & set(PAIR) and not others):
            return "pair"
        if reading.threshold is not None:
            return "pass-fail"
        is_scored = self.rubric and self.rubric.kind == "scores"
        if reading.scale or is_scored or self._exported == {"scores"}:
            return "scores"
        if self._exported:
            return "pass-fail"
        if _are_scores(said) and said.isdisjoint(PASS_FAIL):
            if _are_scores(verdicts) and not _are_scores(labels):
                self._require_threshold()
            return "scores"
        by_criterion = any(values.word(row.fields.get("scores")) for row in self.sample)
        if not verdicts and (_are_scores(self._meant["score"]) or by_criterion):
            self._require_threshold()
            return "pass-fail" if labels else "scores"
        if _are_scores(verdicts) and verdicts.isdisjoint(PASS_FAIL):
            self._require_threshold()
        return "pass-fail"

    def _require_threshold(self) -> None:
        if not (self._meant["label"] and self.keep_judgments):
            return
        numbers = self._numbers("verdict", "score") - set(doubts.GAP_MARKS)
        options = f"--threshold {(min(numbers) + max(numbers)) / 2 if numbers else 0.5:g}"
        if doubts.which_way(self._pairs()):
            options += " --lower-is-better"
        raise WorkbenchError(
            "the judge gave scores, but the labels are pass or fail. Say at which score a case "
            f"passes, as in {options} ; or give --scale if the labels are scores too."
        )

    def _numbers(self, *sides: str) -> set[float]:
        numbers = (values.number(meaning) for side in sides for meaning in self._meant[side])
        return {number for number in numbers if number is not None}

    def _is_ones_and_zeros(self, side: str) -> bool:
        """Whether 1 passes here. Among scores from 1 to 5 it is the worst, so the column decides."""
        numbers = self._numbers(side)
        if numbers - {0, 1} or self._exported:
            return False
        if self.reading.scale:
            return self.reading.threshold is not None and 0 in numbers
        return bool(numbers) or self.kind.name != "scores"

    def _pairs(self) -> list[tuple[float, float]]:
        """How good each of the first cases is to its first rater, and to the judge."""
        found = []
        for fields, labels in self.sample:
            name = next((name for name in ("verdict", "score", "overall") if name in fields), None)
            if name and labels:
                person = doubts.goodness(self.words.read(labels[0], "label"))
                judge = doubts.goodness(self.words.read(fields[name], SIDE_OF[name]))
                if person is not None and judge is not None and judge not in doubts.GAP_MARKS:
                    found.append((person, judge))
        return found

    def _turned(self) -> set[str]:
        """All scores are turned, unless the labels' run the other way already."""
        if any("scores" in row.fields for row in self.sample):
            raise WorkbenchError("--lower-is-better turns one score, and not scores by criterion.")
        if "label" in self._yes_or_no or doubts.which_way(self._pairs()):
            return {"verdict", "score"}
        return set(SIDES)

    def check_doubts(self) -> None:
        """Stop if it is unclear which end is the good one."""
        if self.kind.name not in ("pass-fail", "scores") or self._exported:
            return
        given = self._given if self.keep_judgments else {"label": self._given["label"]}
        is_open = self.reading.lower_is_better is None
        scored = [side for side in given if _are_scores(self._meant[side])]
        answered = {side: given[side] for side in given if is_open or side == "label"}
        doubts.check_names(answered, self.columns, self.words)
        if self.reading.lower_is_better and self.keep_judgments:
            self.check_labels([(person, -judge) for person, judge in self._pairs()])
        if not is_open:
            return
        for side in scored if self.reading.threshold is not None else ():
            doubts.check_name_of_scores(self.columns.get(side, ""))
        if self.keep_judgments:
            by_scores = "verdict" in scored or ("score" in scored and not self._meant["verdict"])
            doubts.check_direction(self._pairs(), given, self.words, by_scores)

    def check_labels(self, pairs: doubts.Pairs) -> None:
        doubts.check_labels(pairs, self._given["label"], self.words)

    def check_for_strays(self) -> None:
        if not (self.scale or self._exported):
            doubts.check_for_strays(self.scores)

    def is_a_failure(self, cell: Any) -> bool:
        """Whether the cell says that the judge gave no verdict."""
        word = values.spelling(cell)
        if word not in FAILURES or self.words.read(cell, "verdict") in self.kind.classes:
            return False
        self.words.counts["verdict", word, "a judge error"] += 1
        return True

    def read(self, cell: Any, side: str, kind: VerdictKind) -> Said:
        """A cell as a verdict, a score, or both."""
        key = side, cell if isinstance(cell, str) else as_text(cell), kind.name
        if not (known := self._known.get(key)):
            said = self._read(cell, side, kind)
            known = said, (side, *self._in_brief(cell, side, said))
            if len(self._known) < MOST_REMEMBERED:
                self._known[key] = known
        self.words.counts[known[1]] += 1
        return known[0]

    def _in_brief(self, cell: Any, side: str, said: Said) -> tuple[str, str]:
        """The word and its meaning, as an import tells them."""
        word = key_of(cell) if values.spelling(cell) else "an empty cell"
        if said.score is None:
            return word, said.verdict or BLANK
        if self.words.own(cell, side):
            return word, f"{said.score:g}"
        if not said.verdict:
            return "scores", "turned scores" if side in self.turned else "scores"
        passing, failing = ("up to", "over") if self._is_best_low(side) else ("from", "under")
        reach = passing if said.verdict == "pass" else failing
        return f"a score {reach} {self.reading.threshold:g}", said.verdict

    def _read(self, cell: Any, side: str, kind: VerdictKind) -> Said:
        meaning = self.words.read(cell, side)
        if meaning in kind.classes:
            return Said(meaning)
        if meaning == BLANK:
            return Said()
        number = values.number(meaning)
        if number is not None and kind.name == "pair" and self._numbers(side) <= {1, 2}:
            if number in (1, 2) and (2 in self._numbers(*SIDES) or self._is_numbered):
                return Said("a" if number == 1 else "b")
        elif number is not None and kind.name in ("pass-fail", "scores"):
            is_a_score = kind.name == "scores" or self.reading.threshold is not None
            if is_a_score and side not in self._yes_or_no:
                return self._score(number, side, has_pass_mark=kind.name != "scores")
            if number in (0, 1):
                is_turned = side in self.turned and side != "label"
                return Said("pass" if bool(number) != is_turned else "fail")
        raise self._unknown(cell, meaning, side, kind)

    @property
    def _is_numbered(self) -> bool:
        return self.columns.get("output", "").endswith("1")

    def _is_best_low(self, side: str) -> bool:
        """Whether the threshold is meant on a turned scale, and not on the labels' upright one."""
        labels_are_upright = "label" not in self.turned and _are_scores(self._meant["label"])
        return side in self.turned and not labels_are_upright

    def _score(self, given: float, side: str, has_pass_mark: bool) -> Said:
        if self.scale and not self.scale[0] <= given <= self.scale[1]:
            raise WorkbenchError(
                f"{given:g} in {side} is off the scale {self.scale[0]:g}-{self.scale[1]:g}. "
                f"Correct it, or if it marks a gap: --word={given:g}={BLANK}"
            )
        self.scores[side].add(given)
        score, threshold = given, self.reading.threshold
        # Only against other scores does a turned one need a new value.
        if side in self.turned and (not has_pass_mark or _are_scores(self._meant["label"])):
            ends = self._ends()
            score = round(min(ends) + max(ends) - given, 12)
        if not has_pass_mark or threshold is None:
            return Said(score=score)
        passes = given <= threshold if self._is_best_low(side) else score >= threshold
        return Said("pass" if passes else "fail", score)

    def _ends(self) -> Collection[float]:
        """Of the scale on which scores are mirrored. Another file must get the same."""
        if self.scale:
            return self.scale
        if not (self._numbers("label") and self._numbers("verdict", "score")):
            raise WorkbenchError("--lower-is-better needs the scale's ends, as in --scale 1-6")
        return self._numbers(*SIDES)

    def notice_of_turning(self) -> str:
        """Where two scales run apart, either may be the one on which lower is better."""
        if not self.turned or "label" in self.turned or not _are_scores(self._meant["label"]):
            return ""
        notice = "The labels run the other way, so only the judge's scores were turned."
        options = doubts.options_that_turn(self._given["label"], self.words)
        if options:
            notice += f" If the labels' low scores are the good ones, give in its place: {options}"
        return notice

    @property
    def scores_seen(self) -> tuple[float, float] | None:
        seen = set().union(*self.scores.values())
        return (min(seen), max(seen)) if seen else None

    def _unknown(self, cell: Any, meaning: str, side: str, kind: VerdictKind) -> WorkbenchError:
        shown = " ".join(as_text(cell).split())[:40]
        wanted = "a number" if kind.name == "scores" else " or ".join(kind.classes)
        seen = self._meant["label"] | (self._meant["verdict"] if self.keep_judgments else set())
        advice = advice_on(key_of(meaning), set(map(key_of, seen)), kind)
        ways = [advice]
        sides = ("label", "verdict") if self.keep_judgments else ("label",)
        cells = [one for name in sides for one in self._given[name] if not _is_error(one, name)]
        classes = as_classes([*cells, cell])
        if kind.name == "pass-fail" and classes and not _are_scores(seen):
            are_likely = len(seen) > 2 and not set(PASS_FAIL) <= seen
            ways.insert(0 if are_likely else 1, f"If the words are classes: {classes}")
        return WorkbenchError(f"'{shown}' in {side} is not {wanted}.\n" + "\n".join(ways))
