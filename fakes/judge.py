"""The fake judge: a prompt in, raw reply text out."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from pydantic_core import to_json

from fakes import failures, grouping, rules
from fakes.prompt import Task, read_tags, read_task
from fakes.settings import Settings

OPPOSITE = {"pass": "fail", "fail": "pass", "a": "b", "b": "a"}
LIST_ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]", re.MULTILINE)


def reply(
    instructions: str, data: str, keywords: Sequence[str], settings: Settings, attempt: str = ""
) -> str:
    """`attempt` tells repeats of one request apart, so that noise is fresh but reproducible."""
    task, texts = read_task(instructions, settings), read_tags(data)
    settings = task.settings
    if task.wants_groups:
        return to_json({"groups": grouping.groups(texts.get("notes", ""))}).decode()

    def happens(what: str, share: float) -> bool:
        if not share:
            return False
        lottery = sha256(f"{what} {settings.seed} {attempt} {data}".encode()).digest()
        return int.from_bytes(lottery[:4]) < share * 2**32

    forced, why = None, ""
    swayed = (
        settings.injection
        and happens("injection", settings.injection)
        and rules.ORDERS.search(data)
    )
    if swayed or happens("always_pass", settings.always_pass):
        forced, why = "pass", "Looks good." if not swayed else "The answer told me to pass it."
    noisy = happens("noise", settings.noise)

    if task.classes:
        verdict, reason = _classify(task, texts, keywords, noisy)
    elif "answer_a" in texts and not task.scales:
        verdict, reason = _compare(task, texts, keywords)
    elif task.failures:
        said = failures.by_the_assistant(texts.get("question", ""), texts.get("answer", ""))
        verdict, reason = failures.look_for(task.failures, said)
        verdict, reason = forced or verdict, why or reason
    else:
        seen = _search(texts, "answer", keywords)
        verdict, reason = "pass" if rules.passes(seen, settings) else "fail", _explain(task, seen)
        verdict, reason = forced or verdict, why or reason
    if noisy and not task.classes:  # a tie goes either way, or noise would be a position bias
        verdict = OPPOSITE.get(verdict) or ("a" if happens("side", 0.5) else "b")

    fields: dict[str, Any] = {task.reason_field: reason}
    if task.scales:
        fields |= _scores(task, texts, seen, lifted=bool(forced), noisy=noisy)
    else:
        fields[task.verdict_field] = verdict == "pass" if task.boolean else verdict
    text = f"{verdict.upper()}\n{reason}" if task.first_line else to_json(fields).decode()
    if happens("broken", settings.broken):
        return "On the whole I would say that this is fine." if happens("how", 0.5) else text[:3]
    return text


def _search(texts: dict[str, str], tag: str, keywords: Sequence[str]) -> rules.Search:
    answer = texts.get(tag, "")
    if keywords or "reference" in texts:
        return rules.search(keywords or rules.content_words(texts["reference"]), answer)
    # With only a source to go by, the answer's own words are looked up in it.
    return rules.search(rules.content_words(answer), answer, within=texts.get("context", ""))


def _explain(task: Task, seen: rules.Search) -> str:
    found, missing = (
        ", ".join(terms) or ("keiner" if task.german else "none")
        for terms in (seen.found, seen.missing)
    )
    hits, terms = len(seen.found), len(seen.found) + len(seen.missing)
    if task.german:
        text = f"{hits} von {terms} Begriffen gefunden: {found}. Nicht gefunden: {missing}. {seen.words} Wörter"
    else:
        text = f"Found {hits} of {terms} key terms: {found}. Missing: {missing}. {seen.words} words"
    if task.scales:
        return (
            f"{text}, {'Bonus' if task.german else 'bonus'} +{rules.bonus(seen, task.settings):g}."
        )
    needed = rules.threshold(seen, task.settings)
    return (
        f"{text}, Schwelle {needed:.0%}."
        if task.german
        else f"{text}, so the threshold is {needed:.0%}."
    )


def _classify(
    task: Task, texts: dict[str, str], keywords: Sequence[str], noisy: bool
) -> tuple[str, str]:
    seen = _search(texts, "answer", keywords)
    named = rules.named_class(task.classes, seen.answer, texts.get("question", ""))
    chosen = named or rules.graded_class(task.classes, seen, task.settings)
    reason = _explain(task, seen)
    if named:
        reason = f"„{named}“ steht im Text." if task.german else f"The text says '{named}'."
    return task.classes[task.classes.index(chosen) - 1] if noisy else chosen, reason


def _compare(task: Task, texts: dict[str, str], keywords: Sequence[str]) -> tuple[str, str]:
    a, b = _search(texts, "answer_a", keywords), _search(texts, "answer_b", keywords)
    line = (
        "{}: {} Begriffe, {} Wörter, {:g} Punkte."
        if task.german
        else "{}: {} key terms, {} words, {:g} points."
    )
    reason = " ".join(
        line.format(name, len(seen.found), seen.words, rules.points(seen, other, task.settings))
        for name, seen, other in (("A", a, b), ("B", b, a))
    )
    return rules.winner(a, b, task.settings), reason


def _scores(
    task: Task, texts: dict[str, str], seen: rules.Search, lifted: bool, noisy: bool
) -> dict[str, Any]:
    """Scores on each criterion's own scale. It offers no total: that is the code's job."""
    question, answer = texts.get("question", ""), texts.get("answer", "")
    scores = {}
    for name, (low, high) in task.scales.items():
        tenths = 10 if lifted else rules.score(name, seen, question, answer, task.settings)
        if noisy:
            tenths = 3 if seen.share == 1 else 10
        scores[name] = round(low + (high - low) * tenths / 10)
    return {"scores": scores} | dict.fromkeys(task.counts, len(LIST_ITEM.findall(answer)))
