"""From a rubric to a prompt: instructions that are the same for every case, and the case in tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from workbench.judging.phrases import PHRASES
from workbench.model.case import Case
from workbench.model.digest import digest
from workbench.model.judgment import classes
from workbench.model.rubric import Count, Criterion, Rubric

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

    @cached_property
    def criteria(self) -> list[Criterion]:
        return [self.criterion] if self.criterion else self.rubric.by_weight

    @cached_property
    def counts(self) -> tuple[Count, ...]:
        return self.rubric.counts if self.criteria[0] is self.rubric.by_weight[0] else ()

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
        texts = self._tags.items()
        return tagged(
            {prefix + tag: text for name, tag in texts if (text := getattr(case, name)) is not None}
        )

    def _lines(self) -> Iterator[str]:
        rubric, say = self.rubric, PHRASES[self.rubric.language]
        yield " ".join(filter(None, (rubric.role or say["role"], rubric.context)))
        yield say["task"].format(question=(self.criterion or rubric).question)
        yield from (say["narrow"], say["data"], "", say[rubric.kind])
        for number, criterion in enumerate(self.criteria, 1):
            low, high = criterion.scale
            yield say["scored" if rubric.kind == "scores" else "criterion"].format(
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
        yield from ("", say[rubric.reply.format])
        if rubric.reply.format == "json":
            yield "{" + ", ".join(f'"{name}": {shown}' for name, shown, _ in self._fields()) + "}"

    @cached_property
    def schema(self) -> dict[str, Any]:
        return _strict_object({name: schema for name, _, schema in self._fields()})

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
            yield "scores", "{" + ", ".join(shown) + "}", _strict_object(enums)
            if self.criterion:
                return
            yield "overall", f"<{say['number']}>", {"type": "number"}
        if reply.boolean:
            yield reply.verdict, f"true {say['or']} false", {"type": "boolean"}
        else:
            verdicts = classes(self.rubric.kind)
            choice = f" {say['or']} ".join(f'"{verdict}"' for verdict in verdicts)
            yield reply.verdict, choice, {"type": "string", "enum": list(verdicts)}


def _strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


@dataclass(slots=True)
class Request:
    form: Form
    data: str
    case: Case  # beside the prompt, for the judges that are not models
    attempt: str = ""  # tells a repeat from the first request, whose stored reply it must not get

    @property
    def messages(self) -> list[dict[str, str]]:
        return [
            {"role": "system", "content": self.form.instructions},
            {"role": "user", "content": self.data},
        ]
