"""Looking for a fix in the sandbox: the cheapest candidates first, and onwards from each that gets further."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field, replace

from copilot.assist.fix.experiment import Trial
from copilot.assist.fix.fix import Fix, grouped
from copilot.assist.fix.guards import command_objection
from copilot.assist.fix.hunks import each_hunk
from copilot.assist.fix.joining import joined
from copilot.assist.fix.limits import Limits
from copilot.assist.fix.passes import Aftermath
from copilot.assist.fix.progress import made_progress
from copilot.assist.fix.rules import fixes_for
from copilot.assist.fix.situation import spelled_from
from copilot.context.digest import plain_headline
from copilot.context.failure import Failure
from copilot.core.plan import Plan, Rehearsal
from copilot.core.text import shorten
from copilot.workflows.attempts import Attempts
from copilot.workflows.candidates import RUNGS, Candidate, without_a_model
from copilot.workflows.recall import step_for
from copilot.workflows.rehearsing import Rehearser
from copilot.workflows.session import Session

MOST_REHEARSALS = 128
# The rules leave some of those to the model, and stop guessing when the check is slow.
_MOST_FOR_RULES = 48
_GUESSING_S = 60
# Slips are tried for about as long as the embedded model takes to load and read.
_MOST_SLIPS, _SLIPS_S = 30, 10
# Several wrong edits can each uncover the same error. It is only followed up so many times.
_VISITS = 3
_FROM_MEMORY = {False: "Remembered: this fixed it before.", True: "Remembered: you fixed it this way before."}


@dataclass(frozen=True)
class Found:
    """Candidates joined into one fix, and how that went in the sandbox."""

    parts: tuple[Candidate, ...]
    fix: Fix
    plan: Plan
    trial: Trial

    @property
    def rung(self) -> str:
        return max((part.rung for part in self.parts), key=RUNGS.index)

    @property
    def finder(self) -> str:
        return next((part.finder for part in self.parts if not part.is_trusted), "rule")

    @property
    def is_trusted(self) -> bool:
        return all(part.is_trusted for part in self.parts)

    @property
    def by(self) -> str:
        return "model" if self.rung == "model" else "rule"


@dataclass(frozen=True)
class _Point:
    """A failure, and what has led to it in the sandbox."""

    failure: Failure
    found: Found | None = None
    trial: Trial = field(default_factory=Trial)


class Search:
    """From one state of the real files. What it yields has passed, or could not be rehearsed."""

    def __init__(
        self, session: Session, rehearser: Rehearser, attempts: Attempts, failure: Failure, offered: set[object]
    ) -> None:
        self._session, self._rehearser, self._attempts, self._offered = session, rehearser, attempts, offered
        self._limits = Limits.of(session.asked.text)
        self._start = self._furthest = _Point(failure)
        self._seen: set[frozenset[object]] = set()
        self._notes: set[str] = set()
        self._visits: Counter[str] = Counter()
        # Commands from rules that get further without passing, for when nothing does pass.
        self.halfway: Found | None = None

    @property
    def furthest(self) -> Failure:
        return self._furthest.failure

    async def without_the_model(self, first: Candidate | None = None) -> AsyncIterator[Found]:
        async for found in self._follow(self._start, first) if first else self._by_rules(self._start):
            yield found

    async def with_the_model(self) -> AsyncIterator[Found]:
        while self._rehearser.count < MOST_REHEARSALS:
            with self._furthest.trial.as_it_left_things():
                fix = await self._attempts.next_fix(self._furthest.failure)
            if not fix:
                return
            # A small model often changes more than it has to, and the rest may be wrong.
            async for found in self._those_that_pass(each_hunk(fix) if self._session.model.embedded else (), "model"):
                yield found
            async for found in self._follow(self._furthest, Candidate(fix, "model", "model")):
                yield found

    async def _those_that_pass(self, guesses: Iterable[Fix], rung: str) -> AsyncIterator[Found]:
        """Getting further is not enough for these."""
        point, candidates = self._furthest, (Candidate(fix, rung, rung) for fix in guesses)
        until_s = self._rehearser.spent_s + _SLIPS_S
        for _ in range(_MOST_SLIPS):
            with point.trial.as_it_left_things():
                candidate = await asyncio.to_thread(self._next_allowed, candidates)
            if not candidate or self._rehearser.spent_s > until_s:
                return
            if found := await self._rehearse(point, candidate):
                if found.trial.passed and not await asyncio.to_thread(self._objection, found):
                    yield found
                elif found.trial.obstacle:
                    self._forget(found)
                    return
                else:
                    self._rehearser.discard(found.trial.stage)

    async def _by_rules(self, point: _Point) -> AsyncIterator[Found]:
        candidates = await without_a_model(self._session, point.failure)
        while self._rehearser.count < (
            MOST_REHEARSALS if point.found and point.found.rung == "model" else _MOST_FOR_RULES
        ):
            with point.trial.as_it_left_things():
                candidate = await asyncio.to_thread(self._next_allowed, candidates)
            if not candidate:
                return
            was_furthest = self._furthest is point
            async for found in self._follow(point, candidate):
                yield found
            # Another spelling might pass, but it would be another command than the one that was meant.
            if was_furthest and self._furthest is not point and not candidate.fix.edit:
                return

    def _next_allowed(self, candidates: Iterator[Candidate]) -> Candidate | None:
        label = self._session.workspace.label
        for candidate in candidates:
            if candidate.fix.needs_proof and self._rehearser.spent_s > _GUESSING_S:
                continue
            is_protected = any(self._limits.protects(label(edit.path)) for edit in candidate.fix.edits)
            if not (candidate.identity in self._offered or is_protected or self._limits.forbids(candidate.fix.line)):
                return candidate
        return None

    async def _follow(self, point: _Point, candidate: Candidate) -> AsyncIterator[Found]:
        if not (found := await self._rehearse(point, candidate)):
            return
        if found.trial.obstacle:
            if found.fix.needs_proof and candidate.rung != "model":
                self._forget(found)
            else:
                # It has to be tried on the real files, which is too much to ask of the user for every draft.
                self._attempts.end_attempt()
                yield found
        elif problem := await asyncio.to_thread(self._objection, found):
            self._pass_over(candidate, point.failure, f"It {problem}, so it does not count.")
            self._rehearser.discard(found.trial.stage)
        elif found.trial.passed:
            yield found
        elif further := await self._further(point, candidate, found):
            async for passing in self._by_rules(further):
                yield passing

    def _forget(self, found: Found) -> None:
        """Nothing was learnt of this guess, so it is still news if the model arrives at it too."""
        self._seen.discard(frozenset(part.identity for part in found.parts))

    async def _rehearse(self, point: _Point, candidate: Candidate) -> Found | None:
        parts = (*point.found.parts, candidate) if point.found else (candidate,)
        fix = joined(point.found.fix, candidate.fix, point.failure.cwd) if point.found else candidate.fix
        identities = frozenset(part.identity for part in parts)
        if not fix or identities in self._seen or len(identities) < len(parts):
            return None
        self._seen.add(identities)
        if not candidate.is_trusted and (problem := command_objection(point.failure.command, candidate.fix.line)):
            self._pass_over(candidate, point.failure, f"It {problem}, so it does not count.")
            return None
        plan = plan_for(self._session, fix, self._start.failure)
        if parts[0].rung == "memory":
            plan = replace(plan, diagnosis=f"{_FROM_MEMORY[parts[0].finder == 'hand']}\n{plan.diagnosis}".strip())
        found = Found(parts, fix, replace(plan, grounds=fix.grounds), Trial())
        # The first guess of a rule is nearly always right, so it can be read while it is rehearsed.
        show = len(self._seen) == 1 and candidate.rung != "model" and not fix.needs_proof
        plan, trial = await self._rehearser.vetted_trial(found.plan, point.failure, by=found.by, show=show)
        return replace(found, plan=replace(plan, rehearsal=told(trial, fix)), trial=trial)

    def _objection(self, found: Found) -> str | None:
        trial, before = found.trial, self._session.situation(self._start.failure)
        assert trial.stage
        before = replace(before, workspace=self._rehearser.workspace_of(found.plan))
        locate = trial.stage.locate
        return Aftermath(
            before, found.fix, trial.effects, locate, trial.passed, trial.output, found.is_trusted
        ).objection()

    async def _further(self, point: _Point, candidate: Candidate, found: Found) -> _Point | None:
        fix, trial = candidate.fix, found.trial
        after = Failure(fix.command, fix.folder or point.failure.cwd, trial.exit_code, trial.output)
        with trial.as_it_left_things():
            is_further = await asyncio.to_thread(is_progress, self._session, point.failure, after, candidate)
        self._visits[after.error.text] += is_further
        if not is_further or self._visits[after.error.text] > _VISITS:
            self._pass_over(candidate, after, "It did not pass its rehearsal.")
            self._rehearser.discard(trial.stage)
            return None
        self._session.tried.append(summary(fix, self._session))
        further = _Point(after, found, trial)
        if point is self._furthest and not fix.needs_proof:
            self._furthest = further
            self._attempts.start_afresh()
            if found.is_trusted and not found.fix.edit and (not found.fix.setup or trial.effects.created):
                self.halfway = found
        return further

    def _pass_over(self, candidate: Candidate, after: Failure, why: str) -> None:
        tried = summary(candidate.fix, self._session)
        self._session.tried.append(tried)
        self._attempts.learn(candidate.fix, after)
        note = f"Tried {shorten(tried, 60)}. {why}"
        if candidate.rung == "model" and note not in self._notes:
            self._notes.add(note)
            self._session.note(note)


def is_progress(session: Session, before: Failure, after: Failure, candidate: Candidate) -> bool:
    then, now, by_model = session.situation(before), session.situation(after), not candidate.is_trusted
    # A right edit often lacks only its import, which a rule can add.
    is_nearly_right = candidate.rung == "model" and candidate.fix.edit and any(found.edit for found in fixes_for(now))
    return bool(is_nearly_right) or made_progress(then, now, candidate.fix, by_model=by_model)


def plan_for(session: Session, fix: Fix, failure: Failure) -> Plan:
    if not runs_in_the_shell(fix):
        return Plan(fix.diagnosis, (*fix.edits, step_for(session, fix.command, failure.cwd)), "Apply and run?")
    here, folder = session.cwd.resolve(), (fix.folder or failure.cwd).resolve()
    line = fix.line if folder == here else f"cd {spelled_from(here, folder)} && {grouped(fix.line)}"
    # Going back to where it failed is no part of the fix, so the user's shell stays where it is.
    if folder != here and not (fix.folder or re.search(r"(?:^|&& )(?:cd|\.|export|source|set) ", fix.line)):
        line = f"({line})"
    return Plan(
        fix.diagnosis, (*fix.edits, step_for(session, line, session.cwd)), "Apply and run?" if fix.edit else "Run it?"
    )


def runs_in_the_shell(fix: Fix) -> bool:
    return bool(not fix.edit or fix.setup or fix.folder)


def told(trial: Trial, fix: Fix) -> Rehearsal:
    shown = f"`{shorten(fix.command, 60)}`"
    if trial.passed:
        return trial.told(f"{shown} passed")
    after = Failure(fix.command, trial.stage.overlays[0].path, trial.exit_code, trial.output) if trial.stage else None
    headline = plain_headline(after.error, after.cwd) if after else ""
    return trial.told(
        f"{shown} gets further, but then fails: {shorten(headline, 120) or f'exit code {trial.exit_code}'}"
    )


def summary(fix: Fix, session: Session) -> str:
    names = ", ".join(session.workspace.label(edit.path) for edit in fix.edits)
    return f"an edit of {names}" if names else f"`{fix.line}`"
