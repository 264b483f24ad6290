"""A first rubric round a prompt that the user has. How its replies are read is a guess."""

import json
import re
import tomllib
from dataclasses import dataclass
from itertools import chain

from workbench.files.words import FAULT, sounds_bad
from workbench.model.template import fields_in, names_in

RANGE = re.compile(
    r"\b([01])\s*(?:to|and|through|bis|und|-|–)\s*(\d{1,3})\b"
    r"(?! *(?:\w+ )?(?:sentence|word|paragraph|line|bullet|sätz|wört|zeile))",
    re.IGNORECASE,
)
ASKS_FOR_A_SCORE = re.compile(r"\b(?:scor|rat(?:e|ing)|scale|skala|punkt)", re.IGNORECASE)
JSON_FIELD = re.compile(r"""["'](verdict|score|rating)["']""")
TAG = re.compile(r"<(verdict|score|rating|grade|winner)>")
NUMBER = r"\d+(?:[.,]\d+)?"
HEADINGS = "verdict|grade|answer|result|winner|score|rating|urteil|punkte"
OPPOSITES = (
    ("pass", "fail"),
    ("correct", "incorrect"),
    ("richtig", "falsch"),
    ("yes", "no"),
    ("ja", "nein"),
    ("true", "false"),
)
ANSWERS = ("yes", "ja", "true")  # whether these pass depends on the question


@dataclass
class Draft:
    source: str
    to_check: str  # what was guessed, in a sentence


def draft(name: str, prompt: str) -> Draft:
    scale = _scale_in(prompt)
    if "output_b" in fields_in(prompt).values() or "[[B]]" in prompt:
        keys, to_check = _pair(prompt)
    elif scale:
        keys, to_check = _scores(prompt, scale)
    else:
        keys, to_check = _pass_or_fail(prompt)
    source = (
        "# The prompt is sent word for word, with its placeholders filled in.\n"
        f"name = {json.dumps(name, ensure_ascii=False)}\n"
        '# question = "What your raters are asked"\n'
        f"prompt = {_as_toml(prompt)}\n"
        f"{keys}"
    )
    return Draft(source, to_check + _placeholders(prompt))


def _scale_in(prompt: str) -> re.Match[str] | None:
    """The range in the sentence that asks for a score, or else the first."""
    ranges = list(RANGE.finditer(prompt)) if ASKS_FOR_A_SCORE.search(prompt) else []
    asked_for = (found for found in ranges if ASKS_FOR_A_SCORE.search(_leading_to(found)))
    return next(chain(asked_for, ranges), None)


def _leading_to(found: re.Match[str]) -> str:
    """The words of its sentence that stand before a match."""
    return re.split(r"[.!?\n]", found.string[: found.start()])[-1]


def _placeholders(prompt: str) -> str:
    """How the names that are not the workbench's own will be filled in."""
    fields = fields_in(prompt)
    meanings = {name: f"the {field}" for name, field in fields.items() if name != field}
    meanings |= {name: "a column" for name in names_in(prompt) if name not in fields}
    told = ", ".join(f"{{{name}}} for {meaning}" for name, meaning in meanings.items())
    return f" It takes {told}; --map changes that." if told else ""


def _as_toml(text: str) -> str:
    literal = f"'''\n{text}'''"
    try:
        is_same = tomllib.loads(f"text = {literal}") == {"text": text}
    except tomllib.TOMLDecodeError:
        is_same = False
    return literal if is_same else json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _reply(prompt: str, choices: str, words: str = "", suffix: str = "") -> str:
    """The [reply] table. `choices` is a pattern for the verdict or score itself."""
    if JSON_FIELD.search(prompt):
        return f"\n[reply]\n# The reply is read as JSON.\n{words}"
    return (
        "\n[reply]\n"
        "# The group, at the pattern's last match, is the verdict or score.\n"
        f"pattern = '{_pattern(prompt, f'({choices}){suffix}')}'\n{words}"
    )


def _pattern(prompt: str, verdict: str) -> str:
    if "[RESULT]" in prompt:
        return rf"(?i)\[RESULT\]\s*\(?{verdict}"
    if "[[" in prompt:
        return rf"(?i)\[\[{verdict}\]\]"
    if tag := TAG.search(prompt):
        return rf"(?i)<{tag[1]}>\s*{verdict}\s*</{tag[1]}>"
    # Alone on its line, or after a heading: in the midst of a sentence it may mean anything.
    heading = rf"(?:^\W*|\. |final |overall )(?:{HEADINGS})[^:\n]{{0,12}}:"
    return rf"(?im)(?:^|{heading})[ *]*{verdict}[*.\s]*$"


def _pair(prompt: str) -> tuple[str, str]:
    tie = "C" if "[[C]]" in prompt else "tie"
    words = f'words = {{ A = "a", B = "b", {tie} = "tie" }}\n'
    return 'kind = "pair"\n' + _reply(prompt, f"A|B|{tie}", words), "It reads the winner of a pair."


def _scores(prompt: str, scale: re.Match[str]) -> tuple[str, str]:
    low, high = int(scale[1]), int(scale[2])
    least = round(low + 0.7 * (high - low))
    words, to_check = "", f"It reads a score from {low} to {high}, which passes from {least} up."
    top_means = re.search(rf"\b{high} (?:is|means|=|ist|bedeutet) ([^,.;\n]*)", prompt)
    if sounds_bad(top_means[1]) if top_means else FAULT.search(_leading_to(scale).lower()):
        turned = ", ".join(f"{n} = {low + high - n}" for n in range(low, high + 1))
        words = f"# Low is good in this prompt, so the scale is turned.\nwords = {{ {turned} }}\n"
        to_check = (
            f"It takes a low score for good, and turns the scale in reply.words: "
            f"{low} to {low + high - least} pass."
        )
    keys = (
        f'kind = "scores"\npass = {{ overall = {least} }}\n'
        + _reply(prompt, NUMBER, words, suffix=f"(?:/{high})?")
        + f'\n[[criteria]]\nname = "score"\nscale = [{low}, {high}]\n'
    )
    return keys, to_check


def _pass_or_fail(prompt: str) -> tuple[str, str]:
    used = re.findall(r"\w+", prompt.lower())
    present = [pair for pair in OPPOSITES if set(pair) <= set(used)]
    last_named = (pair for word in reversed(used) for pair in present if word in pair)
    good, bad = next(last_named, OPPOSITES[0])
    words = f'words = {{ {good} = "pass", {bad} = "fail" }}\n'
    to_check = f"It reads '{good}' as a pass, and '{bad}' as a fail."
    if good in ANSWERS:
        turned = f'words = {{ {good} = "fail", {bad} = "pass" }}\n'
        words = f"# Keep one of these two lines:\n# {words}# {turned}"
        to_check = f"Say in reply.words whether '{good}' passes or fails."
    return _reply(prompt, f"{good}|{bad}", words), to_check
