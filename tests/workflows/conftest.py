import pytest

import workbench


@pytest.fixture
def cases(jsonl):
    """Cases with a known truth: a third are bad. The fake judge misses the `wordy` ones among those."""

    def write(
        size=120, wordy=0, broken=0, labelled=False, unlabelled=0, name="cases.jsonl", **fields
    ):
        """The first `broken` of the good cases are bad instead, as after a regression."""
        rows = []
        for n in range(size):
            is_good = n % 3 and n - n // 3 > broken
            output = (
                "good red blue"
                if is_good
                else "bad red" + " and so on" * 6 * (n % 3 == 0 and n // 3 < wordy)
            )
            row = {
                "id": f"c{n}",
                "input": f"question {n}",
                "keywords": ["red", "blue"],
                "output": output,
            }
            rows.append(
                row
                | fields
                | (
                    {"label": "pass" if is_good else "fail"}
                    if labelled and n < size - unlabelled
                    else {}
                )
            )
        return jsonl(rows, name)

    return write


@pytest.fixture
def label(project):
    """Labels the next cases of the queue by their truth, and returns their ids."""

    def give(
        count,
        run=None,
        rater=None,
        truth=lambda case: "pass" if "good" in case.output else "fail",
        **options,
    ):
        session, ids = workbench.LabelSession(project, run, rater, **options), []
        for _ in range(count):
            ids.append(session.task.case.id)
            session.give(truth(session.task.case))
        return ids

    return give


@pytest.fixture
def guide(project):
    """Sets a shipped rubric's guidance, in the project's own copy."""

    def edit(text, name="key-statement"):
        lines = project.rubric(name).source.splitlines()
        lines = [f'guidance = "{text}"' if line.startswith("guidance") else line for line in lines]
        (project.folder / "rubrics").mkdir(exist_ok=True)
        (project.folder / "rubrics" / f"{name}.toml").write_text(
            "\n".join(lines) + "\n", encoding="utf-8"
        )

    return edit


@pytest.fixture
def freeze(cli):
    """Runs `freeze`, expects an exit code, and returns the first rubric's certificate."""

    def certificate(code, *options, bar=0.7):
        return cli.json("freeze", *options, "--min-kappa", bar, code=code)["rubrics"][0]

    return certificate


@pytest.fixture
def gate(cli, jsonl):
    """Gates one list of recorded cases against another, without a calibration."""

    def decide(new, old=None, *options, code):
        """The status of each rule that did not pass."""
        baseline = ("--baseline", jsonl(old, "old.jsonl")) if old else ()
        command = "gate", jsonl(new, "new.jsonl"), *baseline, "--uncalibrated", *options
        findings = cli.json(*command, code=code)["findings"]
        return {f["rule"]: f["status"] for f in findings if f["status"] in ("failed", "undecided")}

    return decide
