import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from workbench.views import terminal
from workbench.views.blocks import Columns, Heading, Para, Quote, Table
from workbench.views.markdown import markdown
from workbench.views.words import UNSAFE, visible

HOSTILE = '<script>alert(1)</script><img src=x onerror=y> ``` [a](http://b) @team | "\x1b'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_has_every_section_and_the_figures_of_calibrate(cli, folder):
    cli("demo", "--labelled")
    cli("report", "gifts-v1", "--out", "report.html")
    page, figures = (
        Page((folder / "report.html").read_text(encoding="utf-8")),
        cli.json("calibrate", "gifts-v1"),
    )
    for part in (
        "Rates",
        "Trend",
        "Calibration",
        "Biases",
        "Disputes",
        "gift-quality, version",
        "model-labelled",
    ):
        assert part in page.text
    assert f"{figures['kappa']['value']:.3f}" in page.text and "svg" in page.tags


def test_case_text_stays_text_and_the_page_needs_nothing_else(cli, jsonl, folder):
    case = {
        "id": HOSTILE,
        "input": HOSTILE,
        "output": HOSTILE,
        "reason": HOSTILE,
        "verdict": "pass",
        "label": "fail",
    }
    cli("import", jsonl([case]), "--run", HOSTILE, "--judge", HOSTILE)
    cli("report", "--out", "report.html")
    cli("report", "--out", "report.md")
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    assert page.text.count(visible(HOSTILE)) >= 6
    assert not page.tags & {"script", "img", "link", "a"} and not page.attributes & {
        "src",
        "href",
        "onerror",
    }
    outside_code = re.sub(
        r"(?s)(`{3,})text\n.*?\n\1\n", "", (folder / "report.md").read_text(encoding="utf-8")
    )
    assert "script" in outside_code and not re.search(r"(?<!\\)[<\[`]|@\w|\x1b", outside_code)


def test_an_unknown_report_format_is_refused(cli, folder):
    assert ".html or .md" in cli("report", "--out", "report.pdf", code=2)


def test_a_table_cell_cannot_break_out_of_its_markdown_row():
    assert markdown([Table(["a", "b"], [["x|y", "1\n2"]])]).split("\n")[2] == r"| x\|y | 1 2 |"


TEXT = st.text(st.sampled_from("ab ü漢\n\t\x1b\u202e[]/"), max_size=200)


@given(TEXT, st.integers(20, 130), st.booleans())
def test_terminal_lines_fit_and_hold_no_control_character(text, width, spaced):
    blocks = [
        Heading(text, text),
        Para(text),
        Table([text, "n"], [[text, text]]),
        Quote(text, text),
    ]
    for line in terminal.lines([*blocks, Columns(blocks, blocks)], width, spaced):
        shown = "".join(span.text for span in line)
        assert cell_len(shown) <= width and not UNSAFE.search(shown) and "\n" not in shown


@given(TEXT, st.integers(2, 100))
def test_wrapping_loses_nothing_but_spaces(text, width):
    assert "".join("".join(terminal.wrapped(text, width)).split()) == "".join(visible(text).split())
