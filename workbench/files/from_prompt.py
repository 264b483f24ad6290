"""A first rubric round a prompt that the user has. How its replies are read is a guess."""

import json
import re
import tomllib
from dataclasses import dataclass

from workbench.model.template import fields_in

RANGE = re.compile(r"\b([01])\s*(?:to|and|through|bis|und|-|–)\s*(\d{1,3})\b")
NUMBER = r"(\d+(?:[.,]\d+)?)"
MARKED_SCORES = {
    "[RESULT]": rf"\[RESULT\]\s*\(?{NUMBER}",
    "[[": rf"\[\[{NUMBER}\]\]",
    "<score>": rf"<score>\s*{NUMBER}\s*</score>",
}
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
    scale = RANGE.search(prompt)
    if "output_b" in fields_in(prompt).values() or "[[B]]" in prompt:
        keys, to_check = _pair(prompt)
    elif scale and re.search(r"scor|rat(?:e|ing)|scale|skala|punkt", prompt, re.IGNORECASE):
        keys, to_check = _scores(prompt, int(scale[1]), int(scale[2]))
    else:
        keys, to_check = _pass_or_fail(prompt)
    source = (
        "# The prompt is sent word for word, with its placeholders filled in.\n"
        f"name = {json.dumps(name, ensure_ascii=False)}\n"
        '# question = "What your raters are asked"\n'
        f"prompt = {_as_toml(prompt)}\n"
        f"{keys}"
    )
    return Draft(source, to_check)


def _as_toml(text: str) -> str:
    literal = f"'''\n{text}'''"
    try:
        is_same = tomllib.loads(f"text = {literal}") == {"text": text}
    except tomllib.TOMLDecodeError:
        is_same = False
    return literal if is_same else json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _reply(pattern: str, words: str = "") -> str:
    return (
        "\n[reply]\n"
        "# The group, at the pattern's last match, is the verdict or score.\n"
        f"pattern = '{pattern}'\n{words}"
    )


def _pair(prompt: str) -> tuple[str, str]:
    pattern = r"\[\[(A|B|C)\]\]" if "[[" in prompt else r"\b(A|B|tie)\W*$"
    words = 'words = { A = "a", B = "b", C = "tie" }\n' if "[[" in prompt else ""
    return 'kind = "pair"\n' + _reply(pattern, words), "It reads the winner of a pair."


def _scores(prompt: str, low: int, high: int) -> tuple[str, str]:
    marked = (pattern for mark, pattern in MARKED_SCORES.items() if mark in prompt)
    labelled = rf"(?i)(?:(?:score|rating|punkte)\W*|\A(?=[\d.,]+\W*\Z)){NUMBER}"
    least = round(low + 0.7 * (high - low))
    keys = (
        f'kind = "scores"\npass = {{ overall = {least} }}\n'
        + _reply(next(marked, labelled))
        + f'\n[[criteria]]\nname = "score"\nscale = [{low}, {high}]\n'
    )
    return keys, f"It reads a score from {low} to {high}, which passes from {least} up."


def _pass_or_fail(prompt: str) -> tuple[str, str]:
    if '"verdict"' in prompt:
        return "", "It reads pass or fail from the field 'verdict' of a JSON reply."
    last_words = reversed(re.findall(r"\w+", prompt.lower()))
    present = [pair for pair in OPPOSITES if set(pair) <= set(re.findall(r"\w+", prompt.lower()))]
    good, bad = next((p for word in last_words for p in present if word in p), OPPOSITES[0])
    # Alone, or set off as a verdict: in the midst of a sentence such a word may mean anything.
    pattern = rf"(?im)(?:^|[:\[>])[\s*\x22]*({good}|{bad})[*.\x22]*\s*(?:$|[\]<,])"
    words = f'words = {{ {good} = "pass", {bad} = "fail" }}\n'
    if good in ANSWERS:
        turned = f'# words = {{ {good} = "fail", {bad} = "pass" }}\n'
        keys = _reply(pattern, f"# Keep one of these two lines:\n# {words}{turned}")
        return keys, f"Say in reply.words whether '{good}' passes or fails."
    return _reply(pattern, words), f"It reads '{good}' as a pass, and '{bad}' as a fail."
