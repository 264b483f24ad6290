"""What `freeze`, `recheck` and `gate` decided, and why."""

from collections.abc import Iterator
from shlex import quote
from xml.etree import ElementTree

from workbench.model.frozen import lock_name
from workbench.model.label import is_placeholder
from workbench.stats.clusters import FEWEST_CLUSTERS
from workbench.views import calibration, runs
from workbench.views.blocks import Block, Figure, Figures, Heading, Para, Span, Table, Tone
from workbench.views.words import SIMULATION, counted, p_value, visible
from workbench.workflows.decide.certificate import Certificate
from workbench.workflows.decide.finding import Finding, Status
from workbench.workflows.decide.freeze import Freezing
from workbench.workflows.decide.gate import Gate
from workbench.workflows.decide.recheck import Recheck
from workbench.workflows.measure.standing import AFTER_DRIFT, Standing

MARKS: dict[Status, Span] = {
    "passed": Span("✓ passed", "good"),
    "failed": Span("✗ failed", "bad"),
    "undecided": Span("? undecided", "warn"),
    "incomplete": Span("? incomplete", "warn"),
    "skipped": Span("– skipped", "dim"),
}
HEADLINES = {
    "passed": "passed",
    "failed": "failed",
    "undecided": "cannot decide",
    "incomplete": "cannot decide yet",
}
TONES: dict[str, Tone] = {"certified": "good", "rejected": "bad", "undecided": "warn"}


OBSTACLES = {
    "chance": "The judge has not been shown to beat chance, which every bar demands.",
    "few_inputs": (
        f"The labels cover fewer than {FEWEST_CLUSTERS} different inputs, "
        "which says too little about others. Add cases with other inputs."
    ),
    "other_labels": (
        "The test labels clear the bar, but not together with the sample's other cases: "
        "tuning labels, those that are not blind, repeats and later corrections."
    ),
}
CASES_ON_A_TERMINAL = 5


def freezing_view(freezing: Freezing) -> Iterator[Block]:
    bars = [f"{name.removeprefix('min_')} over {least:g}" for name, least in freezing.bar.items()]
    for certificate in freezing.rubrics:
        title = f"{lock_name(certificate.rubric, certificate.criterion)} {certificate.version}"
        yield Heading(title, f"judge {freezing.judge} · bar: {' and '.join(bars)}")
        yield Para(_outcome(freezing, certificate), TONES[certificate.decision])
        if certificate.obstacle:
            yield Para(OBSTACLES[certificate.obstacle], "warn")
        for name in certificate.weak_criteria if certificate.decision == "certified" else ():
            alone = f"--criterion {quote(name)} tests it alone"
            yield Para(f"On its own, {name} has not been shown to beat chance; {alone}.", "warn")
        if certificate.sample.drawn:
            yield Para(calibration.account_line(certificate.sample))
        yield from (Para(note, "dim") for note in _notes(certificate))
        if certificate.agreement:
            yield Figures(calibration.estimates(certificate.agreement))
    if len(freezing.rubrics) > 1 and not freezing.frozen:
        yield Para("Each rubric of a run needs its own entry. --rubric NAME freezes one alone.")
    if freezing.simulated:
        yield SIMULATION


def _outcome(freezing: Freezing, c: Certificate) -> str:
    used = counted(c.used, "label") if not c.sample.skipped else counted(c.used, "drawn case")
    if c.decision == "certified":
        return f"Certified on {used}, and frozen in {freezing.file}. Commit that file."
    command = f"workbench label {quote(freezing.run)}"
    if c.used and c.sample.skipped:
        return f"{c.decision.capitalize()} on {used}. Label the skipped ones: {command} --skipped"
    if c.decision == "rejected":
        return (
            f"Rejected: on {used} the judge falls short of the bar. Triage the disputes and tune."
        )
    if not c.more_labels:
        return (
            f"Undecided on {used}, and there is no later look. Improve the judge, and label afresh."
        )
    if not is_placeholder(c.rubric):
        command += f" --rubric {quote(c.rubric)}"
    fresh = counted(c.more_labels, "fresh label")
    if c.used:
        advice = f"Undecided on {used}. Give about {fresh}: {command}"
    else:
        advice = f"Not frozen: {counted(c.certifying, 'test label')}. Give {fresh}: {command}"
    if c.unlabelled < c.more_labels:
        # Labels whose agreement was read do not test the larger run, so it needs a whole set.
        left = f"Only {c.unlabelled:,} cases are" if c.unlabelled else "No case is"
        needed = c.certifying + c.more_labels - c.unlabelled
        advice += (
            f". {left} left to label: add {needed:,} new ones first, and label the larger run."
        )
    return advice


