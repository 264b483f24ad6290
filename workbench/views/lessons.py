"""A lesson's step, in the lesson's language."""

from collections.abc import Iterator

from workbench.views.blocks import Block, Para, Quote
from workbench.workflows.teaching.lessons import Attempt

PHRASES = {
    "en": {
        "lessons": "Lessons",
        "go on": "Answer, or go on",
        "scroll": "Scroll",
        "press": "Press Enter to go on",
        "choose": "Type the number of your choice, then Enter",
        "number": "Type a number",
        "try": "Type your try; a lone ? shows a solution",
        "right": "✓ Right.",
        "wrong": "✗ Solution: {}",
        "not yet": "Not yet.",
        "numbers": "Type {} whole numbers; a lone ? shows a solution",
        "unclear": "That was not understood. {}.",
        "end": "Lesson done. Questions answered right: {} of {}.",
        "onward": "Enter goes back to the list, where the next lesson waits.",
        "texts": "Input Reference Output",
    },
    "de": {
        "lessons": "Lektionen",
        "go on": "Antworten oder weiter",
        "scroll": "Blättern",
        "press": "Weiter mit Enter",
        "choose": "Tippe die Nummer deiner Wahl, dann Enter",
        "number": "Tippe eine Zahl",
        "try": "Tippe deinen Versuch; ein ? allein zeigt eine Lösung",
        "right": "✓ Richtig.",
        "wrong": "✗ Die Lösung: {}",
        "not yet": "Noch nicht.",
        "numbers": "Tippe {} ganze Zahlen; ein ? allein zeigt eine Lösung",
        "unclear": "Das war nicht zu verstehen. {}.",
        "end": "Lektion beendet. Richtig beantwortete Fragen: {} von {}.",
        "onward": "Enter führt zurück zur Liste, wo die nächste Lektion wartet.",
        "texts": "Frage Referenz Antwort",
    },
}


def invitation(attempt: Attempt) -> str:
    say = PHRASES[attempt.lesson.language]
    if attempt.is_over or not attempt.awaits_answer:
        return say["press"]
    if len(attempt.step.fill) > 1:
        return say["numbers"].format(len(attempt.step.fill))
    return say["try" if attempt.step.fill else "choose" if attempt.choices else "number"]


def _prose(text: str) -> Iterator[Block]:
    """A line break in a lesson's file is layout; a blank line starts a paragraph."""
    if text:
        yield Para(
            "\n\n".join(" ".join(paragraph.split()) for paragraph in text.split("\n\n")) + "\n"
        )


def attempt_view(attempt: Attempt) -> Iterator[Block]:
    say, step, filled = PHRASES[attempt.lesson.language], attempt.step, attempt.filled
    if attempt.is_over:
        yield Para(say["end"].format(attempt.right, attempt.asked), "good")
        yield Para(f"\n{say['onward']}", "dim")
        return
    yield from _prose(filled(step.text))
    quotes = {title: filled(text) for title, text in step.quotes.items()}
    if case := attempt.case:
        quotes = dict(
            zip(
                say["texts"].split(),
                (case.input or "", case.reference or "", case.output or ""),
                strict=True,
            )
        )
    yield from (Quote(title, text) for title, text in quotes.items())
    if question := " ".join(filled(step.question).split()):
        yield Para("\n" * bool(quotes) + question, "strong")
    if attempt.choices:
        options = [f"  {number}  {choice}" for number, choice in enumerate(attempt.choices, 1)]
        yield Para(
            "\n" * bool(case) + ("   " if len("".join(options)) < 50 else "\n").join(options)
        )
    if not (feedback := attempt.feedback):
        return
    if feedback.right is None:
        yield Para("\n" + say["unclear"].format(invitation(attempt)), "warn")
    elif attempt.may_retry:
        yield Para(f"\n{say['not yet']}", "warn")
    else:
        yield (
            Para(f"\n{say['right']}", "good")
            if feedback.right
            else Para(f"\n{say['wrong'].format(feedback.solution)}", "bad")
        )
    if feedback.result:
        yield Para(feedback.result, "accent")
    if feedback.explanation:
        yield Para(" ".join(feedback.explanation.split()))
