"""From a rubric to a prompt: instructions that are the same for every case, and the case in tags."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from workbench.judging.phrases import PHRASES
from workbench.model.case import Case
from workbench.model.digest import digest
from workbench.model.reply_format import ReplyFields
from workbench.model.rubric import Count, Criterion, Rubric
from workbench.model.template import fields_in, filled, fillings

TAG_LIKE = re.compile(r"<[\s/]*+(\w+)")


def tagged(texts: dict[str, str]) -> str:
    """Each text unchanged, between tags that none of the texts can open or close."""
    used = {
        name.lower() for text in texts.values() if "<" in text for name in TAG_LIKE.findall(text)
    }
    suffix = ""
    if used:
        suffixes = (f"_{number}" if number > 1 else "" for number in count(1))
        suffix = next(s for s in suffixes if used.isdisjoint(tag + s for tag in texts))
    return "\n\n".join(
        [f"<{tag}{suffix}>\n{text}\n</{tag}{suffix}>" for tag, text in texts.items()]
    )


@dataclass
class Form:
    """What one call asks: about a whole rubric, or about one of its criteria."""

    rubric: Rubric
    criterion: Criterion | None = None
    columns: frozenset[str] = frozenset()  # those of the run, for a prompt of the user's own

    def request(self, case: Case, attempt: str = "") -> "Request":
        rubric = self.rubric
        if not rubric.prompt:
            return Request(self, self.instructions, self.data(case), case, attempt)
        texts = fillings(rubric.template, case, self.columns)
        return Request(
            self, filled(rubric.system, texts), filled(rubric.prompt, texts), case, attempt
        )

    @cached_property
    def in_plain_words(self) -> "Form":
        """The form that the workbench would write for the same rubric. Only the fake needs it."""
        rubric = self.rubric
        if not rubric.is_own:
            return self
        shown = fields_in(rubric.template).values()
        only_a_context = "context" in shown and "reference" not in shown
        keys: dict[str, Any] = {name: getattr(rubric, name) for name in Rubric.model_fields} | {
            "prompt": "",
            "reply": ReplyFields(),
            "guidance": rubric.template if rubric.prompt else rubric.guidance,
            "reads": ("input", "context") if only_a_context else rubric.reads,
        }
        return Form(Rubric.model_construct(**keys), self.criterion)

    @cached_property
    def criteria(self) -> list[Criterion]:
        return [self.criterion] if self.criterion else self.rubric.by_weight

    @cached_property
    def counts(self) -> tuple[Count, ...]:
        is_first = self.criterion is None or self.criterion is self.rubric.by_weight[0]
        return self.rubric.counts if is_first else ()

    @cached_property
    def instructions(self) -> str:
        return "\n".join(self._lines())

    @cached_property
    def key(self) -> str:
        return digest(self.instructions)

    @cached_property
    def _tags(self) -> dict[str, str]:
        say = PHRASES[self.rubric.language]
        tags: dict[str, str] = {name: say[name] for name in self.rubric.reads}
        if self.rubric.kind == "pair":
            return tags | {"output": say["output"] + "_a", "output_b": say["output"] + "_b"}
        return tags | {"output": say["output"]}

    def data(self, case: Case, prefix: str = "") -> str:
        texts = case.texts_for(self._tags)
        return tagged({prefix + self._tags[name]: text for name, text in texts.items()})

    def _lines(self) -> Iterator[str]:
        rubric, say = self.rubric, PHRASES[self.rubric.language]
        yield " ".join(filter(None, (rubric.role or say["role"], rubric.context)))
        yield say["task"].format(question=(self.criterion or rubric).question)
        yield from (
            say["narrow"],
            say["data"],
            "",
            say[rubric.kind].format(classes=", ".join(rubric.classes)),
        )
        for number, criterion in enumerate(self.criteria, 1):
            low, high = criterion.scale
            has_anchors = criterion.yes_if and criterion.no_if
            phrase = (
                "scored" if rubric.kind == "scores" else "criterion" if has_anchors else "guide"
            )
            yield say[phrase].format(
                number=number,
                name=criterion.name,
                weight=criterion.weight,
                question=criterion.question,
                yes_if=criterion.yes_if.removesuffix("."),
                no_if=criterion.no_if.removesuffix("."),
                low=low,
                high=high,
                anchors="; ".join(
                    f"{n} = {t.removesuffix('.')}" for n, t in sorted(criterion.anchors.items())
                ),
            )
        yield from (f"{count.name}: {count.question}" for count in self.counts)
        if rubric.kind == "scores" and not self.criterion:
            yield say[rubric.overall.rule].format(names=", ".join(c.name for c in rubric.averaged))
            yield from (say["floor"].format_map(dict(floor)) for floor in rubric.floors)
            yield from (say["cap"].format_map(dict(cap)) for cap in rubric.caps)
            minimums = ", ".join(
                f"{name} >= {least:g}" for name, least in sorted(rubric.minimums.items())
            )
            yield say["minimums"].format(minimums=minimums)
        if rubric.guidance:
            yield from ("", rubric.guidance)
        for example in rubric.worked_examples:
            yield from (
                "",
                say["example"].format(verdict=example.expect, reason=example.reason).strip(),
            )
            yield self.data(example.as_case(), prefix=say["example_tag"] + "_")
        if rubric.reply.pattern:  # then the rubric's own words say how to reply
            return
        yield from ("", say[rubric.reply.format])
        if rubric.reply.format == "json":
            yield "{" + ", ".join(f'"{name}": {shown}' for name, shown, _ in self._fields()) + "}"

    @cached_property
    def schema(self) -> dict[str, Any] | None:
        """What a server may hold the reply to. Nothing is added to a format of the user's own."""
        if self.rubric.is_own or self.rubric.reply.format != "json":
            return None
        return strict_object({name: schema for name, _, schema in self._fields()})

    def _fields(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each field of the reply, as the prompt shows it and as a JSON schema. The reason comes first."""
        reply, say = self.rubric.reply, PHRASES[self.rubric.language]
        yield reply.reason, f'"<{say["reason"]}>"', {"type": "string"}
        if self.rubric.kind == "scores":
            yield from (
                (count.name, f"<{say['count']}>", {"type": "integer"}) for count in self.counts
            )
            scales = {criterion.name: criterion.scale for criterion in self.criteria}
            shown = (
                f'"{name}": <{say["range"].format(low=a, high=b)}>'
                for name, (a, b) in scales.items()
            )
            enums = {
                name: {"type": "integer", "enum": [*range(a, b + 1)]}
                for name, (a, b) in scales.items()
            }
            yield "scores", "{" + ", ".join(shown) + "}", strict_object(enums)
            if self.criterion:
                return
            yield "overall", f"<{say['number']}>", {"type": "number"}
        if reply.boolean:
            yield reply.verdict, f"true {say['or']} false", {"type": "boolean"}
        else:
            verdicts = self.rubric.verdict_kind.classes
            choice = f" {say['or']} ".join(json.dumps(one, ensure_ascii=False) for one in verdicts)
            yield reply.verdict, choice, {"type": "string", "enum": list(verdicts)}


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


@dataclass(slots=True)
class Request:
    form: Form
    instructions: str  # the system message; a prompt of the user's own may have none
    data: str
    case: Case  # beside the prompt, for the judges that are not models
    attempt: str = ""  # tells a repeat from the first request, whose stored reply it must not get

    @property
    def instructions_key(self) -> str:
        return digest(self.instructions) if self.form.rubric.prompt else self.form.key

    @property
    def messages(self) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.instructions}] if self.instructions else []
        return [*system, {"role": "user", "content": self.data}]
