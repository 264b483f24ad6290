"""What columns and cells mean, and the options that say so."""

import json

import pytest

import workbench

CHAT = [
    {"role": "user", "content": "Wetter?"},
    {"role": "assistant", "content": "Wo?"},
    {"role": "user", "content": "Ulm"},
]
CALL = [
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"function": {"name": "weather", "arguments": "{}"}}],
    }
]


@pytest.mark.parametrize(
    "header",
    [
        "input,output,reference,context,label",
        "Question,ANSWER,Expected,Source,Human",
        "prompt,Response,Ground Truth,contexts,human-label",
        "userInput,actualOutput,expectedOutput,Context,Label",
        "Frage,Antwort,Kernaussage,Quelle,Mensch",
    ],
)
def test_usual_synonyms(read, header):
    found = read("a.csv", f"{header}\nQ,A,R,C,pass\n").pick(
        "input", "output", "reference", "context", "label_imported"
    )
    assert found == [("Q", "A", "R", "C", "pass")]


def test_the_import_prints_its_mapping_and_keeps_other_columns(cli, exported, folder):
    (folder / "a.csv").write_text("Frage,output,Team,error\nQ,A,Nord,404\n")
    assert "a.csv (utf-8): input ← Frage, output. Kept as metadata: Team, error." in cli(
        "import", "a.csv"
    )
    assert exported().pick("Team", "metadata", "error") == [("Nord", {"error": "404"}, None)]


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        *(
            ("PASS", "FAIL"),
            ("yes", "No"),
            ("ja", "nein"),
            ("WAHR", "FALSCH"),
            ("bestanden", "nicht bestanden"),
        ),
        *(("true", "False"), ("1", "0"), ("1.0", "0.0"), ("1,0", "0,0"), (" Pass. ", "✗")),
    ],
)
def test_label_spellings(read, yes, no):
    records = read("a.csv", f"output;label;verdict\nA;{yes};{no}\nB;{no};{yes}\nC;n/a;{yes}\n")
    assert records.pick("label_imported", "verdict") == [
        ("pass", "fail"),
        ("fail", "pass"),
        (None, "pass"),
    ]


def test_json_values_as_labels_ids_and_outputs(read, jsonl):
    rows = [{"id": 7, "output": True, "label": True}, {"id": 8.0, "output": {"a": 1}, "label": 0.0}]
    rows += [{"id": "007", "output": "", "label": float("nan")}]
    found = read(jsonl(rows)).pick("id", "output", "label_imported")
    assert found == [("7", "true", "pass"), ("8", '{"a": 1}', "fail"), ("007", "", None)]


def test_without_ids_they_come_from_all_but_the_output_and_equal_rows_stay_apart(read):
    first = read("a.csv", "input,output\nQ,A\nQ,A\nR,A\n").pick("id")
    second = read("b.csv", "input,output\nR,other\nQ,another\n").pick("id")
    assert len(set(first)) == 3
    assert second == [first[2], first[0]]


def test_conversations_in_json_and_in_a_cell(read, jsonl):
    assert read(jsonl([{"input": CHAT, "output": CALL}])).pick("input", "output") == [(CHAT, CALL)]
    assert read("a.tsv", f"input\toutput\n{json.dumps(CHAT)}\t{CALL!r}\n").pick(
        "input", "output"
    ) == [(CHAT, CALL)]


def test_the_fields_of_a_golden_case(read, jsonl):
    names = ("keywords", "rubric", "thresholds", "tags", "kind", "high_risk", "must_pass")
    wanted = (
        ["tea", "30 €"],
        "gift-quality",
        {"overall": 7.5, "safety": 9},
        ["a", "b"],
        "direct",
        True,
        None,
    )
    cells = f"input;{';'.join(names)}\nQ;tea | 30 €;gift-quality;overall=7,5|safety>=9;a|b;direct;x;nein\n"
    assert read("a.csv", cells).pick(*names) == [wanted]
    assert read(jsonl([{"input": "Q"} | dict(zip(names, wanted, strict=True))])).pick(*names) == [
        wanted
    ]


