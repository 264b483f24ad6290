"""Cases on which the fair fake judge has a known kappa."""

from workbench.workflows.labels.browser import Browser

RIGHT, WRONG, TRICKY = "In four hours.", "Some day.", "Not four hours."
FAIR = "--judge", "fake:fair"


def truth(case):
    return "pass" if case.output == RIGHT else "fail"


def rows(size, tricky=3, labelled=False, start=0):
    """Of ten answers five are right. The fake also passes the tricky ones: with 3, kappa is 0.4."""
    outputs = [RIGHT] * 5 + [WRONG] * (5 - tricky) + [TRICKY] * tricky
    for number in range(start, start + size):
        output = outputs[number % 10]
        row = {"id": number, "input": f"q{number}", "keywords": ["four hours"], "output": output}
        yield row | ({"label": "pass" if output == RIGHT else "fail"} if labelled else {})


def account(found):
    return {name: number for name, number in found["sample"].items() if number}


def show_everything(project, rater):
    Browser(project, project.run(), rater).viewer.unseal()
    return Browser(project, project.run(), rater)
