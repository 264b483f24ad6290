"""Checks see what an app really said. Judges, exports and reports see no secret."""

import json
from pathlib import Path

import pytest
from rig import KEY, cases, judged, query, script, tally
from servers import says

from workbench.judging import secrets

NO_KEY = '[[checks]]\nname = "no key"\ntype = "regex"\npattern = "sk-.{16}"\nnegate = true\n'


@pytest.fixture
def rubric(cli):
    def with_checks(checks, name="mine"):
        cli("rubric", "new", name, "--like", "key-statement")
        with Path(f"rubrics/{name}.toml").open("a") as file:
            file.write(f"\n{checks}")
        return "--rubric", name

    return with_checks


@pytest.fixture
def leaky(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    return "--app", script("import os; print('four hours', os.environ['SHOP_API_KEY'])")


def written(cli, *gate):
    """All that is meant to leave the machine."""
    for out in ("out.jsonl", "out.csv"):
        cli("export", "--out", out)
    for out in ("out.html", "out.md"):
        cli("report", "--out", out)
    cli("gate", "--uncalibrated", "--junit", "out.xml", "--markdown", "out.txt", *gate, code=1)
    return "".join(path.read_text(encoding="utf-8") for path in Path().glob("out.*"))


@pytest.mark.parametrize("app", ["command", "model"])
def test_a_leaked_key_fails_the_check_for_it_and_goes_nowhere(cli, server, rubric, leaky, app):
    server.script = lambda call: says(f"four hours {KEY}") if len(call.body) == 2 else None
    app = leaky if app == "command" else ("--app", "openai:fake")
    summary = cli.json("run", cases(1), *app, *server.judge, *rubric(NO_KEY))
    assert (tally(summary), summary["judge_pass_rate"]["value"]) == ((0, 1, 0), 1)
    assert "four hours [redacted]" in str(server.calls[-1].body)
    assert KEY not in written(cli, "--min-pass-rate", 1)
    assert KEY.encode() not in Path("workbench.db").read_bytes()


def test_it_still_fails_when_the_stored_answer_is_judged_again(cli, rubric, leaky):
    mine = rubric(NO_KEY)
    cli("run", cases(1), *leaky, *mine)
    assert tally(cli.json("run", "cases", "--judge", "fake:fair")) == (0, 1, 0)
    cli("export", "--out", "out.csv")
    assert tally(cli.json("run", "out.csv", *mine, "--db", "other.db")) == (0, 1, 0)
    assert tally(cli.json("run", "cases", "--app", "cmd:echo four hours")) == (1, 0, 0)


def test_a_check_that_came_later_cannot_pass_what_it_never_saw(cli, rubric, leaky):
    short = '[[checks]]\nname = "short"\ntype = "length"\nmax = 50\n'
    assert cli.json("run", cases(1), *leaky, *rubric(short))["passed"] == 1
    cli("run", "cases", *rubric(short + NO_KEY, "later"))
    checks = judged()[0][1].details["checks"]
    assert (checks["short"], "secret was taken out" in checks["no key"]) == ("", True)


def test_nor_can_a_python_check_that_was_edited(cli, rubric, leaky):
    mine = rubric('[[checks]]\nname = "own"\ntype = "python"\nfunction = "own:check"\n')
    Path("own.py").write_text("def check(case): return True")
    assert cli.json("run", cases(1), *leaky, *mine)["passed"] == 1
    assert cli.json("run", "cases", "--judge", "fake:fair")["passed"] == 1
    Path("own.py").write_text("def check(case): return 'sk-' not in case['output']")
    assert cli.json("run", "cases")["passed"] == 0


def test_a_secret_in_a_file_is_checked_and_goes_no_further(cli, server, rubric, monkeypatch):
    monkeypatch.setenv("DB_PASS", secret := "made_up<PW>33")
    check = '[[checks]]\nname = "no"\ntype = "regex"\npattern = "PW.33"\nnegate = true\n'
    file = cases(1, input=f"Is it {secret}?", output=f"Never {secret}", label="pass", note=secret)
    cli("run", file, *server.judge, *rubric(check))
    assert judged()[0][1].checks_passed is False
    cli("rubric", "promote", "c0", "--rater", "imported")
    shared = written(cli, "--min-pass-rate", 1) + Path("rubrics/mine.toml").read_text()
    assert "made_up" not in (shared + str(server.calls[0].body)).replace("\\", "")


@pytest.mark.parametrize("out", ["base.jsonl", "base.csv"])
def test_a_redacted_export_is_still_of_the_same_cases(cli, jsonl, monkeypatch, out):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    rows = [
        {"id": n, "input": f"{n} {KEY}", "reference": "red blue", "must_pass": n == 1}
        | {"output": "red blue" if n % 2 else f"no {KEY}", "label": "pass" if n % 2 else "fail"}
        for n in range(60)
    ]
    cli("run", jsonl(rows), "--judge", "fake:fair", "--run", "mine")
    cli("freeze", "--min-kappa", 0.5)
    cli("export", "--out", out)
    assert KEY not in Path(out).read_text(encoding="utf-8")
    cli("gate", "mine", "--baseline", out)
    assert cli.json("recheck", out)["rubrics"][0]["cases"] == 60
    assert cli.json("import", out)["runs"] == ["mine"]
    cli("import", out, "--db", "other.db")
    cli("freeze", "--min-kappa", 0.5, "--db", "other.db")

    edited = Path(out).read_text(encoding="utf-8").replace("no [redacted]", "yes [redacted]")
    Path(out).write_text(edited, encoding="utf-8")
    cli("import", out, "--db", "third.db")
    cli("freeze", "--min-kappa", 0.5, "--db", "third.db", code=3)


@pytest.mark.parametrize(
    ("answer", "check"),
    [
        ("{'output': 'four hours', 'context': [key]}", 'type = "python"\nfunction = "own:check"'),
        (
            "[{'role': 'assistant', 'content': 'four hours', 'tool_calls': [call]}]",
            'type = "regex"\npattern = "sk-"\nnegate = true',
        ),
    ],
)
def test_a_key_in_the_context_or_in_a_call_fails_too(cli, rubric, leaky, answer, check):
    Path("own.py").write_text(
        "import os\nkey = os.environ['SHOP_API_KEY']\n"
        "call = {'function': {'name': 'mail', 'arguments': key}}\n"
        f"def app(question): return {answer}\n"
        "def check(case): return key not in str(case)\n"
    )
    mine = rubric(f'[[checks]]\nname = "no key"\n{check}\n')
    cli("run", cases(1), "--app", "py:own:app", *mine)
    assert judged()[0][1].checks_passed is False


def test_a_key_in_a_worked_example_or_in_an_id_goes_nowhere(cli, server, rubric, leaky):
    example = f'[[examples]]\noutput = "{KEY}"\nexpect = "fail"\nreason = "No."\nin_prompt = true\n'
    cli("run", cases(1, id=KEY, output="no", must_pass=True), *server.judge, *rubric(example))
    assert "[redacted]" in str(server.calls[0].body)
    assert KEY not in str(server.calls[0].body) + written(cli)


ORDINARY = {
    "PARTITION_KEY": "customer_id",
    "SORT_KEY": "createdAt",
    "CACHE_KEY": "address_line_2",
    "POSTGRES_PASSWORD": "postgres",
    "OPENAI_API_KEY": "not-needed",
    "MAX_TOKENS": "1000000",
    "TOKEN_TYPE": "access_token",
    "SECRET_QUESTION": "Kündigungsfrist",
    "SSH_KEY_PATH": "/keys/a8f3k2j9d0",
    "FIRST_PASS": "gpt-4o-mini",
    "COST_PER_TOKEN": "0.00002",
    "EOS_TOKEN": "<|im_end|>",
    "MODEL_KEY": "llama3instruct",
    "OTHER_API_KEY": "your-api-key-here",
    "DEMO_PASSWORD": "12345678",
    "SLUG": "sk-hynix-hbm3e12high-launch-event",
    "UNRELATED": "sk-learn-pipelines-and-estimators",
}
SECRET = {
    "PGPASSWORD": "madeupPW44",
    "DB_PASS": "hunter2",
    "SECOND_API_KEY": "Zq8vT3mK9xW2pL7nR4",
    "MAX_PASSWORD": "madeupPW88",
    "PIN_PASSWORD": "83749261",
    "ADMIN_PASSWORD": "P@ssword!",
    "DEPLOY_KEY": "a8f3k2j9d0x7",
    "STRIPE_KEY_PROD": "x9Yk2LmQ7pRt",
    "SESSION_SECRET": "correct horse battery staple",
    "UNRELATED": "sk-proj-A1b2C3d4E5f6G7h8I9j0K1l2",
}


@pytest.mark.parametrize(("name", "value"), [*ORDINARY.items(), *SECRET.items()])
def test_secrets_are_told_from_ordinary_words(cli, monkeypatch, name, value):
    monkeypatch.setattr(secrets, "_known", {})  # those of earlier tests
    monkeypatch.setenv(name, value)
    cli("run", cases(1, output=f"It is {value}."))
    cli("export", "--out", "out.jsonl")
    expected = value if ORDINARY.get(name) == value else "[redacted]"
    assert json.loads(Path("out.jsonl").read_bytes())["output"] == f"It is {expected}."


@pytest.mark.unix
def test_a_password_in_a_url_and_one_in_a_dotenv_file(cli, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://shop:shop@127.0.0.1/db")
    Path(".env").write_text('# mine\nexport MAIL_PASSWORD="Sommer 2026!"\n')
    cli("run", cases(1), "--app", "cmd:. ./.env; echo shop $DATABASE_URL $MAIL_PASSWORD")
    assert judged()[0][0].output == "shop postgres://shop:[redacted]@127.0.0.1/db [redacted]"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("SMTP_PASSWORD=abcd efgh ijkl mnop", "abcd efgh ijkl mnop"),
        ('A_PASSWORD="Zq8v\\"T3mK9xW2" # mine', 'Zq8v"T3mK9xW2'),
        ("API_KEYS=Aq8vT3mK9xW2pL7,Bq8vT3mK9xW2pL7", "Bq8vT3mK9xW2pL7"),
        ('AUTHORIZATION="Bearer Gq8vT3mK9xW2pL7"', "Gq8vT3mK9xW2pL7"),
        ("STORAGE=Protocol=https;AccountKey=Xq8vT3mK9xW2pL7==", "Xq8vT3mK9xW2pL7=="),
    ],
)
def test_a_dotenv_file_as_people_write_it(cli, line, said):
    Path(".env").write_text(line)
    Path("elsewhere").mkdir()
    database = "--db", "elsewhere/other.db"
    cli("run", cases(1, output=f"It is {said}"), *database)
    cli("export", "--out", "out.jsonl", *database)
    assert json.loads(Path("out.jsonl").read_text())["output"] == "It is [redacted]"