def test_one_column_a_rater(cli, folder, exported):
    (folder / "a.csv").write_text(
        "output,label_anna,Label Ben-Ali,label,Chef\nA,pass,fail,pass,fail\nB,,pass,,\n"
    )
    cli("import", "a.csv", "--rater", "cem", "--map", "label_dora=Chef")
    found = exported().pick("label_anna", "label_ben-ali", "label_cem", "label_dora")
    assert found == [("pass", "fail", "pass", "fail"), (None, "pass", None, None)]


def test_a_blank_verdict_among_filled_ones_is_a_judge_error(cli, folder, exported):
    (folder / "a.csv").write_text(
        "output,verdict,reason\nA,pass,Fine\nB,,Timed out\nC,fail,\nD,ERROR,\n"
    )
    summary = cli.json("import", "a.csv", "--judge", "gpt")
    assert [summary[k] for k in ("passed", "failed", "errors", "pass_rate", "judge")] == [
        1,
        1,
        2,
        0.25,
        "gpt",
    ]
    assert exported().pick("error", "reason")[:2] == [(None, "Fine"), ("recorded", "Timed out")]


def test_a_template_s_unused_columns_mean_nothing(read):
    records = read("a.csv", "output,output_b,label,verdict\nA,,,\n")
    assert records.pick("rubric_kind", "output_b", "outcome", "labels") == [
        ("pass-fail", None, None, None)
    ]


def test_both_verdicts_of_a_pair_name_the_original_outputs(read):
    records = read(
        "a.csv",
        "output,output_b,label,verdict,verdict_swapped\nx,y,A,a,a\nx,,Tie,a,b\nx,y,model_b,B,\n",
    )
    assert records.pick("output_b", "label_imported", "outcome") == [
        ("y", "a", "a"),
        ("", "tie", "tie"),
        ("y", "b", "b"),
    ]


def test_a_file_of_only_labels_and_verdicts_calibrates_and_leaves_no_database(cli, folder):
    (folder / "a.csv").write_text(
        "human,verdict\n" + "1,1\n" * 4 + "0,0\n" * 3 + "0,1\n" * 2 + "1,0\n"
    )
    confusion = cli.json("calibrate", "a.csv")["confusion"]
    assert confusion == {"both_pass": 4, "both_fail": 3, "missed": 2, "false_alarm": 1}
    assert [path.name for path in folder.iterdir()] == ["a.csv"]


def test_map_takes_dotted_paths_into_json_and_into_cells(read, jsonl):
    response = {"choices": [{"text": "first"}, {"text": "last"}]}
    paths = {"input": "request.user.text", "output": "response.choices.-1.text"}
    nested = jsonl([{"request": {"user": {"text": "Q"}}, "response": response}])
    assert read(nested, map=paths).pick("input", "output") == [("Q", "last")]
    cells = f"request.user.text\tresponse\nQ\t{json.dumps(response)}\n"
    assert read("a.tsv", cells, map=paths).pick("input", "output") == [("Q", "last")]


def test_map_settles_a_choice_and_finds_its_header_under_a_title(read):
    records = read(
        "a.csv",
        "Week 3\nquestion,prompt,Bot says\nQ,P,A\n",
        map={"input": "prompt", "output": "bot says"},
    )
    assert records.pick("input", "output", "question") == [("P", "A", "Q")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--map", "output=text"],
            "--map output=text: there is no such column. It has input, label.",
        ),
        (["--map", "outptu=input"], "there is no field 'outptu'"),
        (["--word", "top=great"], "a word can mean pass, fail, a, b, tie, blank"),
        (["--scale", "5-1"], "--scale runs upwards"),
        (["--scale", "1-3"], "row 2: 4 in label is off the scale 1-3"),
        (["--threshold", "nan"], "need ordinary numbers"),
        (["--hold-out", "50"], "a share from 0 to 1"),
        (["--where", "input=R"], "no row has input=R"),
        (["--rubric", "pairwise"], "of the kind scores, but pairwise is pair"),
    ],
)
def test_wrong_options(refused, options, message):
    assert message in refused("a.csv", "input,label\nQ,4\n", *options)


