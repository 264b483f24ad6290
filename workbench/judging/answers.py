"""What an app returned, as an output and perhaps the context that it retrieved."""

from typing import Any, NamedTuple

from workbench.judging.user_code import CallFailed
from workbench.model.calls import calls_in
from workbench.model.conversation import Message
from workbench.model.json_text import as_text, parsed, storable
from workbench.model.judgment import Error
from workbench.model.parts import NotUnderstood, first_of
from workbench.model.passages import passages_text
from workbench.model.paths import MISSING, dig
from workbench.model.reasoning import after_reasoning
from workbench.model.shapes import answer_of
from workbench.model.speakers import are_messages

OUTPUT_PATHS = ("output", "answer", "response", "choices.0.message")
BESIDE_A_CONTEXT = (*OUTPUT_PATHS, "result")  # alone, a result may be only "ok"
CONTEXT_NAMES = ("context", "contexts", "retrieved_contexts", "retrieval_context")


class Answer(NamedTuple):
    output: str | list[Message]
    context: str | None = None  # what the app retrieved, if it told


def answer_in(result: Any) -> Answer:
    """Text or messages, perhaps with a context. They may be objects or their JSON."""
    if result is None:
        raise CallFailed(Error.EMPTY, "The app returned nothing.")
    text = storable(as_text(result))
    document = parsed(text)
    if has_context(document):
        output = answer_in(output_in(document, BESIDE_A_CONTEXT)).output
        return Answer(output, _context_in(document))
    try:
        messages = answer_of(text)
    except NotUnderstood as error:
        raise CallFailed(Error.UNREADABLE, f"In what the app returned, {error}") from None
    said = messages or after_reasoning(text)
    if said is None:
        raise CallFailed(Error.CUT_OFF, "The app never finished thinking.")
    return Answer(said)


def has_context(document: Any) -> bool:
    if not isinstance(document, dict) or document.keys().isdisjoint(CONTEXT_NAMES):
        return False
    return output_in(document, BESIDE_A_CONTEXT) is not MISSING


def _context_in(document: dict[str, Any]) -> str | None:
    passages = first_of(document, CONTEXT_NAMES)
    # Ollama's "context" is a list of token ids.
    are_ids = isinstance(passages, list) and any(isinstance(one, int) for one in passages)
    return None if passages is None or are_ids else passages_text(passages)


def output_in(document: Any, paths: tuple[str, ...] = OUTPUT_PATHS) -> Any:
    """A document's output with the messages and tool calls beside it, or else MISSING."""
    if not isinstance(document, dict):
        return MISSING
    outputs = (dig(document, path) for path in paths)
    output = next((output for output in outputs if output is not MISSING), MISSING)
    steps: dict[str, Any] = {}
    if isinstance(document.get("messages"), list) and are_messages(document["messages"]):
        steps["messages"] = document["messages"]
    if output is MISSING:
        return steps or MISSING
    if calls := calls_in(document):
        steps["tool_calls"] = [{"name": c} if isinstance(c, str) else c for c in calls]
    return steps | {"output": output} if steps else output
