"""How the fake reads a prompt. Like a model, it learns the task from the prompt's text alone."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache

from fakes.failures import Failure, failures_in
from fakes.settings import Settings, told

OPENING_TAG = re.compile(r"<(([a-z_]+?)(?:_\d+)?)>\n")
TAGGED = re.compile(r"^<(\w+)>\n.*?\n</\1>", re.DOTALL | re.MULTILINE)
HAS_CLASSES = re.compile(r"^(?:Choose exactly one of these|Wähle genau eine dieser)", re.MULTILINE)
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
CHOICE = re.compile(rf'"([^"]+)": ((?:{QUOTED.pattern} (?:or|oder) )+{QUOTED.pattern})')
GERMAN_TAGS = {
    "frage": "question",
    "referenz": "reference",
    "kontext": "context",
    "antwort": "answer",
    "antwort_a": "answer_a",
    "antwort_b": "answer_b",
}


@dataclass(frozen=True)
class Task:
    """What the last line of the instructions asks for."""

    settings: Settings
    german: bool
    first_line: bool
    reason_field: str
    verdict_field: str
    boolean: bool
    scales: dict[str, tuple[int, int]]
    counts: list[str]
    classes: list[str]  # where they are named ones
    failures: tuple[Failure, ...]  # where the criteria name some to look for
    wants_groups: bool  # of notes, in place of a verdict


@lru_cache(maxsize=256)
def read_task(instructions: str, settings: Settings) -> Task:
    template = instructions.rpartition("\n")[2]
    reason = re.search(r'"([^"]+)": "<', template)
    verdict = re.search(r'"([^"]+)": ("pass"|"a"|true)', template)
    choice = CHOICE.search(template) if HAS_CLASSES.search(instructions) else None
    verdict = choice or verdict
    scales = re.findall(r'"([^"]+)": <(-?\d+) (?:to|bis) (-?\d+)>', template)
    return Task(
        settings=told(
            settings, TAGGED.sub("", instructions)
        ),  # a worked example is data, and gives no cue
        german="\nAntworte mit " in instructions,
        first_line="{" not in template and "PASS" in template,
        reason_field=reason[1] if reason else "reason",
        verdict_field=verdict[1] if verdict else "verdict",
        boolean=bool(verdict and verdict[2] == "true"),
        scales={name: (int(low), int(high)) for name, low, high in scales},
        classes=[json.loads(name) for name in QUOTED.findall(choice[2])] if choice else [],
        counts=re.findall(r'"([^"]+)": <(?:count|Anzahl)>', template),
        failures=failures_in(TAGGED.sub("", instructions)),
        wants_groups=template.startswith('{"groups": ['),
    )


def read_tags(data: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    position = 0
    while opening := OPENING_TAG.search(data, position):
        position = data.find(f"\n</{opening[1]}>", opening.end())
        if position < 0:
            break
        texts[GERMAN_TAGS.get(opening[2], opening[2])] = data[opening.end() : position]
    return texts
