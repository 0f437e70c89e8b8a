"""From an edit with which the failed command passes, to its grounds or to an objection."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from copilot.assist.fix.experiment import Experiment
from copilot.assist.fix.prove.doing_less import builds_less, drops_a_step
from copilot.assist.fix.prove.project_tests import Comparison, ProjectTests, Result, Testimony
from copilot.assist.fix.situation import Situation
from copilot.core.plan import EditFile, Grounds
from copilot.core.text import shorten


@dataclass(frozen=True)
class Proof:
    grounds: Grounds
    # What was run beside the failed command, or why nothing was, as a clause.
    account: str = ""
    # Why the edit is no fix, as the end of a sentence that begins with "It".
    objection: str = ""
    has_failing_tests: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it may be called a fix."""
        return self.grounds is not Grounds.GUESS and not self.has_failing_tests

    def conclusion(self, command: str) -> str:
        shown = f"`{shorten(command, 60)}`"
        if self.is_whole:
            return f"Fixed: {shown} passed."
        doubt = f"But {self.account}." if self.has_failing_tests else "Nothing else checks this edit, so read it."
        return f"Passes now: {shown}. {doubt}"


@dataclass(frozen=True)
class Claim:
    """That some edits fix a failure. The situation's command is the one that passes with them."""

    situation: Situation
    edits: Sequence[EditFile]
    # The edits have one right outcome, and change no behaviour on a guess.
    is_mechanical: bool = False
    # The edits are in the real files already.
    is_applied: bool = False
    # What has to run before the project's tests can.
    prelude: str = ""

    def untried(self) -> Proof:
        """With no sandbox, the failed command is the only check there will be."""
        tests = ProjectTests.of(self.situation)
        if self.is_mechanical:
            return Proof(Grounds.CERTAIN)
        return Proof(Grounds.TESTED if tests and tests.are_run_by(self.situation) else Grounds.GUESS)

    async def proved(self, experiment: Experiment, tests_limit_s: float) -> Proof:
        situation = self.situation
        taken_back = [replace(edit, before=edit.after, after=edit.before) for edit in self.edits]
        with_edit, without_edit = ((), taken_back) if self.is_applied else (self.edits, ())
        if not self.is_mechanical and (
            objection := await asyncio.to_thread(drops_a_step, situation, self.edits, in_code_too=False)
            or await builds_less(situation, experiment, with_edit, without_edit)
        ):
            return Proof(Grounds.GUESS, objection=objection)
        tests = await asyncio.to_thread(ProjectTests.of, situation)
        if not tests:
            testimony = Testimony(Result.SILENT, "no tests of the project were found")
        elif tests.are_run_by(situation):
            testimony = Testimony(Result.VOUCH, "")
        else:
            comparison = Comparison(situation, experiment, tests, with_edit, without_edit, self.prelude, tests_limit_s)
            testimony = await comparison.testimony()
        return await asyncio.to_thread(self._weighed, testimony, has_tests=bool(tests))

    def _weighed(self, testimony: Testimony, *, has_tests: bool) -> Proof:
        result, account = testimony.result, testimony.account
        # What has one right outcome cannot be why tests fail that the user's own work has kept from running.
        if result is Result.BROKEN or (result is Result.FAIL_SINCE_COMMIT and not self.is_mechanical):
            return Proof(Grounds.GUESS, objection=f"breaks what passed before ({account})")
        if result in (Result.FAIL, Result.FAIL_SINCE_COMMIT):
            return Proof(Grounds.GUESS, account, has_failing_tests=True)
        if result is Result.NO_WORSE:
            return Proof(Grounds.CERTAIN if self.is_mechanical else Grounds.TESTED, account, has_failing_tests=True)
        if self.is_mechanical:
            return Proof(Grounds.CERTAIN, account if has_tests else "")
        if result is Result.VOUCH:
            return Proof(Grounds.TESTED, account)
        return Proof(Grounds.GUESS, account, drops_a_step(self.situation, self.edits, in_code_too=True) or "")
