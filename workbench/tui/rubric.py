"""Editing a rubric, and trying the edit on the labelled cases."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import TextArea

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.model.waiting import Locked
from workbench.tui import tasks
from workbench.tui.dialogs import Choice, Form
from workbench.tui.editor import edit
from workbench.tui.page import Page
from workbench.tui.paying import PaidWork
from workbench.views import rubrics
from workbench.views.blocks import Block, Para, Span
from workbench.views.words import UNSAFE, visible
from workbench.workflows.labels.browser import Browser, sample_case
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.rubrics import library
from workbench.workflows.rubrics.library import RubricFile
from workbench.workflows.rubrics.trial import Trial, tune


def editable(source: str) -> str:
    """Characters that would act on the terminal are written as TOML escapes, which mean the same in a string."""
    return UNSAFE.sub(
        lambda match: match[0] if match[0] == "\t" else f"\\u{ord(match[0]):04x}", source
    )


class Editor(TextArea):
    BINDINGS = [Binding("escape,ctrl+s", "screen.save", show=False)]

    def __init__(self) -> None:
        super().__init__(show_line_numbers=True, highlight_cursor_line=False)
        self.cursor_blink, self.can_focus = False, False


class RubricPage(Page):
    ABOUT = (
        "The rubric as the judge gets it. Edit it, try the edit on the labelled cases, then judge the whole run. "
        "An edit of a shipped rubric is saved to rubrics/ in your project, and every version is kept."
    )
    AUTO_FOCUS = "#text"
    BINDINGS = [
        Binding("e", "edit", "Edit", tooltip="Edit here; Esc saves"),
        Binding(
            "t",
            "try",
            "Try",
            tooltip="Judge the labelled cases again: fixed, broken, kappa before and after",
        ),
        Binding(
            "a", "apply", "Judge all", tooltip="Judge the whole run with this version, as a new run"
        ),
        Binding(
            "v", "versions", "Versions", tooltip="List the versions with their diffs and figures"
        ),
        Binding("z", "freeze", "Freeze", tooltip="Certify the run's rubric and judge"),
        Binding("r", "choose", "Rubric", tooltip="Work on another of this run's rubrics"),
        Binding("p", "prompt", "Prompt", tooltip="Show the prompt again"),
        Binding("b", "restore", "Restore", tooltip="Go back to an earlier version"),
        Binding(
            "c",
            "other_judge",
            "Other judge",
            tooltip="Set another judge against the same labels, with its cost",
        ),
        Binding("E", "external", "$EDITOR", tooltip="Edit in your own editor"),
    ]

    file: RubricFile

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.editor = Editor()
        self._notes: list[str] = []
        self._broken: Path | None = None

    def parts(self) -> ComposeResult:
        yield from (self.editor, self.pane)

    @property
    def name_in_run(self) -> str:
        return self.bench.rubric or self.run.main_rubric.name

    def load(self, **options: Any) -> None:
        if self.has_class("editing"):
            return  # a draft that does not load yet is not thrown away
        self._broken = None
        try:
            file = self.bench.project.rubric_now(self.run, self.name_in_run)
        except WorkbenchError as error:
            self._broken = self.bench.project.rubric_path(
                self.name_in_run, self.run.rubrics[self.name_in_run].version
            )
            self.show_empty(f"The rubric's file does not load. E opens it in your editor.\n{error}")
            return
        if not file:
            self.show_empty(
                "These cases came without a rubric. Press 1, then r, to judge them with one."
            )
            return
        self.remove_class("empty")
        self._notes = []
        self._adopt(file)
        draft = library.draft_of(self.bench.project, self.bench.rater, file)
        if draft and not self.bench.project.is_read_only:
            self.editor.load_text(draft)
            self.action_edit()
            self.bench.say("This edit was never saved. Go on with it, or press Esc.")
        self.fetch(partial(self._notes_on, self.run, self.name_in_run), self._show_notes)

    def _notes_on(self, run: Run, rubric: str) -> list[str]:
        return Browser(self.bench.project, run, self.bench.rater).notes_on(rubric)

    def _show_notes(self, notes: list[str]) -> None:
        self._notes = notes
        if self._notes and not self.has_class("editing") and not self.bench.jobs.is_busy:
            self.action_prompt()

    def _adopt(self, file: RubricFile) -> None:
        self.file = file
        self.editor.load_text(editable(file.source))
        self.editor.border_title = Content(visible(f"{file.rubric.name}.toml"))
        self.action_prompt()

    def _prompt(self, source: str) -> Iterator[Block]:
        try:
            rubric = library.parse_edit(self.file, source)
        except WorkbenchError as error:
            yield Para(str(error), "bad")
            return
        yield from (Para(weakness, "warn") for weakness in library.weaknesses(rubric, source))
        if self.has_class("editing"):
            yield Para(f"✓ Valid, as version {rubric.version}.", "good")
        elif rubric.version != self.run.rubrics[self.name_in_run].version:
            yield Para(
                f"{self.run.name} was judged with another version. t tries this one; a judges all.",
                "warn",
            )
        if self._notes:
            yield Para("Your notes: " + " · ".join(dict.fromkeys(self._notes)), "accent")
        case = sample_case(self.bench.project, self.run, self.name_in_run)
        yield from rubrics.prompts_view(library.prompts(rubric, case))

    def action_prompt(self) -> None:
        title = f"Prompt of {self.file.rubric.name} {self.file.rubric.version}"
        self.pane.show(
            self._prompt(self.editor.text),
            "Preview" if self.has_class("editing") else title,
            spaced=True,
        )

    def on_text_area_changed(self) -> None:
        if self.has_class("editing"):
            self.action_prompt()
            self.bench.write_when_free(self._keep_draft)

    def _keep_draft(self) -> None:
        if self.has_class("editing"):
            library.keep_draft(self.bench.project, self.bench.rater, self.file, self.editor.text)

    def may_quit(self) -> bool:
        if self.has_class("editing") and self.is_active:
            self.action_save()
        return not self.has_class("editing")

    def offers(self, action: str) -> bool:
        if self._broken:
            return action == "external"
        return super().offers(action) and (action != "choose" or len(self.run.rubrics) > 1)

    def update_bars(self) -> None:
        super().update_bars()
        if self.has_class("editing") and not self.bench.status:
            self.keys.show(
                [
                    (
                        [Span(" Esc", "strong"), Span(" Save and leave the editor   Ctrl-Z Undo")],
                        "escape",
                    )
                ]
            )

    def _set_editing(self, editing: bool) -> None:
        self.set_class(editing, "editing")
        self.pane.more = "more" if editing else "Space: more"
        self.editor.can_focus, self.pane.can_focus = editing, not editing
        self.set_focus(self.editor if editing else self.pane)
        self.action_prompt()
        self.update_bars()

    def action_edit(self) -> None:
        self.bench.project.require_writable()
        self._set_editing(True)
        for row, line in enumerate(self.editor.text.split("\n")):
            if line.startswith('guidance = "'):  # where what the disputes taught usually goes
                self.editor.move_cursor((row, line.rindex('"')))
        self.call_after_refresh(self.editor.scroll_cursor_visible, center=True)

    def action_save(self) -> None:
        forget_draft = partial(
            library.keep_draft, self.bench.project, self.bench.rater, self.file, None
        )

        def chosen(index: int) -> None:
            if index:
                self._adopt(self.file)
                self._set_editing(False)
                self.bench.write_when_free(forget_draft)

        if self.editor.text != editable(self.file.source):
            try:
                self._adopt(library.save_rubric(self.bench.project, self.file, self.editor.text))
            except Locked:
                raise
            except WorkbenchError as error:
                options = ["Go on editing", "Throw this edit away"]
                self.bench.ask(Choice("Not saved", options, str(error), keys="ex"), chosen)
                return
            self.bench.say(
                f"Saved as version {self.file.rubric.version}. t tries it on the labelled cases."
            )
        self._set_editing(False)
        self.bench.write_when_free(forget_draft)

    def _open_in_editor(self, path: Path) -> bool:
        with self.app.suspend():
            try:
                edit(path)
            except WorkbenchError as error:  # the screen has to come back first
                self.bench.complain(error)
                return False
        return True

    def action_external(self) -> None:
        """On a copy, so that an edit which does not load never replaces one that does."""
        if self._broken:
            self._open_in_editor(self._broken)
            self.enter()
            return
        with TemporaryDirectory() as folder:
            (draft := Path(folder, "rubric.toml")).write_text(self.editor.text, encoding="utf-8")
            if not self._open_in_editor(draft):
                return
            self.editor.load_text(editable(draft.read_text(encoding="utf-8-sig", errors="replace")))
        self._set_editing(True)
        self.action_save()

    def action_try(self, judge: str | None = None) -> None:
        def show(trial: Trial) -> None:
            self.pane.show(rubrics.trial_view(trial), "Trial", spaced=True)

        project, run, name = self.bench.project, self.run, self.name_in_run
        viewer = Viewer(project, run, self.bench.rater)
        if not (judge or run.judge_config):  # its verdicts were recorded elsewhere
            self.action_other_judge()
            return
        trial = partial(tune, project, run, rubric=name, judge=judge, viewer=viewer)
        config = project.judge_config(judge) if judge else project.judge_config_of(run)
        PaidWork(self.bench, trial, show).offer(
            [config.use if config else None], "the labelled cases"
        )

    def action_other_judge(self) -> None:
        form = Form("Set another judge against the same labels", {"Judge": ("", tasks.JUDGE_HINT)})
        self.bench.ask(form, lambda values: self.action_try(values[0] or None))

    def action_apply(self) -> None:
        tasks.judge_again(self.bench)

    def action_freeze(self) -> None:
        self.bench.action_task("freeze")

    def action_choose(self) -> None:
        tasks.choose_rubric(self.bench)

    def action_versions(self) -> None:
        found = library.versions(self.bench.project, self.file.rubric.name)
        blocks: list[Block] = [
            block for version in found for block in rubrics.version_view(version)
        ]
        self.pane.show([*blocks, Para("b restores a version.", "dim")], "Versions", spaced=False)

    def action_restore(self) -> None:
        project, name = self.bench.project, self.file.rubric.name
        found = library.versions(project, name)

        def chosen(index: int) -> None:
            self._adopt(library.restore(project, name, found[index].version))
            self.bench.say(f"Restored version {found[index].version}.")

        options = [
            f"{v.version}  {v.created[:16].replace('T', ' ')}{'  (current)' * v.current}"
            for v in found
        ]
        self.bench.ask(Choice("Restore a version", options), chosen)
