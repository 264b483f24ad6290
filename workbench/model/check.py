"""A property that code decides, as a rubric declares it."""

from typing import Literal, Self

from pydantic import model_validator

from workbench.model.strict import Mistake, Strict

# For each type: the keys of which it needs at least one, and the further keys that it takes.
KEYS = {
    "json": ((), ()),
    "fields": (("fields",), ()),
    "one_of": (("values",), ("field",)),
    "range": (("min", "max"), ("field",)),
    "length": (("min", "max"), ("field", "unit")),
    "contains": (("text",), ("field", "negate")),
    "regex": (("pattern",), ("field", "negate")),
    "tool_called": ((), ("tool",)),
    "tool_not_called": ((), ("tool",)),
    "python": (("function",), ()),
}


class Check(Strict):
    name: str
    type: Literal[
        "json",
        "fields",
        "one_of",
        "range",
        "length",
        "contains",
        "regex",
        "tool_called",
        "tool_not_called",
        "python",
    ]
    field: str | None = None  # a dotted path into a JSON output; without it, the whole output
    fields: tuple[str, ...] = ()
    values: tuple[str | bool | int | float, ...] = ()
    min: float | None = None
    max: float | None = None
    unit: Literal["characters", "words"] = "characters"
    text: str = ""
    pattern: str = ""
    negate: bool = False
    tool: str | None = None
    function: str = ""

    @model_validator(mode="after")
    def _keys_fit_type(self) -> Self:
        needed, optional = KEYS[self.type]
        if needed and all(getattr(self, key) in (None, "", ()) for key in needed):
            raise Mistake(f"a '{self.type}' check needs {' or '.join(needed)}")
        for key in sorted(self.model_fields_set - {"name", "type", *needed, *optional}):
            raise Mistake(f"a '{self.type}' check takes no '{key}'", key)
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Mistake("min is over max, so nothing could pass", "min")
        if self.pattern:
            import regex

            try:
                regex.compile(self.pattern)
            except (regex.error, RecursionError, OverflowError) as error:
                raise Mistake(f"the pattern is no regular expression: {error}", "pattern") from None
        return self
