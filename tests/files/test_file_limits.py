"""Beyond a limit a file is refused before it is loaded."""

import json
import struct
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pytest

import workbench
from workbench.files import limits

MANUAL = Path(__file__).parents[2] / "docs" / "limits.md"


def grown(name, start, size):
    """A file that takes no room on the disk."""
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(size)
    return name


def test_a_long_cell_is_read(read):
    assert read("a.csv", "output\n" + "x" * limits.MB).pick("output") == ["x" * limits.MB]


@pytest.mark.parametrize(
    ("name", "template"), [("a.csv", "input,output\nQ,%s"), ("a.jsonl", '\n{"output": "%s"}')]
)
def test_a_cell_over_the_limit(refused, name, template):
    message = refused(name, template % ("x" * (limits.CELL_CHARACTERS + 1)))
    assert message.startswith(f"{name}, row 2") and "over the limit of 16 MB" in message


def test_a_line_over_the_limit(refused):
    name = grown("a.csv", b"\xef\xbb\xbfoutput\n", limits.LINE_CHARACTERS + 100)
    assert "a line is over the limit of 64 MB" in refused(name, None)


@pytest.mark.parametrize("name", ["a.json", "a.xlsx"])
def test_a_file_that_is_read_whole_and_over_the_limit(refused, name):
    grown(name, b"\xef\xbb\xbf[\n{},\n", limits.WHOLE_FILE_BYTES + 1)
    assert "over the limit of 256 MB. Save it as" in refused(name, None)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.unix
def test_nesting(read, refused, name):
    def nested(depth):
        return '{"output": "A", "deep": ' + "[" * depth + "]" * depth + "}"

    assert read(name, nested(limits.NESTING_DEPTH - 5)).pick("output") == ["A"]
    for depth in (limits.NESTING_DEPTH + 5, 100_000):
        assert "nested deeper than the limit of 200 levels" in refused(name, nested(depth))


def test_a_cell_that_is_too_deep_or_too_long_to_be_a_list_stays_text(read):
    cells = [
        "['a', " + "[" * 100_000 + "]" * 100_001,
        "[" + "'a'," * limits.PYTHON_LITERAL_CHARACTERS + "]",
    ]
    assert (
        read("a.tsv", "input\tcontext\n" + "".join(f"Q\t{cell}\n" for cell in cells)).pick(
            "context"
        )
        == cells
    )


@pytest.mark.parametrize("name", ["a.xlsx", "a.eval"])
def test_an_archive_that_unpacks_to_over_the_limit(refused, folder, name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("header.json", "{}")
    data = bytearray((folder / name).read_bytes())
    struct.pack_into(
        "<I", data, data.index(b"PK\x01\x02") + 24, limits.UNPACKED_BYTES + 1
    )  # the declared size
    assert "1024 MB" in refused(name, bytes(data))


def test_a_stray_cell_in_a_sheet_s_far_corner(refused):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "output", "stray"
    book.save("a.xlsx")
    assert "a sheet spans over 2,000,000 cells" in refused("a.xlsx", None)


def test_a_rubric_over_the_limit(cli):
    assert "over the limit of 1 MB" in cli(
        "rubric", "show", grown("a.toml", b"#", limits.SETTINGS_BYTES + 1), code=2
    )


def test_an_import_holds_only_a_few_rows_at_a_time(project, folder):
    rows = (json.dumps({"output": "x" * 1000, "label": 1}) + "\n" for _ in range(10_000))
    (folder / "big.jsonl").write_text("".join(rows))
    (folder / "small.jsonl").write_text('{"output": "loads the modules"}')
    workbench.import_files(project, "small.jsonl")
    tracemalloc.start()
    summary = workbench.import_files(project, "big.jsonl")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary.cases == 10_000
    assert peak < (folder / "big.jsonl").stat().st_size / 2


def test_the_manual_states_the_limits():
    sizes = [
        limits.CELL_CHARACTERS,
        limits.LINE_CHARACTERS,
        limits.WHOLE_FILE_BYTES,
        limits.UNPACKED_BYTES,
    ]
    stated = [
        *(f"{size // limits.MB} MB" for size in sizes),
        f"{limits.NESTING_DEPTH} ",
        f"{limits.SHEET_CELLS:,}",
    ]
    assert [limit for limit in stated if limit not in MANUAL.read_text(encoding="utf-8")] == []
