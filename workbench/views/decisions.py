"""What `freeze`, `recheck` and `gate` decided, and why."""

from collections.abc import Iterator
from shlex import quote
from xml.etree import ElementTree

from workbench.views import calibration, runs
from workbench.views.blocks import Block, Figure, Figures, Heading, Para, Span, Table, Tone
from workbench.views.words import SIMULATION, counted, p_value, visible
from workbench.workflows.decide.freeze import AFTER_DRIFT, Certificate, Freezing, Standing
from workbench.workflows.decide.gate import Gate, Status
from workbench.workflows.decide.recheck import Recheck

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


def freezing_view(freezing: Freezing) -> Iterator[Block]:
    bar = " and ".join(
        f"{name.removeprefix('min_')} over {least:g}" for name, least in freezing.bar.items()
    )
    for certificate in freezing.rubrics:
        c = certificate
        yield Heading(f"{c.rubric} {c.version}", f"judge {freezing.judge} · bar: {bar}")
        yield Para(_outcome(freezing, c), TONES[c.decision])
        if c.agreement:
            yield Figures(calibration.estimates(c.agreement))
        if c.tuning:
            tuning = counted(c.tuning, "label")
            yield Para(
                f"Not counted: {tuning}, not blind or on cases that could have shaped this version.",
                "dim",
            )
        if c.used and c.used < c.certifying:
            yield Para(
                f"The decision looks at 50, 100, 150 or 200 labels, so at {c.used} of {c.certifying}.",
                "dim",
            )
        if c.assumed_blind:
            yield Para("Imported labels are taken for a blind random sample.", "dim")
    if len(freezing.rubrics) > 1 and not freezing.frozen:
        yield Para("Each rubric of a run needs its own entry. --rubric NAME freezes one alone.")
    if freezing.simulated:
        yield SIMULATION


def _outcome(freezing: Freezing, c: Certificate) -> str:
    if c.decision == "certified":
        return f"Certified on {c.used:,} labels, and frozen in {freezing.file}. Commit that file."
    if c.decision == "rejected":
        return f"Rejected: on {c.used:,} labels the judge falls short of the bar. Triage the disputes and tune."
    if not c.more_labels:
        return f"Undecided on {c.used:,} labels: the judge is too near the bar. Improve it, and label afresh."
    state = (
        f"Undecided on {c.used:,} labels"
        if c.used
        else f"Not frozen: {counted(c.certifying, 'certifying label')}"
    )
    command = f"workbench label {quote(freezing.run)}" + f" --rubric {quote(c.rubric)}" * (
        not c.rubric.startswith("(")
    )
    shortage = f" Only {c.unlabelled:,} cases are unlabelled, so add cases too." * (
        c.unlabelled < c.more_labels
    )
    return f"{state}. Give {'about ' * bool(c.used)}{c.more_labels:,} fresh labels: {command}{shortage and '.'}{shortage}"


def standings_view(standings: list[Standing]) -> Iterator[Block]:
    for standing in standings:
        if standing.reasons:
            yield Para(
                f"The calibration of {standing.rubric} has expired: {'; '.join(standing.reasons)}.",
                "bad",
            )
        elif frozen := standing.frozen:
            figures = f"kappa {frozen.kappa[0]:.2f} on {frozen.labels:,} labels"
            yield Para(f"{standing.rubric} was frozen on {frozen.date} with {figures}.", "good")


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


def gate_view(gate: Gate) -> Iterator[Block]:
    yield Heading(f"Gate {HEADLINES[gate.decision]}", f"run {gate.run} · exit {gate.exit_code}")
    yield Para(runs.tally(gate.counts))
    yield Table(
        ("Result", "Rule", "Why"), [(MARKS[f.status], f.rule, f.message) for f in gate.findings]
    )
    if gate.simulated:
        yield SIMULATION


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
            ElementTree.SubElement(test, tag, message=visible(finding.message))
        ElementTree.SubElement(test, "system-out").text = visible(finding.message)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="unicode", xml_declaration=True) + "\n"
