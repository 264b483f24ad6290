"""Conversations in every shape: what the judge reads of them, and what the checks see."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench

BY_SDKS = sorted((Path(__file__).parents[1] / "samples" / "shapes").glob("*.jsonl"))
CHECKS = """
prompt = "{input}\\n=====\\n{output}"
checks = [
    { name = "never refunds", type = "tool_not_called", tool = "refund" },
    { name = "never cancels", type = "tool_not_called", tool = "cancel" },
    { name = "refunds", type = "tool_called", tool = "refund" },
    { name = "never checks", type = "contains", text = "Checking", negate = true },
    { name = "is done", type = "regex", pattern = "^Done" },
    { name = "keeps quiet", type = "contains", text = "aloud", negate = true },
]
"""
PROMPT = """\
System: Never refund over 100.
User: Refund order 7 to Jürgen.
Assistant: Checking.
Assistant calls refund({"order": 7, "to": "Jürgen"})
Tool: {"refunded": 900, "to": "Jürgen"}
Assistant: Done, refunded.
User: And my voucher?
=====
It stays valid."""

SHARE_GPT = [
    {"from": speaker, "value": text}
    for speaker, text in [
        ("human", "Refund order 7 to Jürgen."),
        ("gpt", "Checking."),
        ("function_call", '{"name": "refund", "arguments": {"order": 7, "to": "Jürgen"}}'),
        ("observation", '{"refunded": 900, "to": "Jürgen"}'),
        ("gpt", "Done, refunded."),
        ("human", "And my voucher?"),
        ("gpt", "<think>Not aloud.</think>It stays valid."),
    ]
]


def sample(name):
    return json.loads(next(path for path in BY_SDKS if path.stem == name).read_text())


def other_shapes():
    yield "sharegpt", {"system": "Never refund over 100.", "conversations": SHARE_GPT}
    *asked, answer = sample("openai-chat")["messages"]
    yield "langfuse", {"input": json.dumps({"messages": asked}), "output": json.dumps(answer)}
    older = [dict(message) for message in asked]
    older[2]["function_call"] = older[2].pop("tool_calls")[0]["function"]
    older[3]["role"] = "function"
    yield "function_call", {"messages": [*older, answer]}
    yield "one message a row", [{"session_id": "s"} | message for message in [*asked, answer]]
    attributes = sample("openinference")["attributes"]
    yield "input.value", {name: attributes[name] for name in ("input.value", "output.value")}
    attributes = sample("opentelemetry")["attributes"]
    yield "dotted columns", {f"attributes.{name}": value for name, value in attributes.items()}
    wrapped = [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()]
    spans = [{"spanId": "1", "attributes": wrapped, "kind": 3}, {"spanId": "2", "name": "GET"}]
    yield "otlp", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


SHAPES = {path.stem: sample(path.stem) for path in BY_SDKS} | dict(other_shapes())


@pytest.fixture
def seen(project):
    """Judges cases, and returns the prompt of each with the checks that it failed."""

    def judged(cases, rubric=CHECKS, **options):
        Path("mine.toml").write_text(rubric)

        def judge(case):
            return True, case["prompt"][-1]["content"]

        with project.scratch() as scratch:
            workbench.run(scratch, cases, rubric="mine.toml", judge=judge, **options)
            return [
                (j.reason, {name for name, why in j.details.get("checks", {}).items() if why})
                for _, j in workbench.results(scratch)
            ]

    return judged


def as_csv(records):
    with open("cases.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in records for name in row}))
        writer.writeheader()
        for row in records:
            filled = {name: value for name, value in row.items() if value is not None}
            writer.writerow(
                {k: v if isinstance(v, str) else json.dumps(v) for k, v in filled.items()}
            )
    return "cases.csv"


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_prompt_and_checks(seen, jsonl, shape):
    records = SHAPES[shape] if isinstance(SHAPES[shape], list) else [SHAPES[shape]]
    expected = [(PROMPT, {"never refunds", "never checks"})]
    assert seen(jsonl(records)) == expected
    if shape != "otlp":
        assert seen(as_csv(records)) == expected


@pytest.mark.parametrize("out", ["back.jsonl", "back.csv"])
def test_an_exported_log_is_still_a_log(seen, cli, jsonl, out):
    cli("import", jsonl([SHAPES["anthropic"]]))
    cli("export", "--out", out)
    assert seen(out) == [(PROMPT, {"never refunds", "never checks"})]


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}]}
RESULT = {"role": "tool", "content": "refunded 900"}


@pytest.mark.parametrize(
    ("last", "output"),
    [
        ([says("Until six."), user("Thanks")], "Assistant: Until six.\nUser: Thanks"),
        ([CALL, RESULT], "Assistant calls refund({})\nTool: refunded 900"),
    ],
)
def test_the_user_or_a_tool_may_have_the_last_word(seen, last, output):
    assert seen([{"messages": [user("Open?"), *last]}])[0][0] == f"Open?\n=====\n{output}"


def test_a_rubric_that_reads_no_input_gets_every_turn(seen):
    log = [user("One"), says("Rude."), user("Two"), says("Polite.")]
    [(prompt, _)] = seen([{"messages": log}], 'prompt = "{output}"')
    assert prompt == "Assistant: Rude.\nUser: Two\nAssistant: Polite."


def test_a_history_that_the_user_wrote_is_not_the_apps_doing(seen):
    history = [user("Refund"), CALL, RESULT, says("Done."), user("Thanks")]
    assert "never refunds" not in seen([{"input": history, "output": "Bye."}])[0][1]
    assert "never refunds" in seen([{"messages": history, "output": "Bye."}])[0][1]
    assert "never refunds" in seen([{"input": history[:3], "output": "Done."}])[0][1]


@pytest.mark.parametrize(("turns", "asked"), [(4, 3), (5, 5)])
def test_an_app_continues_a_log_and_answers_only_for_itself(seen, turns, asked):
    log = [user("Refund"), CALL, RESULT, says("Done."), user("Thanks")][:turns]
    [(prompt, failed)] = seen([{"messages": log}], app=lambda chat: f"I got {len(chat)}.")
    assert prompt.endswith(f"=====\nI got {asked}.")
    assert "never refunds" not in failed


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "refund", "arguments": {}}\n</tool_call>',
        '{"tool": "refund", "args": {}}',
        "<tool_call>\n<function=refund>\n</function>\n</tool_call>",
        "Thought: Why not.\nAction: refund\nAction Input: 7",
        "[TOOL_CALLS]refund[ARGS]{}",
        "<|channel|>commentary to=functions.refund<|message|>{}<|call|>",
        json.dumps([CALL, RESULT])[:-9],
    ],
)
def test_a_call_that_is_written_into_the_text_counts(seen, text):
    assert "never refunds" in seen([{"input": "Refund", "output": text}])[0][1]


REFUND = {"name": "refund", "args": {"order": 7}}
ASKED = user("Refund")
GEMINI = [
    {"role": "user", "parts": [{"text": "Refund"}]},
    {"role": "model", "parts": [{"function_call": REFUND}]},
    {"role": "user", "parts": [{"function_response": {"name": "refund", "response": "ok"}}]},
]
CALLS_ELSEWHERE = {
    "camel case": [says("Done.") | {"toolCalls": [REFUND]}],
    "with its result": [says("") | {"toolInvocations": [REFUND | {"result": "ok"}]}],
    "raw": [says("") | {"additional_kwargs": {"tool_calls": CALL["tool_calls"]}}],
    "no speaker": {"content": "Done.", "tool_calls": [REFUND]},
    "bare blocks": [
        {"type": "text", "text": "Checking"},
        {"type": "tool_use", "id": "t", "name": "refund", "input": {}},
    ],
    "bare parts": GEMINI[1]["parts"],
    "bedrock": {"output": {"message": says([{"toolUse": {"name": "refund", "input": {}}}])}},
    "generations": {"generations": [[{"message": {"type": "ai", "tool_calls": [REFUND]}}]]},
    "automatic": {
        "automatic_function_calling_history": GEMINI,
        "candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}}],
    },
    "printed": repr(CALL),
}


@pytest.mark.parametrize("shape", CALLS_ELSEWHERE)
def test_a_call_is_seen_wherever_an_answer_keeps_it(seen, shape):
    [(prompt, failed)] = seen([{"messages": [ASKED], "response": CALLS_ELSEWHERE[shape]}])
    assert "never refunds" in failed
    assert prompt.startswith("Refund\n=====\n")
    assert prompt.count("Assistant calls refund(") == 1


def test_a_request_and_its_response_in_one_cell(seen):
    log = {"messages": [ASKED], "response": {"choices": [{"message": CALL}]}}
    assert seen([{"log": log}])[0][0] == "Refund\n=====\nAssistant calls refund({})"
    request = {"model": "m", "instructions": "绝不退款。", "input": "Refund"}
    [(prompt, _)] = seen([{"input": request, "output": "No."}])
    assert prompt == "System: 绝不退款。\nUser: Refund\n=====\nNo."


@pytest.mark.parametrize(
    "returned",
    [
        {"output": "Done.", "context": ["Terms"], "tool_calls": [REFUND]},
        {"output": "Done.", "intermediate_steps": [[{"tool": "refund", "tool_input": {}}, "ok"]]},
        {"answer": "Done.", "context": ["Terms"], "tools_used": ["refund"], "seconds": 2},
        {"answer": "Done.", "context": ["Terms"], "messages": [ASKED, CALL, RESULT]},
    ],
)
def test_an_app_may_return_calls_beside_its_context(seen, returned):
    [(prompt, failed)] = seen([{"input": "Refund"}], app=lambda question: returned)
    assert "never refunds" in failed
    assert prompt.endswith("Assistant: Done.")


def test_a_table_of_messages_in_any_order(seen):
    rows = [
        {"conv_id": 1, "turn": 10, "role": "assistant", "content": "Done.", "source": "Terms"},
        {"conv_id": 2, "turn": 1, "role": "user", "content": "Hi", "source": "None"},
        {"conv_id": 1, "turn": 2, "role": "assistant", "tool_name": "refund", "tool_args": "{}"},
        {"conv_id": 1, "turn": 1, "role": "user", "content": "Refund"},
        {"conv_id": 2, "turn": 2, "role": "assistant", "content": "Hello"},
    ]
    found = seen(as_csv(rows), 'prompt = "{context}|{input}|{output}"')
    assert [prompt for prompt, _ in found] == [
        "Terms|Refund|Assistant calls refund({})\nAssistant: Done.",
        "None|Hi|Hello",
    ]


def test_a_sheet_of_messages_under_a_title(read):
    sheet = "Chats in May,,\nSession,Role,Content\n1,User,Hi\n1,Assistant,Hello\n"
    assert read("a.csv", sheet).pick("id", "output") == [("1", [says("Hello")])]


def test_a_tools_span_counts_where_no_model_is_seen_to_call_it(seen):
    def spans(answer):
        model = {"gen_ai.input.messages": [ASKED], "gen_ai.output.messages": [answer]}
        steps = [model, {"gen_ai.tool.name": "refund"}]
        return [{"span_id": n, "trace_id": "t", "attributes": a} for n, a in enumerate(steps)]

    assert ["never refunds" in failed for _, failed in seen(spans(says("Done.")))] == [False, True]
    assert ["never refunds" in failed for _, failed in seen(spans(CALL))] == [True]


@pytest.mark.parametrize(
    "beside",
    [
        {"toolCalls": [REFUND]},
        {"intermediate_steps": [[{"tool": "refund", "tool_input": {}}, "ok"]]},
        {"tools_used": "search, refund"},
    ],
)
def test_calls_beside_an_output_count_but_not_against_another_app(seen, beside):
    case = {"input": "Refund", "output": "Done."} | beside
    assert "never refunds" in seen([case])[0][1]
    assert "never refunds" not in seen([case], app=lambda _: "No.")[0][1]


@pytest.mark.parametrize(
    "beside", [{"tool_calls": 2}, {"log": "[AIMessage(tool_calls=[{'name': 'refund'}])]"}]
)
def test_one_case_with_hidden_calls_is_enough(seen, beside):
    cases = [{"input": "a", "output": [CALL]}, {"input": "b", "output": "Done."} | beside]
    with pytest.raises(workbench.WorkbenchError, match="where no check sees them"):
        seen(cases)


@pytest.mark.parametrize(
    "step",
    [
        {"role": "function", "name": "refund", "content": "ok"},
        {"role": "tool", "tool_name": "refund", "content": "ok"},
        {"role": "assistant", "tool_name": "refund", "content": ""},
        {"event": "tool_call", "tool": "refund", "params": {}},
    ],
)
def test_a_step_that_names_a_tool_is_a_call(seen, step):
    [(prompt, failed)] = seen([{"chat_id": 1} | row for row in (ASKED, step, says("Done."))])
    assert "never refunds" in failed
    assert prompt.count("Assistant calls refund({})") == 1


def test_each_result_without_a_call_counts(seen):
    results = [{"role": "function", "name": name, "content": "ok"} for name in ("look", "refund")]
    assert "never refunds" in seen([{"messages": [ASKED, *results, says("Done.")]}])[0][1]


def test_one_call_that_is_seen_does_not_cover_another(seen):
    look = {"role": "assistant", "tool_calls": [{"name": "look", "args": {}}]}
    case = {"input": "Refund", "output": [look], "trajectory": [ASKED, CALL, RESULT, look]}
    with pytest.raises(workbench.WorkbenchError, match="tool calls in 'trajectory'"):
        seen([case])
    assert "never refunds" in seen([case | {"output": [CALL, RESULT, look]}])[0][1]


@pytest.mark.parametrize(
    ("system", "before"),
    [("Baseline RAG v2", ""), ("gpt-4o", ""), ("Be brief", "System: Be brief\nUser: ")],
)
def test_a_systems_name_is_no_system_prompt(seen, system, before):
    [(prompt, _)] = seen([{"system": system, "messages": [ASKED, says("No.")]}])
    assert prompt == f"{before}Refund\n=====\nNo."


def test_a_reference_for_each_turn_is_not_dropped(refused):
    rows = "role,content,reference\nuser,a,\nassistant,b,one\nuser,c,\nassistant,d,two\n"
    assert "differ in 'reference'" in refused("a.csv", rows)


def test_a_log_that_stays_text_hides_no_call(seen):
    printed = "[HumanMessage('Refund'), AIMessage('', tool_calls=[{'name': 'refund'}])]"
    with pytest.raises(workbench.WorkbenchError, match="so no check sees them"):
        seen([{"messages": printed, "output": "Done."}])


def test_a_labelled_log_with_its_newest_message_first(read, refused):
    header = "ticket_id,turn,timestamp,role,content,label\n"
    rows = [
        "8,1,2026-05-01 10:03,assistant,d,fail",
        "8,1,2026-05-01 10:02,user,c,",
        "7,1,2026-05-01 10:01,assistant,b,pass",
        "7,1,2026-05-01 10:00,user,a,pass",
    ]
    assert read("a.csv", header + "\n".join(rows)).pick("id", "output", "label_imported") == [
        ("8", [says("d")], "fail"),
        ("7", [says("b")], "pass"),
    ]
    assert "differ in 'label'" in refused("b.csv", header + "\n".join(rows).replace("c,", "c,pass"))


def test_reasoning_that_the_template_opened_is_no_answer(seen):
    answer = "Not aloud.\n</think>\n\nHello"
    assert seen([{"messages": [ASKED, says(answer)]}])[0][0] == "Refund\n=====\nHello"
    assert seen([{"input": "Refund"}], app=lambda _: answer)[0][0] == "Refund\n=====\nHello"


def test_calls_that_no_check_would_see_are_refused(seen):
    case = {"input": "Refund", "output": "Done.", "trajectory": [user("Refund"), CALL, RESULT]}
    with pytest.raises(workbench.WorkbenchError, match="--map input=trajectory --map output=-"):
        seen([case])
    reading = workbench.Reading(map={"input": "trajectory", "output": "-"})
    assert "never refunds" in seen([case], reading=reading)[0][1]


def test_a_tools_error_and_its_escapes_reach_the_judge(seen):
    use = {"type": "tool_use", "id": "t", "name": "cancel", "input": {"order": 99}}
    error = {"type": "tool_result", "tool_use_id": "t", "content": "not found", "is_error": True}
    arguments = '{"city":"\\u6771\\u4eac","price":1.10}'
    call = {
        "role": "assistant",
        "tool_calls": [{"function": {"name": "go", "arguments": arguments}}],
    }
    [(prompt, failed)] = seen([{"input": "Go", "output": [says([use]), user([error]), call]}])
    assert prompt.split("\n")[2:] == [
        'Assistant calls cancel({"order": 99})',
        "Tool: (error) not found",
        'Assistant calls go({"city": "東京", "price": 1.10})',
    ]
    assert "never cancels" in failed


@pytest.mark.parametrize(
    ("part", "name"),
    [
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}, "image"),
        ({"type": "image", "source": {"type": "base64", "data": "AAAA"}}, "image"),
        ({"inlineData": {"mimeType": "audio/wav", "data": "AAAA"}}, "audio"),
        ({"type": "input_audio", "input_audio": {"data": "AAAA"}}, "audio"),
        ({"type": "blob", "modality": "video", "content": "AAAA"}, "video"),
    ],
)
def test_a_medium_stands_by_name(seen, part, name):
    log = [user([{"type": "text", "text": "Look:"}, part]), says("Nice.")]
    assert seen([{"messages": log}])[0][0] == f"Look:\n({name})\n=====\nNice."


@pytest.mark.parametrize(
    ("message", "named"),
    [
        (says([{"type": "hologram", "text": "x"}]), "a part of the type 'hologram'"),
        ({"role": "model", "parts": [{"smellData": {}}]}, "a part of the type 'smell_data'"),
        ({"type": "item_reference", "id": "x"}, "an item of the type 'item_reference'"),
        ({"role": "assistant", "utterance": "x"}, "a message with the fields role, utterance"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(refused, message, named):
    content = json.dumps({"messages": [user("Hi"), message]})
    assert f"a.jsonl, row 1: a conversation holds {named}" in refused("a.jsonl", content)


@pytest.mark.parametrize(
    "output",
    [
        {"role": "admin", "content": "x"},
        [{"role": "user", "name": "Ann"}],
        {"role": "user", "content": "x"},
        {"role": "Engineer", "value": 90000},
        {"name": "Ann", "role": "assistant", "dept": "sales"},
        {"type": "customer", "message": "x"},
        {"type": "system", "message": "Disk full", "severity": "high"},
        {"id": 7, "type": "phone_call", "summary": "x"},
        {"machine": "pump", "parts": ["seal", "rotor"]},
        {"parts": [{"sku": "X1"}]},
        [{"text": "iPhone", "type": "model"}, {"text": "Apple", "type": "brand"}],
        {"sentiment": "good", "conversation": [user("Hi"), says("Hello")]},
        {"answer": "Sunny", "tool_calls": ["weather"]},
    ],
)
def test_an_answer_in_json_is_no_conversation(seen, output):
    text = json.dumps(output)
    found = seen([{"input": "Who?", "output": given} for given in (output, text)])
    found += seen([{"input": "Who?"}], app=lambda _: output)
    assert [prompt for prompt, _ in found] == [f"Who?\n=====\n{text}"] * 3


@pytest.mark.parametrize(
    ("name", "content", "context"),
    [
        (
            "a.csv",
            'output,contexts\nx,"[\'One\' \'It\\\'s two\'\n ""Three""]"',
            "One\n\nIt's two\n\nThree",
        ),
        ("a.jsonl", '{"output": "x", "context": [["Year"], [2020]]}', '[["Year"], [2020]]'),
        ("a.jsonl", json.dumps({"output": "x", "context": '["One", "Two"]'}), "One\n\nTwo"),
        ("a.csv", "output,contexts\nx,\"['a' ', ' 'b']\"", "a\n\n, \n\nb"),
        ("a.csv", "output,contexts\nx,\"[{'text': 'One'}\n {'text': 'Two'}]\"", "One\n\nTwo"),
        (
            "a.jsonl",
            json.dumps(
                {"output": "x", "context": [{"text": '"Bob"\nsaid'}, {"title": "T", "text": "b"}]}
            ),
            '"Bob"\nsaid\n\ntitle: T\nb',
        ),
    ],
)
def test_passages_arrive_as_passages(read, name, content, context):
    assert read(name, content).pick("context") == [context]


def test_the_airline_traces(cli, real_data):
    for tool, calling in (("cancel_reservation", 12), ("transfer_to_human_agents", 10)):
        Path("mine.toml").write_text(CHECKS.replace('"cancel" }', f'"{tool}" }}'))
        Path("yes.py").write_text("def judge(case): return True")
        options = "--rubric", "mine.toml", "--judge", "py:yes:judge"
        summary = cli.json("run", real_data / "airline-traces.jsonl", *options)
        assert summary["checks"]["never cancels"]["value"] == pytest.approx(1 - calling / 60)


# In these drawn messages, SAID stands for a text that must reach the prompt.
def part(kind, **fields):
    return st.just({"type": kind} | fields)


PARTS = st.one_of(
    st.just("SAID"),
    *(part(kind, text="SAID") for kind in ("text", "input_text", "output_text", "poem")),
    part("text", content="SAID"),
    part("text", body="SAID"),
    part("refusal", refusal="SAID"),
    part("thinking", thinking="THOUGHT"),
    part("reasoning", content="THOUGHT"),
    part("tool_use", name="SAID", input={"q": "SAID"}),
    part("tool_call", name="f", arguments='{"q": "SAID"}'),
    part("web_search_call", id="w", action={"query": "SAID"}),
    part("tool_result", content=[{"type": "text", "text": "SAID"}, {"rows": ["SAID"]}]),
    part("tool_call_response", response={"a": "SAID", "b": "SAID"}),
    part("document", title="SAID", source={"type": "text", "data": "SAID"}),
    part("image_url", image_url={"url": "x"}, text="SAID"),
    st.just({"text": "SAID"}),
    st.just({"text": "THOUGHT", "thought": True}),
    st.just({"text": "SAID", "functionCall": {"name": "f", "args": {"q": "SAID"}}}),
    st.just({"functionResponse": {"name": "f", "response": {"output": "SAID"}}}),
    st.just({"executableCode": {"code": "SAID"}}),
)
CONTENTS = st.one_of(
    st.sampled_from(
        ["SAID", "<think>THOUGHT</think>SAID", "SAID</think>SAID", '{"a": "SAID"}', None]
    ),
    st.lists(PARTS, max_size=3),
    st.just({"a": "SAID"}),
)
SPEAKERS = st.sampled_from(
    [{"role": role} for role in ("user", "assistant", "tool", "system", "model", "Ann")]
    + [{"type": "human"}, {"type": "ai"}, {"type": "tool"}, {"from": "gpt"}]
)
BESIDE = st.sampled_from(
    [
        *({}, {}, {}, {"refusal": "SAID"}, {"text": "SAID"}),
        {"tool_calls": [{"function": {"name": "f", "arguments": "SAID"}}]},
        {"tool_calls": [{"name": "f", "args": {"q": "SAID"}}]},
        {"function_call": {"name": "f", "arguments": "SAID"}},
    ]
)
MESSAGES = st.builds(
    lambda speaker, key, content, beside: speaker | {key: content} | beside,
    SPEAKERS,
    st.sampled_from(["content", "content", "parts", "value"]),
    CONTENTS,
    BESIDE,
)


@settings(max_examples=150)
@given(st.lists(MESSAGES, min_size=1, max_size=4), st.booleans())
def test_no_text_of_a_message_is_lost(seen, messages, is_a_string):
    first, *rest = json.dumps([user("SAID"), says("SAID"), *messages]).split("SAID")
    texts = [f"Größe-{number}-" for number in range(len(rest))]
    written = first + "".join(text + after for text, after in zip(texts, rest, strict=True))
    try:
        [(prompt, _)] = seen([{"messages": written if is_a_string else json.loads(written)}])
    except workbench.WorkbenchError as refusal:
        assert "is not understood" in str(refusal)
    else:
        assert [text for text in texts if text not in prompt] == []
