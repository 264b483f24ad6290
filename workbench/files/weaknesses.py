"""What is valid in a rubric, but hardly what its author meant."""

import re
from collections.abc import Iterator

from workbench.files.toml import line_of
from workbench.model.case import TEXT_FIELDS
from workbench.model.names import field_of
from workbench.model.rubric import OVERALL, Rubric
from workbench.model.template import fields_in, names_in

Weakness = tuple[list[str | int], str]  # the path of a key, and what is wrong there

OTHER_SYNTAX = re.compile(r"\{\{\s*(\w+)\s*\}\}|\$\{(\w+)\}|\{ +(\w+) +\}")
ALTERNATIVES = re.compile(r"\((?!\?)([\w ]+(?:\|[\w ]+)+)\)")


def weaknesses(rubric: Rubric, source: str) -> list[str]:
    found = [*_stray_placeholders(rubric), *_unexplained_words(rubric)]
    if rubric.prompt:
        found += _in_the_prompt(rubric)
    if rubric.kind == "scores":
        found += _in_the_scores(rubric)
    return [f"line {line_of(source, path)}: {message}" for path, message in found]


def _stray_placeholders(rubric: Rubric) -> Iterator[Weakness]:
    """Only `prompt` and `system` are filled in."""
    prose: list[tuple[list[str | int], str]] = [
        ([key], getattr(rubric, key)) for key in ("question", "role", "context", "guidance")
    ]
    for index, criterion in enumerate(rubric.criteria):
        for key in ("question", "yes_if", "no_if"):
            prose.append((["criteria", index, key], getattr(criterion, key)))
        prose.append((["criteria", index, "anchors"], " ".join(criterion.anchors.values())))
    for path, text in prose:
        for name in fields_in(text):
            yield (
                path,
                f"{{{name}}} is not filled in here. A prompt of your own goes into 'prompt'.",
            )


def _in_the_prompt(rubric: Rubric) -> Iterator[Weakness]:
    shown = set(fields_in(rubric.template).values())
    has_other_columns = set(names_in(rubric.template)) - fields_in(rubric.template).keys()
    for name in rubric.outputs:
        if name not in shown:
            remedy = f"Put {{{name}}} into it"
            remedy += (
                f", or map a placeholder's column with --map {name}=." if has_other_columns else "."
            )
            yield ["prompt"], f"the prompt does not show the {name}. {remedy}"
    if "output_b" in shown and rubric.kind != "pair":
        yield ["prompt"], 'only a pair has an output_b. Set kind = "pair", or take it out.'
    for name in fields_in(rubric.system):
        yield ["system"], f"{{{name}}} would speak with the system's voice. Move it to 'prompt'."
    for match in OTHER_SYNTAX.finditer(rubric.template):
        name = next(filter(None, match.groups()))
        if field_of(name) in TEXT_FIELDS:
            yield ["prompt"], f"{match[0]} keeps its extra marks. Write {{{name}}}."
    for name in names_in(rubric.template):
        if field_of(name) == "label":
            yield ["prompt"], f"{{{name}}} stays as it is: a judge never sees a label."
    for key in sorted(rubric.model_fields_set & {"role", "context", "reads"}):
        yield [key], f"'{key}' has no effect, since nothing is added to the prompt."


def _unexplained_words(rubric: Rubric) -> Iterator[Weakness]:
    alternatives = ALTERNATIVES.search(rubric.reply.pattern)
    for word in alternatives[1].split("|") if alternatives else ():
        is_a_score = rubric.kind == "scores" and word.isdecimal()
        if not is_a_score and rubric.reply.meaning(word, rubric.verdict_kind) is None:
            yield ["reply", "pattern"], f"say what '{word}' means in reply.words."


def _in_the_scores(rubric: Rubric) -> Iterator[Weakness]:
    decisive = set(rubric.minimums)
    decisive |= {cap.when for cap in rubric.caps if cap.at < rubric.minimums.get(cap.score, cap.at)}
    counted = decisive | {rule.when for rule in rubric.caps} | {rule.when for rule in rubric.floors}
    counted |= {criterion.name for criterion in rubric.averaged if OVERALL in rubric.minimums}
    for index, criterion in enumerate(rubric.criteria):
        name = criterion.name
        if name.lower() in ("safety", "sicherheit") and name not in decisive:
            yield (
                ["criteria", index],
                f"{name} is left out of the verdict, so an unsafe answer can pass. "
                f"Add {name} = N to [pass].",
            )
        elif name not in counted:
            message = f"'{name}' has no say in the verdict. Add it to [overall] or [pass]."
            yield ["criteria", index], message
    highest = {criterion.name: criterion.scale[1] for criterion in rubric.criteria}
    for name, minimum in rubric.minimums.items():
        if minimum > highest.get(name, rubric.use.high or 0):
            yield ["pass", name], f"{name} can never reach {minimum:g}."
