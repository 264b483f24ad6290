"""Files of recorded verdicts and labels, written as a letter for each case."""

VERDICTS = {"p": "pass", "f": "fail", "e": ""}


def run(outcomes, version="old", **fields):
    """Recorded verdicts, from a letter for each case."""
    return [
        {"id": f"c{n}", "input": f"q{n}", "output": f"{version} {n}", "verdict": VERDICTS[letter]}
        | fields
        for n, letter in enumerate(outcomes)
    ]


def with_labels(cases, labels):
    """A letter for each of the first cases' labels."""
    labelled = [case | {"label": VERDICTS[said]} for case, said in zip(cases, labels, strict=False)]
    return labelled + cases[len(labels) :]
