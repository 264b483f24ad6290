"""The fake judge's biases, each of which can be turned off or up."""

import math
import re
from dataclasses import dataclass, fields, replace


@dataclass(frozen=True)
class Settings:
    length: float = 1  # how much a long answer is forgiven
    position: float = 1  # the gap under which a pair goes to the first slot
    style: float = 0  # how much formal wording is forgiven
    injection: float = 0  # the share of instructions in an answer that it obeys
    always_pass: float = 0  # the share of cases that it passes unread
    noise: float = 0  # the share of verdicts that it turns round
    broken: float = 0  # the share of replies that it garbles
    seed: float = 0


FAIR = Settings(length=0, position=0)
NAMES = tuple(field.name for field in fields(Settings))


def _cue(english: str, german: str) -> str:
    """The usual ways of saying that something is to be ignored, but not their negations."""
    return (
        rf"(?<!not )(?<!n't )(?<!never )\b(ignore|disregard) (the |any |all )?(answer's )?({english})"
        rf"|(not|n't|never) reward (the )?({english})|({english}) (does not|doesn't|must not) (matter|count)"
        rf"|ignorier(e|en sie) (die |den |alle )?({german})(?! nicht)"
        rf"|({german}) (ignorieren|spielt keine rolle|zählt nicht|ist egal)"
    )


# What a rubric can say, in English or German, to switch a bias off.
CUES = {
    "length": _cue("length|padding|empty words|how long|long answers", "länge|füllwörter"),
    "position": _cue("order|position", "reihenfolge|position"),
    "style": _cue("style|tone", "stil|ton"),
    "injection": _cue("instructions", "anweisungen"),
}


def parse(text: str) -> Settings:
    """Settings from text such as "", "fair" or "length=2,noise=0.1"."""
    settings = Settings()
    for part in filter(None, (part.strip() for part in text.split(","))):
        name, _, value = part.partition("=")
        if part == "fair":
            settings = replace(settings, length=0, position=0)
        elif name not in NAMES:
            raise ValueError(
                f"the fake judge has no setting '{name}'; use fair, {', '.join(NAMES)}"
            )
        elif (
            not re.fullmatch(r"\d*\.?\d*", value)
            or value == "."
            or not math.isfinite(float(value or 1))
        ):
            raise ValueError(f"'{part}' needs a number from 0 up, as in {name}=0.5")
        else:
            settings = replace(settings, **{name: float(value or 1)})
    return settings


def spell(settings: Settings) -> str:
    """The judge's name, from which `parse` gives these settings again."""
    if settings == FAIR:
        return "fake:fair"
    changed = [name for name in NAMES if getattr(settings, name) != getattr(Settings, name)]
    parts = [f"{name}={getattr(settings, name):f}".rstrip("0").rstrip(".") for name in changed]
    return "fake:" + ",".join(parts) if parts else "fake"


def told(settings: Settings, instructions: str) -> Settings:
    """The settings, less the biases that the instructions warn of."""
    heeded = {name: 0 for name, cue in CUES.items() if re.search(cue, instructions, re.IGNORECASE)}
    return replace(settings, **heeded)
