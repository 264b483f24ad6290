"""Laying a case out loses and changes nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from workbench.model.conversation import said_in, tool_calls
from workbench.model.turns import count_turns
from workbench.views.layout import laid_out
from workbench.views.texts import texts


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ('{"a": 1.50, "a": "1.50", "b": null}', 'a: 1.50\na: "1.50"\nb: null'),
        ('[{"x": [1, 2], "y": {}}, " padded"]', '- x: [1, 2]\n  y: {}\n- " padded"'),
        ('{"t": "Gr\\u00f6\\u00dfe\\nzwei", "l": ["a, b"]}', "t: Größe\n  zwei\nl:\n  - a, b"),
        ('{"cut": "off', None),
        ("[" * 5000 + "]" * 5000, None),
    ],
    ids=range(5),
)
def test_json_is_laid_out_as_it_was_written(text, layout):
    assert laid_out(text) == layout


words = st.text("abcäß", min_size=1, max_size=5) | st.integers()
documents = st.recursive(words, lambda inner: st.lists(inner) | st.dictionaries(words, inner))


def leaves(value):
    if isinstance(value, dict):
        return [leaf for key, inner in value.items() for leaf in (str(key), *leaves(inner))]
    return [leaf for inner in value for leaf in leaves(inner)] if type(value) is list else [value]


@given(documents)
def test_every_key_and_value_stays_in_its_order(document):
    rest = laid_out(json.dumps([document]))
    for leaf in map(str, leaves(document)):
        assert leaf in rest
        rest = rest.partition(leaf)[2]


def test_every_message_and_call_of_real_traces_is_shown(project, real_data):
    workbench.import_files(project, real_data / "airline-traces.jsonl")
    for case, _ in workbench.results(project):
        quotes, log = list(texts(case)), case.log()
        assert max(quote.turn for quote in quotes) == count_turns(case)
        said = [said_in(message) for message in log if message["role"] in ("user", "assistant")]
        assert [q.text for q in quotes if q.role in ("user", "app")] == list(filter(None, said))
        called = [name for message in log for name, _ in tool_calls(message)]
        assert [q.text.split()[1] for q in quotes if q.role == "call"] == called
        assert sum(q.role == "result" for q in quotes) == sum(m["role"] == "tool" for m in log)


def test_each_result_stands_under_its_own_call(project):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("pay", "ask")]
    results = [{"role": "tool", "tool_call_id": name, "content": name} for name in ("ask", "pay")]
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}]
    workbench.import_files(project, [{"messages": messages + results}])
    ((case, _),) = workbench.results(project)
    assert [quote.text for quote in texts(case)] == ["Hi", "→ pay", "← pay", "→ ask", "← ask"]
