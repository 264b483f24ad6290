"""A label by scores passes or fails by the rubric that the judge had, not the one of its day."""

from workbench.model.label import Label
from workbench.model.rubric import Rubric
from workbench.model.run import Run
from workbench.model.scoring import total
from workbench.store import cases
from workbench.workflows.project import Project


class Scoring:
    def __init__(self, project: Project, run: Run) -> None:
        self._project, self._run = project, run
        self.rubrics: dict[str, Rubric | None] = {}  # by name; read when a label first needs one

    def apply(self, row: int, labels: list[Label]) -> None:
        """Work out anew the total and the verdict of each of a case's labels that has scores."""
        for label in labels:
            rubric = self._rubric(label.rubric) if label.scores else None
            if not (label.scores and rubric and rubric.criteria):
                continue
            answers = [label.scores.get(criterion.name) for criterion in rubric.criteria]
            if rubric.kind == "scores" and None not in answers:
                case = cases.get(self._project.db, row)[0]
                _, label.overall, label.verdict = total(rubric, case, label.scores)
            elif rubric.asked_alone and set(answers) <= {0, 1}:
                label.verdict = "pass" if all(answers) else "fail"

    def answer_on(self, criterion: str, label: Label) -> str | None:
        """What a label says of one criterion. A bare fail does not tell which of several failed."""
        if label.scores:
            if criterion not in label.scores:
                return None
            return "pass" if label.scores[criterion] else "fail"
        rubric = self._rubric(label.rubric)
        is_the_only_one = rubric is not None and len(rubric.criteria) == 1
        return label.verdict if is_the_only_one or label.verdict == "pass" else None

    def _rubric(self, name: str) -> Rubric | None:
        if name not in self.rubrics:
            self.rubrics[name] = self._project.rubric_then(self._run, name)
        return self.rubrics[name]
