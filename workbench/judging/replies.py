"""Reading a judge's reply. What does not validate is an error, never a verdict."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from workbench.judging.prompt import Form
from workbench.model.judgment import Error, Reply, classes
from workbench.model.rubric import ReplyFields

OBJECT_START = re.compile(r"""\{\s*["']|\{\s*\w+\s*:""")
END_OF_THINKING = re.compile(r"</think(?:ing)?>")
RANGE_ERRORS = {"greater_than_equal", "less_than_equal", "finite_number"}


@dataclass(slots=True)
class Reading:
    """What one reply says."""

    reason: str
    verdict: str | None = None
    numbers: dict[str, float] | None = None  # scores and counts
    overall: float | None = None
    error: str | None = None


def _verdict_word(value: object) -> object:
    word = str(value).strip().lower() if isinstance(value, str | bool) else ""
    return {"true": "pass", "false": "fail"}.get(word, word)


def _no_boolean(value: object) -> object:
    return None if isinstance(value, bool) else value


def _no_conflict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs) and any(fields[name] != value for name, value in pairs):
        raise ValueError("a field is given twice, with different values")
    return fields


DECODER = json.JSONDecoder(
    strict=False, object_pairs_hook=_no_conflict
)  # models break lines inside strings


class Reader:
    """Reads the replies to one form. The user's own judges answer in the plain fields, whatever the rubric."""

    def __init__(self, form: Form, own_judge: bool = False) -> None:
        self.form, self.own_judge = form, own_judge
        self.fields = ReplyFields() if own_judge else form.rubric.reply
        self.scored = form.rubric.kind == "scores"
        self.decisive = "scores" if self.scored else self.fields.verdict
        self.model = self._reply_model()

    def _reply_model(self) -> type[BaseModel]:
        def number(alias: str, default: Any = ..., low: Any = None, high: Any = None) -> Any:
            limited = Annotated[float, Field(ge=low, le=high, allow_inf_nan=False)]
            kind = Annotated[limited, BeforeValidator(_no_boolean)]
            return (kind if default is ... else kind | None), Field(default, alias=alias)

        words: Any = Literal[classes(self.form.rubric.kind)]
        verdict = Annotated[words, BeforeValidator(_verdict_word)]
        fields: dict[str, Any] = {
            "reason": (str, Field("" if self.own_judge else ..., alias=self.fields.reason)),
            "verdict": (verdict, Field(None if self.scored else ..., alias=self.fields.verdict)),
        }
        if self.scored:
            scores = {
                f"s{i}": number(c.name, ..., *c.scale) for i, c in enumerate(self.form.criteria)
            }
            fields["scores"] = (create_model("Scores", **scores), ...)
            fields["overall"] = number("overall", None)
            fields |= {
                f"c{i}": number(count.name, None, 0) for i, count in enumerate(self.form.counts)
            }
        # The length limit also makes pydantic refuse half a surrogate pair, which cannot be stored.
        return create_model("Reply", __config__=ConfigDict(str_max_length=2**30), **fields)

    def read(self, reply: Reply, data: str = "") -> Reading:
        """`data` is the case as the judge saw it."""
        if reply.error:
            return Reading(reply.text[:500], error=reply.error)
        text = reply.text.strip()
        # After a verdict, a closing tag that the case itself holds is a quote, and must not bring in another verdict.
        quotes_a_tag = self._starts_with_verdict(text) and END_OF_THINKING.search(data)
        if not (text.startswith("{") or quotes_a_tag):
            text = END_OF_THINKING.split(text)[-1].strip()  # a draft verdict is not the verdict
            if text.startswith("<think") or "<think>" in text.partition("{")[0].partition("\n")[0]:
                return Reading("The judge never finished thinking.", error=Error.CUT_OFF)
        if not text:
            return Reading("The judge's reply was empty.", error=Error.EMPTY)
        try:
            if self.fields.format == "first-line" or (self.own_judge and not text.startswith("{")):
                return self._first_line(text)
            readings = [self._validated(found) for found in self._objects(text, data)]
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            error = Error.OUT_OF_RANGE if problem["type"] in RANGE_ERRORS else Error.UNREADABLE
            return Reading(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.", error=error)
        except (ValueError, RecursionError) as broken:
            return Reading(f"The reply is not valid: {broken}.", error=Error.UNREADABLE)
        if not readings:
            return Reading(
                f"The reply holds no JSON object with '{self.decisive}'.", error=Error.UNREADABLE
            )
        last = readings.pop()
        if readings and any(
            (r.verdict, r.numbers) != (last.verdict, last.numbers) for r in readings
        ):
            return Reading("The reply holds verdicts that differ.", error=Error.UNREADABLE)
        return last

    def _starts_with_verdict(self, text: str) -> bool:
        return text.partition("\n")[0].strip().lower() in classes(self.form.rubric.kind)

    def _first_line(self, text: str) -> Reading:
        word, _, reason = text.partition("\n")
        if not self._starts_with_verdict(text):
            raise ValueError("its first line is not the verdict alone")
        return self._validated({self.fields.verdict: word, self.fields.reason: reason.strip()})

    def _objects(self, text: str, data: str) -> list[dict[str, Any]]:
        """The objects that hold a verdict. One broken object spoils the reply: its inside may be a quote."""
        objects, position = [], 0
        while start := OBJECT_START.search(text, position):
            found, position = DECODER.raw_decode(text, start.start())
            quoted = position - start.start() < len(text) and text[start.start() : position] in data
            if self.decisive in found and not quoted:
                objects.append(found)
        return objects

    def _validated(self, found: dict[str, Any]) -> Reading:
        reply: Any = self.model.model_validate(found)
        if not self.scored:
            return Reading(reply.reason, reply.verdict)
        fields = reply.model_dump(by_alias=True, exclude_none=True)
        counts = {
            count.name: fields[count.name] for count in self.form.counts if count.name in fields
        }
        return Reading(reply.reason, reply.verdict, fields["scores"] | counts, reply.overall)