def test_a_column_that_only_sounds_like_a_field_can_be_kept_as_metadata(read):
    records = read(
        "a.csv", "id,output,Label\n1,A,billing\n1,B,sales\n", map={"id": "-", "label": "-"}
    )
    assert records.pick("metadata", "labels") == [
        ({"id": "1", "Label": word}, None) for word in ("billing", "sales")
    ]


def test_the_user_s_own_words(cli, folder, exported):
    (folder / "a.csv").write_text("output,label,verdict\nA,+,Passt\nB,-,1\nC,unsure,passt\n")
    words = ["+=pass", "-=fail", "unsure=blank", "passt=pass", "1=fail"]
    cli("import", "a.csv", *(f"--word={word}" for word in words))
    assert exported().pick("label_imported", "verdict") == [
        ("pass", "pass"),
        ("fail", "fail"),
        (None, "pass"),
    ]


def test_scores_with_decimal_commas_and_their_scale(read):
    content = "output;label;score\nA;1;2,5\nB;4,5;4\n"
    assert read("a.csv", content).pick("label_imported", "overall", "scale") == [
        (1, 2.5, [1, 4.5]),
        (4.5, 4, [1, 4.5]),
    ]
    assert read("a.csv", scale=(1, 5)).pick("scale") == [[1, 5]] * 2


@pytest.mark.parametrize("column", ["score", "verdict"])
def test_a_threshold_turns_scores_into_verdicts_and_is_asked_for(cli, refused, exported, column):
    assert "--threshold" in refused(
        "a.csv", f"output,label,{column}\nA,1,0.7\nB,0,0.69\nC,1,1\nD,0,\n"
    )
    cli("import", "a.csv", "--threshold", "0.7")
    wanted = [
        ("pass", "pass", 0.7),
        ("fail", "fail", 0.69),
        ("pass", "pass", 1),
        ("fail", "error", None),
    ]
    assert exported().pick("label_imported", "outcome", "overall") == wanted


def test_among_scores_1_is_the_worst_and_beside_0_it_is_a_pass(read):
    among_scores = read("a.csv", "output,label,verdict\nA,1,1\nB,4,5\n", threshold=3)
    assert among_scores.pick("label_imported", "verdict") == [("fail", "fail"), ("pass", "pass")]
    beside_zero = "output,label,score\nA,1,9\nB,0,1\n"
    assert read("b.csv", beside_zero, threshold=7, scale=(0, 10)).pick("label_imported") == [
        "pass",
        "fail",
    ]
    assert read("b.csv", rubric="gift-quality").pick("label_imported") == ["pass", "fail"]


def test_scores_by_criterion_are_totalled_by_the_rubric(read, jsonl, refused):
    scores = {"correctness": 9, "helpfulness": 9, "style": 9, "safety": 6}
    name = jsonl([{"output": "A", "scores": scores, "overall": 9, "verdict": "pass"}])
    assert read(name, rubric="gift-quality").pick("overall", "verdict") == [(6, "fail")]
    assert "Name it with --rubric" in refused(jsonl([{"output": "A", "scores": scores}]), None)


def test_the_python_api_reads_alike(project, jsonl):
    reading = workbench.Reading(map={"verdict": "eval.ok"}, words={"nope": "fail"})
    name = jsonl([{"output": "A", "eval": {"ok": "nope"}}])
    summary = workbench.import_files(project, name, run="mine", reading=reading)
    assert (summary.run, summary.failed, summary.mapping["verdict"]) == ("mine", 1, "eval.ok")


@pytest.mark.parametrize(
    ("name", "cases", "errors"),
    [("nq301.csv", 1490, 2), ("pandalm.jsonl", 999, 25), ("dialogue-scores.csv", 223, 0)],
)
def test_public_data_sets(cli, real_data, name, cases, errors):
    summary = cli.json("import", real_data / name)
    assert (summary["cases"], summary["errors"]) == (cases, errors)
