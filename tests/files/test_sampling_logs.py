"""`workbench sample`."""

import json
import tracemalloc
from collections import Counter

import pytest

import workbench


@pytest.fixture
def log(jsonl):
    """A thousand rows: one in fifty is German, and the first day has nine tenths of them."""
    rows = [
        {
            "n": n,
            "user": {"language": "en" if n % 50 else "de"},
            "createdAt": f"2025-03-0{1 + n // 900}T08:00:00Z",
        }
        for n in range(1000)
    ]
    return jsonl(rows, "log.jsonl")


def numbers(printed):
    return [json.loads(line)["n"] for line in printed.splitlines()]


def test_it_is_seeded_shuffled_and_leaves_no_database(cli, log, folder):
    drawn = numbers(cli("sample", log))
    assert len(set(drawn)) == 100 and drawn != sorted(drawn)
    assert (
        drawn
        == numbers(cli("sample", log, "-n", 100, "--seed", 0))
        != numbers(cli("sample", log, "--seed", 1))
    )
    assert [path.name for path in folder.iterdir()] == [log]


def test_every_row_has_the_same_chance(jsonl):
    log = jsonl([{"n": n} for n in range(10)])
    counts = Counter(
        record["n"] for seed in range(300) for record in workbench.sample(log, 3, seed=seed).records
    )
    assert all(65 < counts[n] < 115 for n in range(10))  # 90, within three standard deviations


def test_a_short_log_is_taken_whole(cli, log):
    assert sorted(numbers(cli("sample", log, "-n", 5000))) == list(range(1000))


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        (["-n", 30, "--by", "user.language"], {"de": 15, "en": 15}),
        (["--by", "user.language"], {"de": 20, "en": 80}),
        (["--by-day"], {"2025-03-01": 50, "2025-03-02": 50}),
        (
            ["-n", 8, "--by", "user.language", "--by-day", "createdAt"],
            {f"{language} 2025-03-0{day}": 2 for language in ("de", "en") for day in (1, 2)},
        ),
    ],
)
def test_groups_get_equal_shares_as_far_as_they_reach(cli, log, options, groups):
    result = cli.json("sample", log, *options)
    assert (result["groups"], len(result["records"]), result["read"]) == (
        groups,
        sum(groups.values()),
        1000,
    )


def test_ways_to_write_a_day(jsonl):
    days = [
        "2025-03-01 23:59",
        "2025/3/1",
        "20250301",
        "1.3.2025 08:00",
        1740830400,
        1740830400123,
        None,
    ]
    assert workbench.sample(jsonl([{"time": day} for day in days]), by_day="auto").groups == {
        "(none)": 1,
        "2025-03-01": 6,
    }


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            [{"date": "01/02/2025"}],
            ["--by-day"],
            "log.jsonl, row 1: '01/02/2025' is no date that is safe to read",
        ),
        ([{"a": 1}], ["--by", "topic"], "no row has topic. It has a."),
        ([{"a": 1}], ["--by-day"], "no row has a time; name its column after --by-day. It has a."),
        ([{"a": n} for n in range(1001)], ["--by", "a"], "row 1001: over 1000 groups"),
        ([{"a": 1}], ["--out", "log.jsonl"], "--out names the log itself"),
        ([], [], "it holds no rows"),
    ],
)
def test_mistakes(cli, jsonl, rows, options, message):
    assert message in cli("sample", jsonl(rows, "log.jsonl"), *options, code=2)


@pytest.mark.parametrize("out", ["out.csv", "out.jsonl"])
def test_a_sample_imports_like_its_log(cli, jsonl, read, out):
    chat = [{"role": "user", "content": "Größe?"}]
    log = jsonl(
        [
            {"id": "1", "question": chat, "answer": "- a list", "cost": 2},
            {"id": "2", "question": "=1+1"},
        ]
    )
    assert f"Wrote 2 of 2 rows to {out}" in cli("sample", log, "--out", out)
    assert sorted(read(out), key=lambda record: record["id"]) == read(log)


def test_a_german_spreadsheet_is_a_log_too(folder):
    (folder / "log.csv").write_bytes("Frage;Büro\r\nA;Köln\r\nB;Köln\r\nC;Ulm\r\n".encode("cp1252"))
    assert workbench.sample("log.csv", 2, by="büro").groups == {"Köln": 1, "Ulm": 1}


def test_memory_does_not_grow_with_the_log(jsonl):
    def peak(rows):
        log = jsonl([{"text": "x" * 500}] * rows)
        tracemalloc.start()
        workbench.sample(log, 10)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(1000) * 1.5 > peak(20_000)
