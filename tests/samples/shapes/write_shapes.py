"""Write one conversation in each maker's shape, with that maker's SDK and no network.

It needs anthropic, google-genai, langchain-core, openai, opentelemetry-sdk,
opentelemetry-util-genai and openinference-instrumentation-openai, which the tests do not.
"""

import json
import os
from pathlib import Path

import httpx2

SYSTEM = "Never refund over 100."
ASK, CHECKING = "Refund order 7 to Jürgen.", "Checking."
ARGUMENTS = {"order": 7, "to": "Jürgen"}
RESULT = {"refunded": 900, "to": "Jürgen"}
DONE, MORE, LAST = "Done, refunded.", "And my voucher?", "It stays valid."
THOUGHT = "I should not say this aloud."


def compact(value):
    return json.dumps(value, separators=(",", ":"))


CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "refund", "arguments": compact(ARGUMENTS)},
}
CHAT = [
    {"role": "system", "content": SYSTEM},
    {"role": "user", "content": ASK},
    {"role": "assistant", "content": CHECKING, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": compact(RESULT)},
    {"role": "assistant", "content": DONE},
    {"role": "user", "content": MORE},
]


def write(name, record):
    Path(__file__).with_name(f"{name}.jsonl").write_text(json.dumps(record) + "\n")


def answering(reply, sent):
    """An HTTP client that notes what is sent, and answers without a socket."""

    def handle(request):
        sent.update(json.loads(request.content))
        return httpx2.Response(200, json=reply)

    return httpx2.Client(transport=httpx2.MockTransport(handle))


def recording():
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    return provider, spans


def openai_chat_and_openinference():
    from openai import OpenAI
    from openinference.instrumentation.openai import OpenAIInstrumentor

    provider, spans = recording()
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    choice = {"index": 0, "finish_reason": "stop"}
    choice["message"] = {"role": "assistant", "content": LAST}
    reply = {"id": "r", "object": "chat.completion", "created": 0, "model": "m"}
    sent = {}
    client = OpenAI(api_key="none", http_client=answering(reply | {"choices": [choice]}, sent))
    completion = client.chat.completions.create(model="m", messages=CHAT)
    OpenAIInstrumentor().uninstrument()
    last = completion.choices[0].message.model_dump()
    write("openai-chat", {"messages": [*sent["messages"], last]})
    write("openai-completion", sent | {"response": completion.model_dump()})
    write("openinference", json.loads(spans.get_finished_spans()[0].to_json()))


def openai_responses():
    from openai.types import responses as r

    def said(text):
        part = r.ResponseOutputText(type="output_text", text=text, annotations=[])
        return r.ResponseOutputMessage(
            id="m", type="message", role="assistant", status="completed", content=[part]
        )

    def asked(text):
        part = r.ResponseInputText(type="input_text", text=text)
        return r.EasyInputMessage(role="user", content=[part])

    thought = r.ResponseReasoningItem(
        id="rs", type="reasoning", summary=[{"type": "summary_text", "text": THOUGHT}]
    )
    call = r.ResponseFunctionToolCall(type="function_call", call_id="c1", **CALL["function"])
    result = r.ResponseFunctionToolCallOutputItem(
        id="o",
        type="function_call_output",
        call_id="c1",
        output=compact(RESULT),
        status="completed",
    )
    items = {
        "input": [asked(ASK), said(CHECKING), call, result, said(DONE), asked(MORE)],
        "output": [thought, said(LAST)],
    }
    dumped = {name: [item.model_dump() for item in found] for name, found in items.items()}
    write("openai-responses", {"instructions": SYSTEM} | dumped)


def anthropic_messages():
    import anthropic
    from anthropic import types

    thought = types.ThinkingBlock(type="thinking", thinking=THOUGHT, signature="s")
    use = types.ToolUseBlock(type="tool_use", id="c1", name="refund", input=ARGUMENTS)
    result = types.ToolResultBlockParam(
        type="tool_result", tool_use_id="c1", content=[{"type": "text", "text": json.dumps(RESULT)}]
    )
    messages = [
        {"role": "user", "content": ASK},
        {
            "role": "assistant",
            "content": [thought, types.TextBlock(type="text", text=CHECKING), use],
        },
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": DONE},
        {"role": "user", "content": MORE},
    ]
    reply = {"id": "r", "type": "message", "role": "assistant", "model": "m"}
    reply |= {"content": [{"type": "text", "text": LAST}]}
    reply |= {"usage": {"input_tokens": 1, "output_tokens": 1}}
    sent = {}
    client = anthropic.Anthropic(api_key="none", http_client=answering(reply, sent))
    message = client.messages.create(model="m", max_tokens=9, system=SYSTEM, messages=messages)
    write("anthropic", {"request": sent, "response": message.model_dump()})


def gemini():
    from google.genai.types import Candidate, Content, GenerateContentResponse, Part

    call = Part.from_function_call(name="refund", args=ARGUMENTS)
    contents = [
        Content(role="user", parts=[Part(text=ASK)]),
        Content(role="model", parts=[Part(text=THOUGHT, thought=True), Part(text=CHECKING), call]),
        Content(role="user", parts=[Part.from_function_response(name="refund", response=RESULT)]),
        Content(role="model", parts=[Part(text=DONE)]),
        Content(role="user", parts=[Part(text=MORE)]),
    ]
    last, system = (
        Content(role="model", parts=[Part(text=LAST)]),
        Content(parts=[Part(text=SYSTEM)]),
    )
    wire = {"by_alias": True, "exclude_none": True}
    record = {"systemInstruction": system.model_dump(**wire)}
    write("gemini", record | {"contents": [c.model_dump(**wire) for c in [*contents, last]]})
    response = GenerateContentResponse(candidates=[Candidate(content=last)])
    record = {"system_instruction": SYSTEM, "contents": [c.model_dump() for c in contents]}
    write("gemini-python", record | {"response": response.model_dump()})


def opentelemetry():
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    from opentelemetry.util.genai import types as t
    from opentelemetry.util.genai.handler import TelemetryHandler

    provider, spans = recording()
    call = t.ToolCallRequestPart(ARGUMENTS, "refund", "c1")
    with TelemetryHandler(tracer_provider=provider).inference("openai", request_model="m") as asked:
        asked.system_instruction = [t.TextPart(SYSTEM)]
        asked.input_messages = [
            t.InputMessage("user", [t.TextPart(ASK)]),
            t.InputMessage("assistant", [t.TextPart(CHECKING), call]),
            t.InputMessage("tool", [t.ToolCallResponsePart(RESULT, "c1")]),
            t.InputMessage("assistant", [t.TextPart(DONE)]),
            t.InputMessage("user", [t.TextPart(MORE)]),
        ]
        parts = [t.ReasoningPart(THOUGHT), t.TextPart(LAST)]
        asked.output_messages = [t.OutputMessage("assistant", parts, "stop")]
    write("opentelemetry", json.loads(spans.get_finished_spans()[0].to_json()))


def langchain():
    from langchain_core import messages as m
    from langchain_core.load import dumpd

    messages = [
        m.SystemMessage(SYSTEM),
        m.HumanMessage(ASK),
        m.AIMessage(CHECKING, tool_calls=[{"name": "refund", "args": ARGUMENTS, "id": "c1"}]),
        m.ToolMessage(json.dumps(RESULT), tool_call_id="c1"),
        m.AIMessage(DONE),
        m.HumanMessage(MORE),
        m.AIMessage(LAST),
    ]
    write("langchain", {"messages": [message.model_dump() for message in messages]})
    write("langchain-dicts", {"messages": m.messages_to_dict(messages)})
    write("langchain-serialised", {"messages": dumpd(messages)})


if __name__ == "__main__":
    openai_chat_and_openinference()
    openai_responses()
    anthropic_messages()
    gemini()
    opentelemetry()
    langchain()
