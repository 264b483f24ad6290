import compileall
import gc
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from servers import other_server, server  # noqa: F401  (fixtures)

import workbench
from workbench import Project
from workbench.cli import main
from workbench.judging.functions import load_function

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("WORKBENCH_TEST_DATA", "no such folder")).resolve()
MEMORY = "/dev/shm"


def pytest_configure():
    """Nearly every test makes a database and syncs it, which is quicker in memory."""
    if os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 2**31:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def pytest_sessionstart():
    """Where Python may keep no compiled code, each process that a test starts would compile anew."""
    compileall.compile_dir(Path(workbench.__file__).parent, quiet=2)


def pytest_collection_finish():
    """As in the command itself, the libraries' objects are not searched for cycles over and over."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("unix"):
        pytest.skip("it needs Unix's shell, signals or files")


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, as the rater `tester`, with none of the machine's keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if (
            name.startswith("OPENAI_")
            or name in ("WORKBENCH_DB", "NO_COLOR")
            or name.lower().endswith("_proxy")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("LOGNAME", "tester")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    # The next test may write a module of the same name.
    for name in [path.stem for path in tmp_path.glob("*.py")]:
        sys.modules.pop(name, None)
    load_function.cache_clear()


@pytest.fixture
def project():
    with Project() as opened:
        yield opened


@pytest.fixture
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("WORKBENCH_TEST_DATA does not name the folder with the public data sets")
    return REAL_DATA


class Command:
    """The `workbench` command, in this process."""

    def __call__(self, *arguments, code=0):
        """What it printed, on both streams."""
        return self._invoke(arguments, code).output

    def json(self, *arguments, code=0):
        return json.loads(self._invoke((*arguments, "--json"), code).stdout)

    def _invoke(self, arguments, code):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, prog_name="workbench"
        )
        assert result.exit_code == code, result.output
        return result


@pytest.fixture
def cli():
    return Command()


@pytest.fixture
def jsonl(folder):
    """Writes records to a file, and returns its name."""

    def write(records, name="cases.jsonl"):
        (folder / name).write_text(
            "".join(json.dumps(record) + "\n" for record in records), encoding="utf-8"
        )
        return name

    return write
