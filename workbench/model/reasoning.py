"""The markup in which models think aloud. What stands in it is no answer and no verdict."""

import re

TAGS = "think|thinking|reasoning|thought|scratchpad|seed:think"
OPENING = rf"<(?i:{TAGS})>|\[THINK\]|◁think▷|<\|channel>thought|<\|begin_of_thought\|>"
CLOSING = rf"</(?i:{TAGS})>|\[/THINK\]|◁/think▷|<channel\|>|<\|end_of_thought\|>"

OPENS, CLOSES = re.compile(OPENING), re.compile(CLOSING)
OPENS_A_LINE = re.compile(rf"^[ \t]*(?:{OPENING})", re.MULTILINE)

# gpt-oss writes to channels, and only the final one is meant for the reader.
CHANNELS = re.compile(r"\s*(?:<\|start\|>assistant)?<\|channel\|>")
FINAL_CHANNEL = re.compile(r"<\|channel\|>final[^<]*(?:<\|constrain\|>\w*)?<\|message\|>")
CALL_CHANNEL = re.compile(r"to=functions\.[\w.-]+(?:(?!<\|end\|>).)*?<\|call\|>", re.DOTALL)
END_OF_CHANNEL = re.compile(r"<\|(?:return|end)\|>\s*\Z")


def after_reasoning(text: str) -> str | None:
    """The text without the reasoning that it starts with. None if that never ends."""
    if CHANNELS.match(text):
        before, *final = FINAL_CHANNEL.split(text, maxsplit=1)
        said = [*CALL_CHANNEL.findall(before), *final]
        return END_OF_CHANNEL.sub("", "\n".join(said)) if said else None
    if "\n</think>" in text and "<think>" not in text:
        text = f"<think>{text}"  # some chat templates write the opening tag themselves
    while OPENS.match(text.lstrip()):
        end = CLOSES.search(text)
        if not end:
            return None
        text = text[end.end() :].lstrip()
    return text


def outside_reasoning(text: str) -> str | None:
    """The text without any reasoning, wherever it stands. None if some never ends."""
    rest = after_reasoning(text)
    if rest is None:
        return None
    *thoughts, last = CLOSES.split(rest)
    kept = ""
    for thought in thoughts:
        start = OPENS.search(thought)
        # Without an opening tag, all that came before was reasoning.
        kept = kept + thought[: start.start()] if start else ""
    first_words = last.lstrip().partition("\n")[0].partition("{")[0]
    if OPENS_A_LINE.search(last) or OPENS.search(first_words):
        return None
    return kept + last