@pytest.mark.parametrize("option", ["--app", "--judge"])
@pytest.mark.unix
def test_what_crashed_code_printed_stays_in_the_database(cli, option):
    Path("crash.sh").write_text(
        "grep -q 'Question 0' && echo 'with geheim' >&2 && exit 1; echo pass"
    )
    cli("run", cases(3, label="pass"), option, "cmd:sh crash.sh")
    assert "geheim" in str(query("select reason from judgments"))
    assert "geheim" not in written(cli, "--min-pass-rate", 1, "--max-error-rate", 1)
    assert "crash" in json.loads(Path("out.jsonl").read_text().split("\n")[0])["error"]


def test_so_does_what_a_crashed_check_said_but_not_an_assertion(cli, rubric):
    Path("own.py").write_text(
        "def check(case):\n  assert case['id'] == 'c0', 'zu lang'\n  raise OSError('geheim')"
    )
    cli(
        "run",
        cases(2),
        *rubric('[[checks]]\nname = "own"\ntype = "python"\nfunction = "own:check"'),
    )
    assert "geheim" in judged()[0][1].details["checks"]["own"]
    shared = written(cli, "--min-pass-rate", 1)
    assert ("geheim" in shared, "OSError" in shared, "zu lang" in shared) == (False, True, True)


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=madeupPW55 true",
        "true --api-key abc123def456",
        "true db://me:madeupPW66@host",
        "true -H 'Authorization: Bearer Zq8vT3mK9xW2pL7nR4'",
        'true -H "x-api-key: Zq8vT3mK9xW2pL7nR4"',
        "true -u bob:madeupPW77",
    ],
)
def test_a_password_that_is_typed_into_a_command_is_refused(cli, command):
    assert "would be stored" in cli("run", cases(1), "--app", f"cmd:{command}", code=2)
