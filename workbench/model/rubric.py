"""A rubric: what to judge, and how."""

import json
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from workbench.model.case import Case
from workbench.model.check import Check
from workbench.model.digest import digest
from workbench.model.judgment import VERDICT_KINDS, Kind, classes
from workbench.model.run import RubricUse
from workbench.model.strict import Mistake, Strict

# Line breaks in a sentence are layout: they change neither the prompt nor the version.
Prose = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
Name = Annotated[str, Field(pattern=r"^\w[\w .-]{0,63}$")]
Readable = Literal["input", "reference", "context"]

OVERALL = "overall"
LONGEST_SCALE = 100


class Criterion(Strict):
    name: Name
    question: Prose
    weight: int = Field(1, ge=1, le=1000, strict=True)
    yes_if: Prose = ""
    no_if: Prose = ""
    scale: tuple[int, int] = (0, 10)
    anchors: dict[int, Prose] = {}


class Count(Strict):
    """A number that the judge reads off the output, for a cap or floor to act on."""

    name: Name
    question: Prose


class Overall(Strict):
    rule: Literal["mean", "weighted_mean"] = "weighted_mean"
    of: tuple[str, ...] = ()  # all criteria, if empty


class Cap(Strict):
    when: str
    below: float
    score: str = OVERALL
    at: float


class Floor(Strict):
    when: str
    at_least: float
    score: str = OVERALL
    at: float


class ReplyFields(Strict):
    format: Literal["json", "first-line"] = "json"
    reason: Name = "reason"
    verdict: Name = "verdict"
    boolean: bool = False


class Example(Strict):
    name: str = ""
    input: str | None = None
    reference: str | None = None
    context: str | None = None
    output: str
    output_b: str | None = None
    keywords: tuple[str, ...] = ()
    expect: Literal["pass", "fail", "a", "b", "tie"]
    reason: Prose = ""
    in_prompt: bool = False

    def as_case(self) -> Case:
        case = Case(self.name, self.input, self.reference, self.context, self.output, self.output_b)
        if self.keywords:
            case.details["keywords"] = list(self.keywords)
        case.answer_hash = case.hash_answer()
        return case


