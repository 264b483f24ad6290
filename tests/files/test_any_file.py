"""Whatever a file holds, reading it gives a result or our own error."""

import copy
import csv
import io
import json
import tomllib
from pathlib import Path

import openpyxl
import pytest
import tomlkit
from hypothesis import example, given, settings
from hypothesis import strategies as st

import workbench
from workbench.files.bundled import bundled
from workbench.files.fields import EXPORTED, SYNONYMS

SAMPLES = Path(__file__).parents[1] / "samples"
NAMES = st.sampled_from(
    [*SYNONYMS, *EXPORTED, "label_anna", "role", "content", "type", "messages", "rater", ""]
)
WORDS = [
    "pass",
    "0",
    "1",
    "2,5",
    "a",
    "tie",
    "",
    "scores",
    "pair",
    "[]",
    "{}",
    "[{}]",
    "{'a': 1}",
    "1e999",
    "app_crash",
]
SCALARS = st.sampled_from(WORDS) | st.text(max_size=8) | st.booleans() | st.integers() | st.floats()
VALUES = st.recursive(
    SCALARS | st.none(),
    lambda v: st.lists(v, max_size=2) | st.dictionaries(NAMES, v, max_size=3),
    max_leaves=4,
)
RECORDS = st.lists(st.dictionaries(NAMES, VALUES, max_size=5), min_size=1, max_size=3)
OPTIONS = st.sampled_from(
    [{}, {"threshold": 0.5}, {"scale": (0, 5)}, {"map": {"output": "input.0"}}]
)
RUBRICS = st.sampled_from([None, None, "gift-quality", "pairwise"])
EXPORT = json.loads("""{
    "id": "1", "input": [{"role": "user", "content": "Q"}], "output": "A", "verdict": "pass", "reason": "Fine",
    "overall": 8, "scores": {"style": 8}, "checks": {"short": ""}, "flags": ["sum"], "thresholds": {"overall": 7},
    "labels": [{"rater": "anna", "overall": 7, "scores": {"style": 7}, "created": "2025-03-01T08:00:00Z", "home": "h"}],
    "label_anna": 7, "rubric_used": "mine", "rubric_version": "v", "rubric_kind": "scores", "scale": [0, 10],
    "judge": "j", "judge_key": "k", "models": ["m"], "metadata": {"id": 1}, "workbench_format": 1
}""")


def assert_read_or_refused(project, name, content, rubric=None, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with project.scratch() as scratch:
        try:
            summary = workbench.import_files(
                scratch, name, rubric=rubric, reading=workbench.Reading(**options)
            )
        except workbench.WorkbenchError as error:
            assert str(error).startswith(name)
            assert not scratch.runs()
        else:
            assert workbench.export(scratch, "out.csv").cases == summary.cases > 0


def changed(data, document, values):
    """The document with one value replaced, at any depth."""
    document = part = copy.deepcopy(document)
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (part[key] and isinstance(part[key], dict | list) and data.draw(st.integers(0, 5))):
            part[key] = data.draw(values)
            return document
        part = part[key]


def damaged(data, content):
    place = data.draw(st.integers(0, len(content)))
    return (
        content[:place]
        + data.draw(st.binary(max_size=4))
        + content[place + data.draw(st.integers(0, 4)) :]
    )


@given(
    st.sampled_from(["a.csv", "a.tsv", "a.json", "a.jsonl", "a.xlsx", "a.eval"]),
    st.sampled_from([b"", b"input,output\n", b"\xff\xfe", b'{"output": ']),
    st.binary(max_size=40) | st.text('a,;\t"\r\n{}[]:\x00').map(str.encode),
)
def test_any_bytes(project, name, start, rest):
    assert_read_or_refused(project, name, start + rest)


@given(RECORDS, st.booleans(), RUBRICS, OPTIONS)
@example([{"tags": [], "input": None}], False, None, {})
def test_any_records(project, records, as_lines, rubric, options):
    content = "\n".join(map(json.dumps, records)) if as_lines else json.dumps(records[0])
    assert_read_or_refused(project, "a.json", content, rubric, **options)


@given(RECORDS, RUBRICS, OPTIONS)
def test_any_table(project, records, rubric, options):
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list({name: None for record in records for name in record} | {"output": None})
    )
    writer.writeheader()
    writer.writerows(records)
    assert_read_or_refused(project, "a.csv", text.getvalue(), rubric, **options)


@given(st.data())
def test_any_change_to_an_export(project, data):
    assert_read_or_refused(project, "a.jsonl", json.dumps(changed(data, EXPORT, VALUES)))


@pytest.mark.parametrize("name", ["promptfoo.json", "inspect.json", "deepeval_run.json"])
@settings(max_examples=25)
@given(data=st.data())
def test_any_change_to_another_tool_s_file(project, name, data):
    document = json.loads((SAMPLES / name).read_bytes())
    assert_read_or_refused(project, name, json.dumps(changed(data, document, VALUES)))


@pytest.fixture
def archives():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["output"])
    book.active.append(["A"])
    book.save(file)
    return {"a.xlsx": file.getvalue(), "a.eval": (SAMPLES / "inspect.eval").read_bytes()}


@given(st.sampled_from(["a.xlsx", "a.eval"]), st.randoms(use_true_random=False))
def test_any_damage_to_an_archive(project, archives, name, random):
    content = bytearray(archives[name])
    content[int(random.random() * (len(content) - 1))] ^= random.randint(1, 255)
    assert_read_or_refused(project, name, bytes(content))


@settings(max_examples=150)
@given(st.sampled_from(sorted(bundled("rubrics").glob("*.toml"))), st.booleans(), st.data())
def test_any_change_to_a_rubric(project, shipped, by_bytes, data):
    content = shipped.read_bytes()
    values = (
        SCALARS
        | st.lists(SCALARS, max_size=2)
        | st.dictionaries(st.text("a0", min_size=1), SCALARS, max_size=1)
    )
    if by_bytes:
        content = damaged(data, content)
    else:
        content = tomlkit.dumps(changed(data, tomllib.loads(content.decode()), values)).encode()
    Path("a.toml").write_bytes(content)
    try:
        assert len(project.rubric("a.toml").rubric.use.version) == 10
    except workbench.WorkbenchError as error:
        assert str(error).startswith("a.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_rubric_saved_on_windows_keeps_its_version(project, encoding):
    source = (bundled("rubrics") / "kernaussage.toml").read_text(encoding="utf-8")
    Path("a.toml").write_bytes(source.replace("\n", "\r\n").encode(encoding))
    assert project.rubric("a.toml").rubric.version == project.rubric("kernaussage").rubric.version
