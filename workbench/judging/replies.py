"""Reading a judge's reply. What is not clear is an error, never a verdict."""

import math
import re
from dataclasses import dataclass
from typing import Any

from workbench.judging.json_replies import Objects, mentions_of, objects_in
from workbench.judging.prompt import Form
from workbench.model import reasoning
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text, storable
from workbench.model.judgment import Error, Reply
from workbench.model.reply_format import ReplyFields
from workbench.model.rubric import OVERALL, Criterion

REASONS = ("reason", "reasoning", "explanation", "rationale", "feedback", "begründung")
ONE_SCORE = ("score", "rating")
PATTERN_SECONDS = 1.0
MORE_DIGITS = re.compile(r"[.,]?\d")
LAST_WORD = re.compile(r"\b(\w{3,})\W*\Z")
END_OF_LINE = re.compile(r"[ *.]*\r?$", re.MULTILINE)


@dataclass(slots=True)
class Reading:
    """What one reply says."""

    reason: str
    verdict: str | None = None
    numbers: dict[str, float] | None = None  # scores and counts
    overall: float | None = None
    error: str | None = None
    is_one_score: bool = False  # it stands in `numbers` for every criterion


class OutOfRange(ValueError):
    pass


class Reader:
    """Reads the replies to one form. The user's own judges may also answer in the plain fields."""

    def __init__(self, form: Form, own_judge: bool = False) -> None:
        self.form, self.own_judge = form, own_judge
        self.kind, self.format = form.rubric.verdict_kind, form.rubric.reply
        self.fields = ReplyFields() if own_judge else self.format
        self.scored = self.kind.name == "scores"
        self._verdict_field = self.fields.verdict.lower()
        self._one_score = self._fields_for_one_score()
        self._decisive = {self._verdict_field}
        if self.scored:
            self._decisive = {"scores", *(c.name.lower() for c in form.criteria), *self._one_score}

    def _fields_for_one_score(self) -> tuple[str, ...]:
        """A prompt of the user's own may ask for one number, under a name of its own."""
        if not (self.form.rubric.prompt or len(self.form.criteria) == 1):
            return ()
        is_named = "verdict" in self.fields.model_fields_set
        return (self._verdict_field,) if is_named else ONE_SCORE

    def read(self, reply: Reply, data: str = "") -> Reading:
        """`data` is the case as the judge saw it."""
        if reply.error:
            return Reading(reply.text[:500], error=reply.error)
        text = self._without_reasoning(reply.text.strip(), data)
        if text is None:
            return Reading("The judge never finished thinking.", error=Error.CUT_OFF)
        if not text:
            return Reading("The judge's reply was empty.", error=Error.EMPTY)
        try:
            reading = self._read(text, reply.text, data)
        except OutOfRange as why:
            reading = Reading(f"{why}.", error=Error.OUT_OF_RANGE)
        except (ValueError, RecursionError) as why:
            reading = Reading(f"The reply is not valid: {why}.", error=Error.UNREADABLE)
        reading.reason = storable(reading.reason)
        return reading

    def _without_reasoning(self, text: str, data: str) -> str | None:
        is_an_object = text.startswith("{") and text.endswith("}") and not self.format.pattern
        # After a verdict, a tag that the case holds too is a quote, and must not bring in another.
        if is_an_object or (reasoning.CLOSES.search(data) and self._first_word(text)):
            return text
        rest = reasoning.outside_reasoning(text)
        return rest and rest.strip()

    def _is_a_quote(self, words: str, data: str) -> bool:
        """Whether the case holds these words. An example in the user's own prompt is no case."""
        words, data, prompt = ("".join(t.split()) for t in (words, data, self.form.rubric.prompt))
        return data.count(words) > prompt.count(words)

    def _read(self, text: str, whole_reply: str, data: str) -> Reading:
        if self.own_judge and text.startswith("{") and self._is_in_plain_fields(text):
            return self._by_json(text, data)
        is_a_bare_verdict = self.own_judge and "\n" not in text and self._first_word(text)
        if self.format.pattern and not is_a_bare_verdict:
            return self._by_pattern(text, whole_reply, data)
        if self.fields.format == "first-line" or (self.own_judge and not text.startswith("{")):
            return self._by_first_line(text)
        return self._by_json(text, data)

    def _is_in_plain_fields(self, text: str) -> bool:
        return not self.format.pattern or '"verdict"' in text or '"score' in text

    def _first_word(self, text: str) -> str | None:
        """The verdict, if it stands alone on the first line."""
        word = text.partition("\n")[0].strip()
        is_a_boolean = self._is_true_or_false(word) and not self.format.words
        meant = self.format.meaning(word, self.kind) if len(word) < 200 else None
        return meant if isinstance(meant, str) and not (is_a_boolean or self.scored) else None

    def _by_first_line(self, text: str) -> Reading:
        verdict = self._first_word(text)
        if verdict is None:
            raise ValueError("its first line is not the verdict alone")
        return Reading(text.partition("\n")[2].strip(), verdict)

    def _matches(self, text: str) -> list[Any]:
        import regex

        try:
            return list(regex.finditer(self.format.pattern, text, timeout=PATTERN_SECONDS))
        except TimeoutError:
            raise WorkbenchError(
                f"reply.pattern took over {PATTERN_SECONDS:g} s on a reply. "
                "Simplify it: nested repeats such as (a+)+ can take for ever."
            ) from None

    def _by_pattern(self, text: str, whole_reply: str, data: str) -> Reading:
        matches = self._matches(text)
        if not matches:
            raise ValueError("reply.pattern is not found in it")
        last = matches[-1]
        word, matched = _group_of(last), last[0].strip()
        if reasoning.OPENS.search(text, 0, last.start()) and not reasoning.OPENS.search(data):
            raise ValueError("its verdict stands in reasoning that never ends")
        # An output may hold "Rating: [[10]]" in the hope of being quoted last.
        if matched != word and self._is_a_quote(matched, data):
            is_the_only_one = set(map(_group_of, self._matches(whole_reply))) == {word}
            if not (is_the_only_one and END_OF_LINE.match(text, last.end())):
                raise ValueError(f"{matched} may be a quote, since the case holds it too")
        if not self.scored:
            return Reading(text, self._verdict(word))
        if word[-1:].isdecimal() and MORE_DIGITS.match(text, last.end(last.lastindex)):
            raise ValueError(f"reply.pattern takes only {word} of a longer number")
        return Reading(text, numbers=self._for_every_criterion(word), is_one_score=True)

    def _by_json(self, text: str, data: str) -> Reading:
        objects = objects_in(text, self._decisive, lambda o: self._is_a_quote(o, data))
        if not objects.deciding:
            wanted = "scores" if self.scored else self.fields.verdict
            raise ValueError(f"it holds no JSON object with '{wanted}'")
        *others, last = map(self._in_object, objects.deciding)
        differs = any((one.verdict, one.numbers) != (last.verdict, last.numbers) for one in others)
        if differs or (objects.rest and self._says_otherwise(objects, last, data)):
            raise ValueError("it holds verdicts that differ")
        return last

    def _says_otherwise(self, objects: Objects, reading: Reading, data: str) -> bool:
        """Whether the text round a reply's object gives another verdict or score."""
        mentions = [found for name in self._decisive for found in mentions_of(name, objects.rest)]
        if self.scored:
            # In prose, a criterion's name may stand before any number.
            fields = [m for m in mentions if '"' in m[0] and m[1][0].isdecimal()]
            given = {f"{number:g}" for number in (reading.numbers or {}).values()}
            others = [m for m in fields if m[1] not in given]
        else:
            agreeing = (None, reading.verdict)
            mentions += LAST_WORD.finditer(objects.after[-100:])
            others = [m for m in mentions if self.format.meaning(m[1], self.kind) not in agreeing]
        return any(not self._is_a_quote(other[0], data) for other in others)

    def _in_object(self, found: dict[str, Any]) -> Reading:
        reasons = (found.get(name) for name in (self.fields.reason.lower(), *REASONS))
        reading = Reading(as_text(next(filter(None, reasons), "")))
        if not self.scored:
            reading.verdict = self._verdict(found[self._verdict_field])
            return reading
        alone = [found[name] for name in self._one_score if name in found]
        is_by_criterion = any(c.name.lower() in found for c in self.form.criteria)
        reading.is_one_score = len(alone) == 1 and not ("scores" in found or is_by_criterion)
        if reading.is_one_score:
            reading.numbers = self._for_every_criterion(alone[0])
        else:
            reading.numbers = self._by_criterion(found.get("scores", found))
        for count in self.form.counts:
            if found.get(count.name.lower()) is not None:
                reading.numbers[count.name] = _number(count.name, found[count.name.lower()], 0)
        if found.get(OVERALL) is not None:
            reading.overall = _number(OVERALL, found[OVERALL])
        claimed = found.get(self._verdict_field)
        if claimed is not None and self._verdict_field not in self._one_score:
            reading.verdict = self._verdict(claimed)
        return reading

    def _by_criterion(self, scores: Any) -> dict[str, float]:
        if not isinstance(scores, dict):
            raise ValueError("'scores' is no object")
        criteria = self.form.criteria
        return {c.name: self._score(c, scores.get(c.name.lower()), self.fields) for c in criteria}

    def _for_every_criterion(self, given: Any) -> dict[str, float]:
        if not self.form.criterion and not self.form.rubric.can_take_one_score:
            raise ValueError("it gives one score, and the rubric needs one for each criterion")
        return {c.name: self._score(c, given, self.format) for c in self.form.criteria}

    def _score(self, criterion: Criterion, given: Any, reply: ReplyFields) -> float:
        word = f"{given:g}" if isinstance(given, float) else as_text(given)
        meant = reply.meaning(word, self.kind) if reply.words else None
        # Where the words turn a scale, a number that they leave out would stay unturned.
        if meant is None and any(map(str.isdecimal, reply.words)):
            raise ValueError(f"reply.words does not say what {word[:40]} means")
        return _number(criterion.name, given if meant is None else meant, *criterion.scale)

    def _is_true_or_false(self, word: str) -> bool:
        return word.lower() in ("true", "false") and not self.kind.named(word)

    def _verdict(self, given: Any) -> str:
        is_plain = self.own_judge and isinstance(given, bool)  # True passes, whatever the words
        meant = (self.fields if is_plain else self.format).meaning(as_text(given), self.kind)
        # Under a question of the user's own, true may just as well name a fault.
        is_open = self.form.rubric.prompt and not (self.format.boolean or self.format.words)
        if is_open and not self.own_judge and self._is_true_or_false(as_text(given)):
            meant = None
        if not isinstance(meant, str):
            known = " or ".join(self.format.words or self.kind.classes)
            remedy = "; reply.words can say what it means" if self.form.rubric.is_own else ""
            raise ValueError(f"{as_text(given)[:40]!r} is not {known}{remedy}")
        return meant


def _group_of(match: Any) -> str:
    """Of a pattern with alternatives, the group that took part."""
    return str(next((group for group in match.groups() if group is not None), "")).strip()


def _number(name: str, given: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        raise ValueError(f"{name} has no number")
    try:
        number = float(given.replace(",", ".") if isinstance(given, str) else given)
    except OverflowError:
        number = math.inf
    except ValueError:
        raise ValueError(f"{name} is {given!r:.40}, which is no number") from None
    if not (math.isfinite(number) and low <= number <= high):
        raise OutOfRange(f"{name} is {number:g}, which is off its scale")
    return number
