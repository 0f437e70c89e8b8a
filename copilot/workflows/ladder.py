"""Fixing a failure on the cheapest rung that yields a pass: a rule, else the model."""

import asyncio
import os
import re
from dataclasses import replace

from copilot.context.digest import plain_headline
from copilot.context.failure import Failure
from copilot.core.errors import CopilotError, ModelError
from copilot.core.outcome import Outcome
from copilot.core.plan import EditFile, Plan, RunCommand, StepResult
from copilot.core.text import shorten
from copilot.fixes.fix import Fix, grouped
from copilot.fixes.limits import Limits
from copilot.fixes.progress import made_progress
from copilot.fixes.rules import fixes_for
from copilot.fixes.rules.programs import is_well_known, unknown_programs
from copilot.fixes.situation import spelled_from
from copilot.fixes.source import is_test
from copilot.workflows.attempts import Attempts
from copilot.workflows.recall import run_again, step_for, with_output
from copilot.workflows.session import Session
from copilot.workflows.unproven import Unproven

MOST_FIXES = 16


class Ladder:
    def __init__(self, session: Session, failure: Failure, *, is_stale: bool = False) -> None:
        self._session = session
        self._dispatcher = session.dispatcher
        self._failure = failure
        # The failure as it stands once unproven edits are taken back, for the next rung.
        self.standing = failure
        self._is_stale = is_stale
        self._limits = Limits.of(session.asked.text)
        self._attempts = Attempts(session, self._limits)
        self._offered: set[object] = set()
        self._unproven = Unproven(session)
        self._has_edited = False

    async def climb(self) -> Outcome:
        try:
            await self._until_it_passes()
        except BaseException:
            self._unproven.take_back({}, "The files are as they were.")
            raise
        self._session.settle()
        data = {"fixed": bool(self._offered), "command": self._failure.command}
        shown = f"`{shorten(self._failure.command, 60)}`"
        if not self._offered:
            return Outcome(f"{shown} passes, so there is nothing to fix.", data)
        hint = "`shco undo` takes the edit back." if self._has_edited and self._unproven.stand else None
        return Outcome(f"Fixed: {shown} passed.", data, suggestion=hint)

    async def _until_it_passes(self) -> None:
        while self._failure.exit_code:
            self.standing = self.standing if self._unproven.stand else self._failure
            if len(self._offered) >= MOST_FIXES:
                raise self._not_fixed()
            if fix := await asyncio.to_thread(self._next_rule):
                await self._try(fix, by_model=False)
                continue
            self._require_program()
            self._require_model()
            if self._failure.output is None:
                self._failure = await with_output(self._session, self._failure)
            elif self._is_stale:
                why = "Files have changed since, so its output may be out of date."
                self._failure = await run_again(self._session, self._failure, why)
            elif fix := await self._attempts.next_fix(self._failure):
                await self._try(fix, by_model=True)
            else:
                raise self._not_fixed()
            self._is_stale = False

    def _require_program(self) -> None:
        for invocation in unknown_programs(self._session.situation(self._failure)):
            if is_well_known(name := invocation.words[0].text):
                raise CopilotError(
                    f"`{name}` is not installed, or not on PATH.",
                    hint="Install it with your package manager.",
                    code="not_installed",
                )

    def _require_model(self) -> None:
        """Output is worth getting for the rules alone, so a missing model only counts once there is some."""
        try:
            if self._failure.output is not None:
                self._session.model.require()
        except ModelError as error:
            raise ModelError(
                f"No rule fixes this{self._error_text()}\n{error}", hint=error.hint, code=error.code
            ) from None

    def _next_rule(self) -> Fix | None:
        for fix in fixes_for(self._session.situation(self._failure)):
            is_protected = fix.edit and self._limits.protects(self._session.workspace.label(fix.edit.path))
            if _identity(fix) not in self._offered and not is_protected and not self._limits.forbids(fix.line):
                return fix
        return None

    async def _try(self, fix: Fix, *, by_model: bool) -> None:
        self._offered.add(_identity(fix))
        self._dispatcher.journal.name_run(self._session.model.redactor.redact(_summary(fix, self._session)))
        journal = self._dispatcher.journal
        before, by = journal.mark(), "model" if by_model else "rule"
        try:
            after = await (self._try_edit(fix, fix.edit, by) if fix.edit else self._try_command(fix, by))
        finally:
            if fix.edit or by_model:
                self._unproven.add(before, by_command=not fix.edit)
        changed = journal.changed_since(before)
        if by_model and not fix.edit and (touched := [name for name in changed if self._is_off_limits(name)]):
            self._session.note(f"That changed {touched[0]}, so it does not count.")
        elif not after.exit_code:
            self._failure = after
            return
        elif await asyncio.to_thread(self._is_progress, fix, after, by_model):
            self._session.tried.append(_summary(fix, self._session))
            self._failure, self._is_stale = after, False
            self._attempts.start_afresh()
            return
        self._session.tried.append(_summary(fix, self._session))
        self._attempts.learn(fix, after)
        if fix.edit or by_model:
            self._session.note("That did not fix it.")
            self._unproven.take_back(before, "It was taken back.")

    def _is_progress(self, fix: Fix, after: Failure, by_model: bool) -> bool:
        before, now = self._session.situation(self._failure), self._session.situation(after)
        # A right edit often lacks only its import, which a rule can add.
        is_nearly_right = by_model and fix.edit and any(found.edit for found in fixes_for(now))
        return bool(is_nearly_right) or made_progress(before, now, fix, by_model=by_model)

    def _is_off_limits(self, name: str) -> bool:
        change = self._dispatcher.journal.run.changes.get(name)
        is_product = os.path.splitext(name)[1] in ("", ".o", ".d", ".class", ".pyc", ".log")
        return bool(change and change.before) and (self._limits.protects(name) or (is_test(name) and not is_product))

    async def _try_edit(self, fix: Fix, edit: EditFile, by: str) -> Failure:
        check = step_for(self._session, fix.command, self._failure.cwd)
        plan = await self._dispatcher.clear(Plan(fix.diagnosis, (edit, check), "Apply and run?"), by=by)
        assert isinstance(plan.steps[0], EditFile) and isinstance(plan.steps[1], RunCommand)
        await self._dispatcher.apply(plan.steps[0])
        self._unproven.wrote(plan.steps[0])
        self._has_edited = True
        result = await self._dispatcher.run(plan.steps[1])
        if result.passed and self._session.request.asked:
            self._dispatcher.caller.add_to_history(fix.command)
        return _after(self._failure, result)

    async def _try_command(self, fix: Fix, by: str) -> Failure:
        here, folder = self._session.cwd.resolve(), (fix.folder or self._failure.cwd).resolve()
        line = fix.line if folder == here else f"cd {spelled_from(here, folder)} && {grouped(fix.line)}"
        # Going back to where it failed is no part of the fix, so the user's shell stays where it is.
        if folder != here and not (fix.folder or re.search(r"(?:^|&& )(?:cd|\.|export|source|set) ", fix.line)):
            line = f"({line})"
        proposed = step_for(self._session, line, self._session.cwd)
        step = (await self._dispatcher.clear(Plan(fix.diagnosis, (proposed,)), by=by)).steps[0]
        assert isinstance(step, RunCommand)
        result = await self._dispatcher.run(step, in_shell=True)
        if step != proposed:
            return _after(replace(self._failure, command=step.command, cwd=step.cwd), result)
        # Set-up that `shco ask` ran in a step of its own, such as activating a venv, has to be repeated.
        repeats = fix.setup.startswith((". ", "set ", "export ")) or "&& . " in fix.setup
        command = fix.line if repeats and not self._session.request.asked else fix.command
        return _after(replace(self._failure, command=command, cwd=folder), result)

    def _error_text(self) -> str:
        headline = plain_headline(self._failure.error, self._failure.cwd)
        return f": {headline}" if headline else "."

    def _not_fixed(self) -> CopilotError:
        tried = "; ".join(dict.fromkeys(self._session.tried))
        kept = set(self._dispatcher.journal.run.changed_files) - self._unproven.names
        hints = [
            *([f"Tried: {shorten(tried, 300)}."] if tried else []),
            *(["`shco undo` takes back what those commands changed."] if kept else []),
            "Add a hint after `??`, or choose a stronger model with `shco model use`.",
        ]
        return CopilotError(f"Not fixed{self._error_text()}", hint="\n".join(hints), code="not_fixed")


def _after(failure: Failure, result: StepResult) -> Failure:
    return replace(failure, exit_code=result.exit_code, output=result.output)


def _identity(fix: Fix) -> object:
    return fix.edit or fix.setup or (fix.command, fix.folder)


def _summary(fix: Fix, session: Session) -> str:
    return f"an edit of {session.workspace.label(fix.edit.path)}" if fix.edit else f"`{fix.line}`"
