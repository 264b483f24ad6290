"""A rubric: what to judge, and how."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from workbench.model.case import Case
from workbench.model.check import Check
from workbench.model.digest import digest
from workbench.model.judgment import VERDICT_KINDS, Kind, VerdictKind, mistake_in
from workbench.model.reply_format import Name, ReplyFields
from workbench.model.run import RubricUse
from workbench.model.strict import Mistake, Strict

# Line breaks in a sentence are layout: they change neither the prompt nor the version.
Prose = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
TextKeys = Annotated[str, Field(pattern=r"^([0-9a-f]{1,12}(\s+|$))*$")]  # hexadecimal
Readable = Literal["input", "reference", "context"]

OVERALL = "overall"
LONGEST_SCALE = 100


class Criterion(Strict):
    name: Name
    question: Prose = ""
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


class Example(Strict):
    name: str = ""
    input: str | None = None
    reference: str | None = None
    context: str | None = None
    output: str
    output_b: str | None = None
    keywords: tuple[str, ...] = ()
    expect: str
    reason: Prose = ""
    in_prompt: bool = False

    def as_case(self) -> Case:
        case = Case(self.name, self.input, self.reference, self.context, self.output, self.output_b)
        if self.keywords:
            case.details["keywords"] = list(self.keywords)
        case.answer_hash = case.hash_answer()
        return case


class DraftedFrom(Strict):
    """The cases that a rubric was written from. They can never test it, in whichever project."""

    cases: TextKeys = ""

    @property
    def text_keys(self) -> list[int]:
        return [int(key, 16) for key in self.cases.split()]


class Rubric(Strict):
    name: Name
    kind: Kind = "pass-fail"
    language: Literal["en", "de"] = "en"
    question: Prose = ""
    prompt: str = ""  # the user's own, which is sent word for word
    system: str = ""
    classes: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    role: Prose = ""
    context: Prose = ""
    guidance: Prose = ""
    reads: tuple[Readable, ...] = ("input", "reference", "context")
    needs: tuple[Readable, ...] = ()
    separately: bool = False
    both_orders: bool = True
    reply: ReplyFields = Field(default_factory=ReplyFields)
    criteria: tuple[Criterion, ...] = ()
    counts: tuple[Count, ...] = ()
    overall: Overall = Field(default_factory=Overall)
    caps: tuple[Cap, ...] = ()
    floors: tuple[Floor, ...] = ()
    minimums: dict[str, float] = Field({}, alias="pass")
    checks: tuple[Check, ...] = ()
    examples: tuple[Example, ...] = ()
    drafted_from: DraftedFrom = DraftedFrom()

    @cached_property
    def version(self) -> str:
        """A hash of what decides verdicts. Defaults are left out, so that new keys change no version."""
        no_meaning = {"name", "examples", "drafted_from"}
        meaning = self.model_dump(mode="json", exclude_defaults=True, exclude=no_meaning)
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
    def asked_alone(self) -> list[Criterion]:
        """The criteria that each get a pass or fail of their own."""
        return self.by_weight if self.separately and self.kind == "pass-fail" else []

    def only(self, name: str) -> "Rubric | None":
        """All that decides one such criterion. Editing the others leaves its version as it is."""
        kept = tuple(criterion for criterion in self.asked_alone if criterion.name == name)
        keys: dict[str, Any] = {key: getattr(self, key) for key in Rubric.model_fields}
        keys |= {"criteria": kept, "question": "", "checks": ()}
        return Rubric.model_construct(**keys) if kept else None

    @cached_property
    def worked_examples(self) -> list[Example]:
        return [example for example in self.examples if example.in_prompt]

    @property
    def functions(self) -> list[str]:
        """Those of the user's that its checks call."""
        return [check.function for check in self.checks if check.function]

    @cached_property
    def example_hashes(self) -> frozenset[str]:
        """The answers that the prompt gives away, and which therefore count in no figure."""
        return frozenset(example.as_case().answer_hash for example in self.worked_examples)

    @cached_property
    def averaged(self) -> list[Criterion]:
        return [c for c in self.criteria if c.name in self.overall.of or not self.overall.of]

    @cached_property
    def verdict_kind(self) -> VerdictKind:
        return VERDICT_KINDS.get(self.kind) or VerdictKind("classes", self.classes, self.failing)

    @property
    def use(self) -> RubricUse:
        if self.kind != "scores":
            return RubricUse(self.name, self.version, self.verdict_kind)
        ends = [end for criterion in self.averaged for end in criterion.scale]
        return RubricUse(self.name, self.version, self.verdict_kind, min(ends), max(ends))

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("output", "output_b") if self.kind == "pair" else ("output",)

    @property
    def template(self) -> str:
        """All that the user wrote for the judge, with its placeholders."""
        return f"{self.system}\n{self.prompt}"

    @property
    def is_own(self) -> bool:
        """Whether the user, and not the workbench, tells the judge how to reply."""
        return bool(self.prompt or self.reply.pattern)

    @property
    def can_take_one_score(self) -> bool:
        """Whether one number decides as much as a score for each criterion would."""
        has_rules = self.caps or self.floors or self.minimums.keys() - {OVERALL}
        is_one_scale = len({criterion.scale for criterion in self.criteria}) == 1
        return len(self.criteria) == 1 or (is_one_scale and not has_rules)

    @model_validator(mode="before")
    @classmethod
    def _a_score_has_a_scale(cls, keys: Any) -> Any:
        is_scored = isinstance(keys, dict) and keys.get("kind") == "scores"
        if is_scored and keys.get("prompt") and not keys.get("criteria"):
            return keys | {"criteria": [{"name": "score"}]}
        return keys

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        self._check_prompt()
        self._check_classes()
        self._check_names()
        self._check_criteria()
        self._check_reply()
        if self.kind == "scores":
            self._check_rules()
        else:
            self._refuse({"counts", "overall", "caps", "floors", "minimums"}, 'kind = "scores"')
        if self.checks and not self.verdict_kind.failing:
            remedy = "check each run instead" if self.kind == "pair" else "name the failing classes"
            lacking = "a pair has not" if self.kind == "pair" else "these classes have not"
            raise Mistake(f"checks decide pass or fail, which {lacking}; {remedy}", "checks")
        for name in sorted(set(self.needs) - set(self.reads)):
            raise Mistake(f"'{name}' is needed but not read; add it to reads", "needs")
        for index, example in enumerate(self.examples):
            if example.expect not in self.verdict_kind.classes:
                known = ", ".join(self.verdict_kind.classes)
                raise Mistake(f"expect one of {known}", "examples", index, "expect")
        return self

    def _refuse(self, keys: set[str], needed: str) -> None:
        for key in sorted(self.model_fields_set & keys):
            written = "pass" if key == "minimums" else key
            raise Mistake(f"'{written}' needs {needed}", written)

    def _check_prompt(self) -> None:
        if not self.prompt:
            self._refuse({"system"}, "a prompt of your own; else use role and guidance")
            if "question" not in self.model_fields_set:
                raise Mistake("'question' is missing")
            if not self.criteria and self.kind != "classes":
                raise Mistake("'criteria' is missing", "criteria")
        elif self.separately:
            raise Mistake("a prompt of your own is one call, and not one a criterion", "separately")
        elif self.worked_examples:
            raise Mistake("nothing is added to your prompt; write the example into it", "examples")

    def _check_classes(self) -> None:
        if self.kind != "classes":
            self._refuse({"classes", "failing"}, 'kind = "classes"')
            return
        if mistake := mistake_in(self.classes):
            raise Mistake(mistake, "classes")
        for name in sorted(set(self.failing) - set(self.classes)):
            raise Mistake(f"'{name}' is none of the classes", "failing")
        if set(self.failing) == set(self.classes):
            raise Mistake("every class fails, so nothing could pass", "failing")
        if self.separately:
            raise Mistake("a class is given once, and not for each criterion", "separately")

    def _check_criteria(self) -> None:
        # Where criteria only guide, they need no anchors.
        is_strict = not self.prompt and self.kind != "classes"
        for index, criterion in enumerate(self.criteria):
            if not self.prompt and "question" not in criterion.model_fields_set:
                raise Mistake("'question' is missing", "criteria", index)
            check = _check_scale if self.kind == "scores" else _check_anchors
            check(criterion, index, is_strict)

    def _check_reply(self) -> None:
        reply = self.reply
        reply.check_words(self.verdict_kind)
        if self.kind != "pass-fail" and (reply.format != "json" or reply.boolean):
            raise Mistake('first-line and boolean replies need kind = "pass-fail"', "reply")
        if reply.words and not self.is_own:
            raise Mistake("words need a pattern, or a prompt of your own", "reply", "words")
        is_one_score = self.kind == "scores" and reply.pattern and not self.separately
        if is_one_score and not self.can_take_one_score:
            raise Mistake(
                "a pattern gives one score, so the criteria need one scale and no rules of their own",
                "reply",
                "pattern",
            )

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


