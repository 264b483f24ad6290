"""A file as people really save it gives the clean file's result."""

import csv
import io
import json
from datetime import date

import openpyxl
import pytest

HEADER = ["Nr", "Frage", "Antwort", "Mensch", "Urteil"]
ROWS = [
    ["007", "Größe, Maß; Preis?", 'Es kostet 79 € – „netto“.\nMan sagt "danke".', "ja", "WAHR"],
    ["008", "Kündigung?", "", "nein", "FALSCH"],
]
FIELDS = ("id", "input", "output", "label_imported", "verdict")
CLEAN = [(*ROWS[0][:3], "pass", "pass"), (*ROWS[1][:3], "fail", "fail")]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


TEXTS = {
    "cases.csv": table(),
    "semicolons.CSV": table(delimiter=";"),
    "cases.tsv": table(delimiter="\t"),
    "excel-unicode.txt": table(delimiter="\t"),
    "cases.json": json.dumps(RECORDS, ensure_ascii=False, indent=1),
    "cases.jsonl": "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", TEXTS)
def test_every_format_in_every_encoding_with_windows_line_ends(read, name, encoding):
    assert read(name, TEXTS[name].replace("\n", "\r\n").encode(encoding)).pick(*FIELDS) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "answer", ["ä", "Ö", "ß", "5 €", "Grüße", "Café", "„ja“", "3 °C", "für Ärzte"]
)
def test_a_tiny_german_file_keeps_its_one_special_character(read, answer, encoding):
    assert read("a.csv", f"Frage;Antwort\nWas?;{answer}".encode(encoding)).pick("output") == [
        answer
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("place", [2**16 - 1, 2**21 - 1, 2**21])
def test_a_first_umlaut_that_comes_late(read, encoding, place):
    output = "x" * (place - len("output\n")) + "ü" + "y" * 200_000 + "ß"
    assert read("a.csv", f"output\n{output}\n".encode(encoding)).pick("output") == [output]


LAYOUTS = {
    "old Mac line ends": table().replace("\n", "\r"),
    "bars": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "a title": "Bewertung, Stand März\n\n" + table(delimiter=";"),
    "a title padded to the table's width": table([["Bewertung", "", "", "", ""], HEADER, *ROWS]),
    "headings over groups of columns": table([["", "Input", "Output", "", ""], HEADER, *ROWS]),
    "Excel's separator line": "sep=;\n" + table(delimiter=";"),
    "blank rows": table([[], HEADER, [], ROWS[0], [""] * 5, [" "], ["-", "---"], ROWS[1], []]),
    "odd headers": table([[" NR ", "frage:", "ANTWORT", " Mensch", "urteil\xa0"], *ROWS]),
    "a comma in a header": table(
        [[*HEADER, "Preis (€, netto)"], *([*row, "1,5"] for row in ROWS)], delimiter=";"
    ),
    "trailing separators": table([[*row, ""] for row in (HEADER, *ROWS)]),
    "two files joined": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "spaces after commas": table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_a_table(read, layout):
    assert read("cases.csv", LAYOUTS[layout]).pick(*FIELDS) == CLEAN


def test_a_case_that_is_full_of_field_names_is_not_the_header(read):
    rows = [
        ["input", "output"],
        ["Hi", "Hello"],
        ["Name the fields", "id, question, answer, source, label"],
    ]
    assert read("a.csv", table(rows)).pick("input") == ["Hi", "Name the fields"]


SHAPES = {
    "wrapped.json": json.dumps({"version": 2, "cases": RECORDS}),
    "columns.json": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "pandas.json": json.dumps(
        {name: {n: record[name] for n, record in enumerate(RECORDS)} for name in HEADER}
    ),
    "lines.json": TEXTS["cases.jsonl"],
    "list.jsonl": TEXTS["cases.json"],
    "joined.jsonl": "\n\n".join("\ufeff" + json.dumps(record) for record in RECORDS),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_of_json(read, name):
    assert read(name, SHAPES[name]).pick(*FIELDS) == CLEAN


def test_a_json_object_may_be_the_only_case(read):
    case = {"input": "Hi", "output": "Hello", "steps": [{"name": "greet"}]}
    assert read("a.json", json.dumps(case)).pick("output", "steps") == [
        ("Hello", [{"name": "greet"}])
    ]


@pytest.mark.parametrize(
    "text", ["a\u2028b\x85c\x0cd", "  padded  ", "\x1b[31mred", "=1+1", "'+' adds", "[1, 2]"]
)
def test_case_text_is_never_changed(read, text):
    assert read("a.jsonl", json.dumps({"output": text}, ensure_ascii=False)).pick("output") == [
        text
    ]
    assert read("a.csv", table([["input", "output"], ["Q", text]])).pick("output") == [text]


def test_a_workbook_with_a_title_and_a_sheet_of_notes(read):
    content = workbook(
        Hinweise=[["Bitte ausfüllen"]], Daten=[["Bewertung"], [], HEADER, ROWS[0], [], ROWS[1]]
    )
    assert read("a.xlsx", content).pick(*FIELDS) == CLEAN


def test_a_workbook_s_numbers_truth_values_and_dates(read):
    content = workbook(
        Sheet=[
            ["id", "output", "label", "verdict", "day"],
            [12, 0.1 + 0.2, True, 0, date(2025, 3, 1)],
        ]
    )
    found = read("a.xlsx", content).pick("id", "output", "label_imported", "verdict", "day")
    assert found == [("12", "0.3", "pass", "fail", "2025-03-01")]


def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(Sheet=[["input", "output"], ["Q", "A"], [None, "B"]]))
    )
    book.active.merge_cells("A2:A3")
    book.save("a.xlsx")
    assert read("a.xlsx").pick("input", "output") == [("Q", "A"), ("Q", "B")]


def test_of_two_sheets_with_cases_the_user_chooses(read, refused):
    content = workbook(May=[HEADER, ROWS[0]], June=[HEADER, ROWS[1]])
    assert "May, June all hold cases. Choose one with --sheet" in refused("a.xlsx", content)
    assert "Choose from May, June" in refused("a.xlsx", content, "--sheet", "July")
    assert read("a.xlsx", sheet="June").pick(*FIELDS) == CLEAN[1:]


GOOD = "id,input,output,label\n1,Q,A,pass\n"
MISTAKES = [
    ("a.csv", GOOD + "2,Q,A,maybe\n", "a.csv, row 3: 'maybe' in label is not pass or fail"),
    (
        "a.csv",
        "Title\n\n" + GOOD + '2,"Q\nQ",A,1\n3,Q,A,2\n',
        "a.csv, row 6: '2' in label is not pass or fail",
    ),
    ("a.csv", GOOD + "1,R,B,fail\n", "a.csv, row 3: the id '1' is already in row 2"),
    ("a.csv", GOOD + "2,Q,A, and more,pass\n", "a.csv, row 3: 5 cells under 4 columns"),
    ("a.csv", GOOD + "a stray line\n", "a.csv, row 3: 1 cell under 4 columns"),
    (
        "a.csv",
        GOOD + '2,"Q,A,pass\n3,Q,A,pass\n',
        "a.csv, row 3 (up to line 4): a quote is out of place",
    ),
    (
        "a.csv",
        "id,input,output,score\n1,Q,A,3\nTotal,,,3\n",
        "a.csv, row 3: it holds no case, as in a row of totals",
    ),
    ("a.csv", "input,output,score\nQ,A,3\nSumme:,,3\n", "a.csv, row 3: it holds no case"),
    (
        "a.csv",
        "input,output,label\nQ,A,3\nR,B,about 2\n",
        "a.csv, row 3: 'about 2' in label is not a number",
    ),
    ("a.csv", "input,output,output\nQ,A,B\n", "a.csv, row 1: the column 'output' stands twice"),
    (
        "a.csv",
        "question,prompt,answer\nQ,P,A\n",
        "'question' and 'prompt' could each be the input. Choose with --map",
    ),
    (
        "a.csv",
        "x,y\n1,2\n",
        "a.csv: no column holds an input, output, label or verdict. It has x, y.",
    ),
    (
        "a.csv",
        "input,output,must_pass\nQ,A,often\n",
        "a.csv, row 2: 'often' in must_pass is neither yes nor no",
    ),
    (
        "a.csv",
        "input,output,thresholds\nQ,A,high\n",
        "a.csv, row 2: thresholds needs names with numbers",
    ),
    ("a.csv", "input,output\n", "a.csv: it holds no cases"),
    ("a.csv", "", "a.csv: it holds no cases"),
    (
        "a.csv",
        ("output\n" + "Grüße\n" * 40_000).encode() + "ü\n".encode("cp1252"),
        "a.csv: it is not all utf-8: the text mixes encodings",
    ),
    ("a.jsonl", '{"output": "A"}\n\n{"output": \n', "a.jsonl, row 3: not valid JSON"),
    ("a.jsonl", '{"output": "A"}\n"B"\n', "a.jsonl, row 2: expected an object"),
    ("a.json", '[\n{"output": "A"},\n]', "a.json: not valid JSON (trailing comma at line 3"),
    (
        "a.json",
        '{"dev": [{"input": "Q"}], "test": [{"input": "R"}]}',
        "dev and test could each be the list",
    ),
    ("a.xlsx", GOOD, "a.xlsx: not a readable XLSX workbook"),
    ("a.pdf", GOOD, "a.pdf: unknown format"),
    ("gone.csv", None, "gone.csv: there is no such file"),
]


@pytest.mark.parametrize(
    ("name", "content", "message"), MISTAKES, ids=[message for *_, message in MISTAKES]
)
def test_what_is_wrong_or_ambiguous_is_named_and_nothing_is_imported(
    refused, name, content, message
):
    assert message in refused(name, content)


def test_a_mistake_late_in_the_last_file_undoes_all_files(refused, folder):
    (folder / "good.csv").write_text(GOOD)
    rows = "".join(f"{n},Q,A,pass\n" for n in range(2, 1500))
    (folder / "bad.csv").write_text(GOOD + rows + "x,Q,A,maybe\n")
    assert "bad.csv, row 1501" in refused("good.csv", None, "bad.csv")
