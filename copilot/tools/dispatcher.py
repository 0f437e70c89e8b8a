"""Every action passes through here: policy, approval, checkpoint, execution."""

import asyncio
import re
import shutil
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from copilot.config.paths import Paths
from copilot.core.errors import Refused
from copilot.core.events import Approve, Emit, Proposed, StepStarted
from copilot.core.plan import EditFile, Effect, Plan, RunCommand, Step, StepResult, UseTool, Verdict, worst
from copilot.core.workspace import Workspace
from copilot.ipc.caller import Caller
from copilot.panes.output import collected_output
from copilot.policy.classify import classify
from copilot.policy.edits import classify_edit
from copilot.policy.scope import READS, Scope
from copilot.shells.asked import ShellNames
from copilot.terminal.plain import plain_text
from copilot.tools.journal import Journal

_NO_PAGERS = {"PAGER": "cat", "GIT_PAGER": "cat", "MANPAGER": "cat", "SYSTEMD_PAGER": "cat", "AWS_PAGER": ""}


class DryRun(Exception):
    """The plan has been shown, and that is all that was asked for."""


@dataclass
class Dispatcher:
    paths: Paths
    workspace: Workspace
    caller: Caller
    names: ShellNames
    journal: Journal
    emit: Emit
    approve: Approve
    auto: bool
    dry_run: bool
    proposed: list[tuple[Plan, Verdict]] = field(default_factory=list)
    _cleared: set[Step] = field(default_factory=set)

    def judge(self, step: Step) -> Verdict:
        env = self.caller.request.env
        if isinstance(step, UseTool):
            return step.verdict
        if isinstance(step, EditFile):
            return classify_edit(step, Scope(self.workspace, self.workspace.root, env), unattended=self.auto)
        return classify(self.names.expand_aliases(step.command), Scope(self.workspace, step.cwd.resolve(), env))

    async def clear(self, plan: Plan, *, is_answer: bool = True) -> Plan:
        """Show a plan and get leave to carry it out. The plan that comes back may have been edited."""
        while True:
            self.emit(Proposed(plan))
            verdict = await self._judge_plan(plan)
            if self.dry_run:
                raise DryRun
            unasked = Effect.WRITE if self.auto else None if is_answer else Effect.READ
            if unasked is not None and verdict.effect <= unasked:
                break
            shown, plan = plan, await self.approve(plan, verdict)
            # What the user typed needs no second key, unless it has become risky.
            if plan == shown or (await self._judge_plan(plan)).effect <= max(verdict.effect, Effect.WRITE):
                break
        self._cleared.update(plan.steps)
        return plan

    async def _judge_plan(self, plan: Plan) -> Verdict:
        verdict = await asyncio.to_thread(lambda: worst(READS, *map(self.judge, plan.steps)))
        self.proposed.append((plan, verdict))
        if verdict.effect is Effect.FORBIDDEN:
            raise Refused(f"Refused: this {verdict.reason}.", hint="Nothing was run.", code="forbidden")
        return verdict

    def apply(self, edit: EditFile) -> None:
        self._require_cleared(edit)
        self.journal.edit(edit)

    async def run(self, step: RunCommand, *, announce: bool = True) -> StepResult:
        """Run a step on a PTY that the client starts, with the user's own environment."""
        self._require_cleared(step)
        request = self.caller.request
        shell = shutil.which(self.names.shell, path=request.env.get("PATH")) or "/bin/sh"
        script = f"{step.prelude}\n{self.names.expand_aliases(step.command)}".lstrip()
        env = {**request.env, **_NO_PAGERS, "PWD": str(step.cwd), "SHCO_RUN": "1"}
        # Rules read errors in English. LANGUAGE changes messages alone, and leaves the encoding as it is.
        if not re.match(r"en|C|POSIX|$", env.get("LC_ALL") or env.get("LC_MESSAGES") or env.get("LANG", "")):
            env["LANGUAGE"] = "en"
        if announce:
            self.emit(StepStarted(step.command))
        async with self._checkpointed(step):
            done = await self.caller.run_step([shell, "-c", script], str(step.cwd), env)
        return StepResult(done.exit_code, await asyncio.to_thread(plain_text, done.output))

    async def run_as_answer(self, step: RunCommand) -> StepResult:
        """Let the user's shell run it, if there is one, so that `cd`, `export` and functions work."""
        if not self.caller.request.asked:
            return await self.run(step, announce=False)
        self._require_cleared(step)
        async with self._checkpointed(step):
            exit_code, number = await self.caller.run_in_shell(step.command)
        if exit_code == 0:
            return StepResult(0)
        shell_id = self.caller.request.shell_id
        return StepResult(exit_code, await asyncio.to_thread(collected_output, self.paths, shell_id, number))

    def _checkpointed(self, step: RunCommand) -> AbstractAsyncContextManager[None]:
        return nullcontext() if self.judge(step).effect is Effect.READ else self.journal.watching()

    def _require_cleared(self, step: Step) -> None:
        if step not in self._cleared:
            raise Refused("A step that was not in the approved plan was stopped.", hint="Ask again.")
