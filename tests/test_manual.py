"""The manual's examples, run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from command_reference import PAGE, reference

from workbench.workflows.teaching.lessons import Attempt, lessons

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Language, title and text of each code block."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```', text)


@pytest.mark.parametrize("page", ["your-app.md", "python.md"])
@pytest.mark.unix
def test_the_how_to_runs_and_prints_what_it_shows(page, folder):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    printed, checked = "", 0
    for language, title, text in blocks(page):
        if title:
            (folder / title).write_text(text, encoding="utf-8")
        elif language == "text":
            assert text in printed
            checked += 1
        else:
            command = [sys.executable, "-c", text] if language == "python" else ["sh", "-ec", text]
            printed = subprocess.run(
                command, env=environment, stdout=subprocess.PIPE, text=True, check=True
            ).stdout
    assert checked == 1


def test_the_query_on_the_database_page(cli, project):
    failed = cli.json("demo")["failed"]
    _, _, query = blocks("database.md")[0]
    assert len(project.db.execute(query).fetchall()) == failed > 0


def test_the_lesson_on_the_classroom_page(project, folder):
    _, title, text = blocks("classroom.md")[-1]
    (folder / "lessons").mkdir()
    (folder / title).write_text(text, encoding="utf-8")
    assert Attempt(project, lessons(project, "en")[-1], "student").solution == "pass"


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run python tests/command_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"(?m)^python3 .*pytest$", (ROOT / "README.md").read_text(encoding="utf-8")
    )
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
