"""How a judge's reply gives its verdict, as a rubric declares it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workbench.model.judgment import VerdictKind, class_key
from workbench.model.strict import Mistake, Strict

Name = Annotated[str, Field(pattern=r"^\w[\w .-]{0,63}$")]


class ReplyFields(Strict):
    format: Literal["json", "first-line"] = "json"
    reason: Name = "reason"
    verdict: Name = "verdict"
    boolean: bool = False
    pattern: str = ""  # its group, at its last match, is the verdict or score
    words: dict[str, str | float] = {}  # the judge's word -> a verdict or score

    def meaning(self, word: str, kind: VerdictKind) -> str | float | None:
        """The verdict or score that one of the judge's words stands for."""
        key = class_key(word)
        for own, meant in self.words.items():
            if class_key(own) == key:
                return kind.named(meant) if isinstance(meant, str) else meant
        # Once some words are explained, "false" may well be the opposite of one of them.
        usual = {} if self.words or self.pattern else {"true": "pass", "false": "fail"}
        return kind.named(key) or kind.named(usual.get(key, ""))

    def check_words(self, kind: VerdictKind) -> None:
        for word, meant in self.words.items():
            if kind.name == "scores" and isinstance(meant, str):
                raise Mistake(f"'{word}' must mean a score, without quotes", "reply", "words")
            if kind.name != "scores" and not kind.named(str(meant)):
                known = ", ".join(kind.classes)
                raise Mistake(f"'{word}' must mean one of {known}", "reply", "words")
        if len(set(map(class_key, self.words))) < len(self.words):
            raise Mistake("a word stands twice; letter case makes no difference", "reply", "words")

    @model_validator(mode="after")
    def _pattern_has_a_group(self) -> Self:
        if not self.pattern:
            return self
        import regex

        try:
            groups = regex.compile(self.pattern).groups
        except (regex.error, RecursionError, OverflowError) as error:
            raise Mistake(f"the pattern is no regular expression: {error}", "pattern") from None
        if not groups:
            raise Mistake("the pattern needs a (group) round the verdict or score", "pattern")
        if self.format != "json" or self.boolean:
            raise Mistake("a pattern takes the place of format and boolean", "pattern")
        return self