def _notes(c: Certificate) -> Iterator[str]:
    if c.sample.skipped:
        yield "A skipped case counts as a disagreement until it has a blind label."
    if c.sample.skipped and c.criterion:
        yield "So does a case whose label does not answer this criterion."
    if c.sample.judge_errors:
        yield "A judge error counts as a disagreement. `workbench run RUN` asks again."
    if c.tuning:
        yield (
            f"No test labels: {c.tuning:,} that could have shaped this judge or these outputs, "
            "or that were not given blind."
        )
    if c.outside:
        yield (
            f"Not counted: {counted(c.outside, 'labelled case')} in no sample of this run. "
            "The queue takes them in as it draws their cases. "
            "If a file's were drawn at random, give it again with --random-sample."
        )
    if 0 < c.used < c.certifying:
        yield f"The decision looks at 50, 100, 150 or 200 cases, so at {c.used} of {c.certifying}."
    if c.judges_tried > 1:
        yield f"{c.judges_tried} judge versions were tried on these cases, so each must be surer."
    if c.assumed_blind:
        yield (
            f"{counted(c.assumed_blind, 'label')} came from a file, so nothing shows that they "
            "were blind and did not shape the judge. The lock says so."
        )


def standings_view(standings: list[Standing]) -> Iterator[Block]:
    for standing in standings:
        if standing.reasons:
            yield Para(
                f"The calibration of {standing.name} has expired: {'; '.join(standing.reasons)}.",
                "bad",
            )
        elif frozen := standing.frozen:
            figures = f"kappa {frozen.kappa[0]:.2f} on {frozen.labels:,} labels"
            yield Para(f"{standing.name} was frozen on {frozen.date} with {figures}.", "good")


def recheck_view(recheck: Recheck) -> Iterator[Block]:
    for drift in recheck.rubrics:
        yield Heading(
            drift.rubric,
            f"{counted(drift.cases, 'case')} judged twice more, {counted(drift.errors, 'error')}",
        )
        changed = Figure("Differs from the frozen verdict", drift.changed, drift.cases)
        yield Figures([changed, Figure("Differs from itself", drift.noise, drift.cases)])
        if drift.new_models:
            yield Para(f"Drift: {', '.join(drift.new_models)} answers now. {AFTER_DRIFT}", "bad")
        elif drift.drifted:
            yield Para(
                f"Drift: more change than noise explains ({p_value(drift.p)}). {AFTER_DRIFT}", "bad"
            )
        else:
            yield Para(
                f"No drift detected: noise can explain what changed ({p_value(drift.p)}).", "good"
            )


def gate_view(gate: Gate, most_cases: int | None = CASES_ON_A_TERMINAL) -> Iterator[Block]:
    yield Heading(f"Gate {HEADLINES[gate.decision]}", f"run {gate.run} · exit {gate.exit_code}")
    yield Para(runs.tally(gate.counts))
    yield Table(
        ("Result", "Rule", "Why"), [(MARKS[f.status], f.rule, f.message) for f in gate.findings]
    )
    for finding in gate.findings:
        if finding.cases:
            shown = finding.cases[:most_cases]
            yield Heading(
                "Broken cases" if finding.rule == "regression" else "Failing cases", finding.rule
            )
            yield Table(("Case", "Input", "Reason"), [(c.case, c.input, c.reason) for c in shown])
            more = len(finding.cases) + finding.more_cases - len(shown)
            if more:
                yield Para(f"And {more:,} more.", "dim")
    if gate.simulated:
        yield SIMULATION


def _in_full(finding: Finding) -> str:
    lines = [finding.message]
    for case in finding.cases:
        lines += ["", f"Case {case.case}", f"  Input: {case.input}", f"  Reason: {case.reason}"]
    if finding.more_cases:
        lines += ["", f"And {finding.more_cases:,} more."]
    return visible("\n".join(lines))


def junit(gate: Gate) -> str:
    """One test for each rule."""
    tags = {"failed": "failure", "undecided": "error", "incomplete": "error", "skipped": "skipped"}
    found = [tags.get(finding.status) for finding in gate.findings]
    counts = {
        "tests": len(found),
        "failures": found.count("failure"),
        "errors": found.count("error"),
    }
    attributes = {
        name: str(n) for name, n in (counts | {"skipped": found.count("skipped")}).items()
    }
    suites = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(
        suites, "testsuite", attributes, name=visible(f"workbench gate: {gate.run}")
    )
    for number, (finding, tag) in enumerate(zip(gate.findings, found, strict=True)):
        earlier = sum(other.rule == finding.rule for other in gate.findings[:number])
        name = finding.rule + f" {earlier + 1}" * bool(earlier)
        test = ElementTree.SubElement(suite, "testcase", classname="workbench.gate", name=name)
        if tag:
            problem = ElementTree.SubElement(test, tag, message=visible(finding.message))
            problem.text = _in_full(finding)
        ElementTree.SubElement(test, "system-out").text = _in_full(finding)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="unicode", xml_declaration=True) + "\n"
