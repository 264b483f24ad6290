"""Seeded cases of about 800 bytes, among them conversations, German text and very long outputs."""

import json
import random

VOCABULARY = """account invoice server backup domain storage refund ticket limit region upgrade Kündigung Größe
certificate the a of to and we you can will within every after our your is are not with for"""
WORDS = VOCABULARY.split()
RATERS = ("ada", "bob", "cy")


def _text(lottery, words):
    return " ".join(lottery.choices(WORDS, k=words))


def write_cases(path, count, changed=0.0, labelled=0.0, recorded=False):
    """`changed` is the share of outputs that differ from the first version; `labelled` ones have three raters."""
    lottery, version = random.Random(1), random.Random(2)
    with open(path, "w", encoding="utf-8") as file:
        for number in range(count):
            terms = [f"plan-{lottery.randrange(999)}", f"{lottery.randrange(99)} days"]
            question, reference = _text(lottery, 25), f"{_text(lottery, 15)} {' '.join(terms)}"
            found = lottery.choice((0, 1, 2, 2, 2))
            filler = _text(lottery, 3000 if number % 200 == 7 else lottery.choice((8, 60, 90)))
            is_labelled, slips = (
                lottery.random() < labelled,
                [lottery.random() < 0.05 for _ in RATERS],
            )
            if version.random() < changed:
                found = version.choice((0, 2))
            case = {
                "id": f"case-{number}",
                "input": question,
                "reference": reference,
                "keywords": terms,
                "output": " ".join([*terms[:found], filler]),
                "tags": [WORDS[number % 9]],
            }
            if number % 10 == 3:
                turns = (("user", question), ("assistant", "Which plan?"), ("user", terms[0]))
                case["input"] = [{"role": role, "content": content} for role, content in turns]
            if is_labelled:
                case |= {
                    f"label_{r}": "pass" if (found == 2) != slip else "fail"
                    for r, slip in zip(RATERS, slips, strict=True)
                }
            if recorded:
                case |= {"verdict": "pass" if found else "fail", "reason": reference}
            file.write(json.dumps(case, ensure_ascii=False) + "\n")
    return path