def _check_anchors(criterion: Criterion, index: int, is_strict: bool) -> None:
    for key in sorted(criterion.model_fields_set & {"scale", "anchors"}):
        raise Mistake(f"'{key}' needs kind = \"scores\"", "criteria", index, key)
    for anchor in ("yes_if", "no_if"):
        if is_strict and not getattr(criterion, anchor):
            raise Mistake(
                f"criterion '{criterion.name}' lacks the anchor {anchor}", "criteria", index
            )


def _check_scale(criterion: Criterion, index: int, is_strict: bool) -> None:
    low, high = criterion.scale
    for key in sorted(criterion.model_fields_set & {"yes_if", "no_if"}):
        raise Mistake(f"a scored criterion takes anchors, not '{key}'", "criteria", index, key)
    if not 0 < high - low <= LONGEST_SCALE:
        raise Mistake(
            f"a scale runs upwards, over at most {LONGEST_SCALE} steps", "criteria", index, "scale"
        )
    for end in criterion.scale:
        if is_strict and not criterion.anchors.get(end):
            raise Mistake(
                f"criterion '{criterion.name}' lacks an anchor for {end}", "criteria", index
            )
    for score in criterion.anchors:
        if not low <= score <= high:
            raise Mistake(
                f"the anchor {score} is off the scale {low}-{high}", "criteria", index, "anchors"
            )