class Rubric(Strict):
    name: Name
    kind: Kind = "pass-fail"
    language: Literal["en", "de"] = "en"
    question: Prose
    role: Prose = ""
    context: Prose = ""
    guidance: Prose = ""
    reads: tuple[Readable, ...] = ("input", "reference", "context")
    needs: tuple[Readable, ...] = ()
    separately: bool = False
    both_orders: bool = True
    reply: ReplyFields = Field(default_factory=ReplyFields)
    criteria: tuple[Criterion, ...] = Field(min_length=1)
    counts: tuple[Count, ...] = ()
    overall: Overall = Field(default_factory=Overall)
    caps: tuple[Cap, ...] = ()
    floors: tuple[Floor, ...] = ()
    minimums: dict[str, float] = Field({}, alias="pass")
    checks: tuple[Check, ...] = ()
    examples: tuple[Example, ...] = ()

    @cached_property
    def version(self) -> str:
        """A hash of what decides verdicts. Defaults are left out, so that new keys change no version."""
        meaning = self.model_dump(mode="json", exclude_defaults=True, exclude={"name", "examples"})
        if self.worked_examples:
            unseen = {"name", "keywords"}  # they are not in the prompt
            meaning["examples"] = [
                e.model_dump(exclude_defaults=True, exclude=unseen) for e in self.worked_examples
            ]
        return digest(json.dumps(meaning, sort_keys=True), length=10)

    @cached_property
    def by_weight(self) -> list[Criterion]:
        """Heaviest first; equal weights stay in the rubric's order."""
        return sorted(self.criteria, key=lambda criterion: -criterion.weight)

    @cached_property
    def worked_examples(self) -> list[Example]:
        return [example for example in self.examples if example.in_prompt]

    @cached_property
    def example_hashes(self) -> frozenset[str]:
        """The answers that the prompt gives away, and which therefore count in no figure."""
        return frozenset(example.as_case().answer_hash for example in self.worked_examples)

    @cached_property
    def averaged(self) -> list[Criterion]:
        return [c for c in self.criteria if c.name in self.overall.of or not self.overall.of]

    @property
    def use(self) -> RubricUse:
        if self.kind != "scores":
            return RubricUse(self.name, self.version, VERDICT_KINDS[self.kind])
        ends = [end for criterion in self.averaged for end in criterion.scale]
        return RubricUse(self.name, self.version, VERDICT_KINDS[self.kind], min(ends), max(ends))

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        self._check_names()
        for index, criterion in enumerate(self.criteria):
            (_check_scale if self.kind == "scores" else _check_anchors)(criterion, index)
        if self.kind == "scores":
            self._check_rules()
        else:
            for key in sorted(
                self.model_fields_set & {"counts", "overall", "caps", "floors", "minimums"}
            ):
                key = "pass" if key == "minimums" else key
                raise Mistake(f"'{key}' needs kind = \"scores\"", key)
        if self.kind != "pass-fail" and (self.reply.format != "json" or self.reply.boolean):
            raise Mistake('first-line and boolean replies need kind = "pass-fail"', "reply")
        if self.kind == "pair" and self.checks:
            raise Mistake(
                "checks decide pass or fail, which a pair has not; check each run instead", "checks"
            )
        for name in sorted(set(self.needs) - set(self.reads)):
            raise Mistake(f"'{name}' is needed but not read; add it to reads", "needs")
        for index, example in enumerate(self.examples):
            if example.expect not in classes(self.kind):
                raise Mistake(
                    f"expect one of {', '.join(classes(self.kind))}", "examples", index, "expect"
                )
        return self

    def _check_names(self) -> None:
        reserved = {OVERALL, "scores"}
        scored = [*reserved, *(c.name for c in self.criteria), *(c.name for c in self.counts)]
        fields = [*reserved, self.reply.reason, self.reply.verdict, *(c.name for c in self.counts)]
        checks = [check.name for check in self.checks]
        for table, names in (("criteria", scored), ("reply", fields), ("checks", checks)):
            for name in names:
                if names.count(name) > 1:
                    raise Mistake(f"the name '{name}' is taken twice; choose another", table)

    def _check_rules(self) -> None:
        criteria = [criterion.name for criterion in self.criteria]

        def require(name: str, known: list[str], *where: str | int) -> None:
            if name not in known:
                raise Mistake(
                    f"there is no criterion '{name}'; use one of {', '.join(known)}", *where
                )

        if not self.minimums:
            raise Mistake("a scored rubric needs a [pass] table, such as overall = 7", "kind")
        for name in self.overall.of:
            require(name, criteria, "overall", "of")
        for name in self.minimums:
            require(name, [*criteria, OVERALL], "pass", name)
        bounds: dict[str, tuple[Cap | Floor, ...]] = {"caps": self.caps, "floors": self.floors}
        for table, rules in bounds.items():
            for index, rule in enumerate(rules):
                require(
                    rule.when,
                    criteria + [count.name for count in self.counts],
                    table,
                    index,
                    "when",
                )
                require(rule.score, [*criteria, OVERALL], table, index, "score")


def _check_anchors(criterion: Criterion, index: int) -> None:
    for key in sorted(criterion.model_fields_set & {"scale", "anchors"}):
        raise Mistake(f"'{key}' needs kind = \"scores\"", "criteria", index, key)
    for anchor in ("yes_if", "no_if"):
        if not getattr(criterion, anchor):
            raise Mistake(
                f"criterion '{criterion.name}' lacks the anchor {anchor}", "criteria", index
            )


def _check_scale(criterion: Criterion, index: int) -> None:
    low, high = criterion.scale
    for key in sorted(criterion.model_fields_set & {"yes_if", "no_if"}):
        raise Mistake(f"a scored criterion takes anchors, not '{key}'", "criteria", index, key)
    if not 0 < high - low <= LONGEST_SCALE:
        raise Mistake(
            f"a scale runs upwards, over at most {LONGEST_SCALE} steps", "criteria", index, "scale"
        )
    for end in criterion.scale:
        if not criterion.anchors.get(end):
            raise Mistake(
                f"criterion '{criterion.name}' lacks an anchor for {end}", "criteria", index
            )
    for score in criterion.anchors:
        if not low <= score <= high:
            raise Mistake(
                f"the anchor {score} is off the scale {low}-{high}", "criteria", index, "anchors"
            )
