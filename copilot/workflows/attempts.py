"""What to ask the model next: which candidate was meant, which place to rewrite, or what command is called for."""

import asyncio
import re
from collections import Counter
from dataclasses import replace

from copilot.assist.fix.beyond_reach import no_edit_can_help, only_the_user_can_help
from copilot.assist.fix.choices import Choice
from copilot.assist.fix.commands import FOR_A_FAILURE, describe_failure, write_command
from copilot.assist.fix.drafts import Drafter
from copilot.assist.fix.editing import rebuilding
from copilot.assist.fix.excerpt import Excerpt, each_alone, excerpts
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.limits import Limits
from copilot.assist.fix.locate import Locator
from copilot.assist.fix.progress import as_fix
from copilot.assist.fix.repair import Unusable, region_lines, rewrite
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import is_test
from copilot.context.digest import plain_headline
from copilot.context.errors import Kind
from copilot.context.failure import Failure
from copilot.core.errors import ModelError
from copilot.core.plan import EditFile
from copilot.core.text import shorten
from copilot.llm.conversation import CutOff
from copilot.workflows.session import Session

# None stands for a command.
Target = Excerpt | None
# An attempt of the embedded model's is several drafts, since all but the first cost it only a few tokens.
_DRAFTS_AN_ATTEMPT = 4
# Errors about what surrounds the code. Editing the code to get past them would be the wrong fix.
_SURROUNDINGS = re.compile(
    r"(?im)environ|env(?:ironment)? var|is not set|must be set|connection refused|already in use|^usage:|permission"
    r" denied"
    r"|arguments are required|\.lock\b|FileNotFoundError|ENOENT|command not found"
)


class Attempts:
    def __init__(self, session: Session, limits: Limits) -> None:
        self._session = session
        self._limits = limits
        self._made: Counter[Target] = Counter()
        self._drafters: dict[Excerpt, Drafter] = {}
        self._drafts_left: tuple[Drafter, ...] = ()
        self._seen: set[object] = set()
        self._lessons: dict[object, str] = {}
        self._failed_commands: list[str] = []
        self._asked: set[str] = set()

    def start_afresh(self) -> None:
        """A new error gets attempts of its own."""
        self._made.clear()
        self._lessons.clear()
        self._drafters.clear()
        self.end_attempt()

    def end_attempt(self) -> None:
        self._drafts_left = ()

    def learn(self, fix: Fix, after: Failure) -> None:
        if not fix.edit:
            self._failed_commands.append(fix.setup or fix.command)
            return
        added = " ".join(line[1:].strip() for line in fix.edit.diff_lines(0) if line.startswith("+"))
        result = plain_headline(after.error, after.cwd)
        self._lessons[fix.edit.path] = f"This did not work: `{shorten(added, 200)}`. It gave: {result}" if added else ""

    async def next_fix(self, failure: Failure) -> Fix | None:
        locator = Locator(self._session.situation(failure))
        if only_the_user_can_help(locator.situation):
            return None
        if chosen := await self._chosen(locator.situation):
            return chosen
        order = await asyncio.to_thread(self._order, locator)
        # With no place to look at, a model that can look round should do that rather than guess again.
        is_blind = order == [None] and await self._session.has_agent()
        most = 1 if is_blind else self._session.model.settings.repair_attempts
        while self._drafts_left or self._made.total() < most:
            try:
                if not (fix := await (self._draft(locator) if self._drafts_left else self._attempt(locator, order))):
                    continue
                if (fix.edit or fix.line) in self._seen:
                    raise Unusable("repeated an earlier one")
            except (Unusable, CutOff) as problem:
                why = str(problem) if isinstance(problem, Unusable) else "was cut off"
                self._session.tried.append(f"a reply that {why}")
                continue
            except ModelError as error:
                if not self._session.tried:
                    raise
                self._session.note(str(error))
                return None
            self._seen.add(fix.edit or fix.line)
            return fix
        return None

    async def _chosen(self, situation: Situation) -> Fix | None:
        """A model that is quick enough to rewrite the code loses nothing by doing so instead."""
        model = self._session.model
        choice = await asyncio.to_thread(Choice.about, situation) if model.embedded else None
        if not choice or choice.question in self._asked:
            return None
        self._asked.add(choice.question)
        picked = await choice.made_by(model)
        fix = await asyncio.to_thread(lambda: next(choice.fixes(picked), None)) if picked else None
        labels = [situation.workspace.label(edit.path) for edit in fix.edits] if fix else []
        return None if any(is_test(label) or self._limits.protects(label) for label in labels) else fix

    def _order(self, locator: Locator) -> list[Target]:
        situation, model = locator.situation, self._session.model
        label = situation.workspace.label
        places = [place for place in locator.places if not self._limits.protects(label(place.source.path))]
        targets = excerpts(locator, places) if model.embedded else each_alone(places, region_lines(model))
        error = situation.failure.error
        if not targets or no_edit_can_help(situation):
            return [None]
        in_a_script = re.search(r": line \d+: ", error.headline) and "not set" not in error.headline
        if error.kind in (Kind.CRASH, Kind.OTHER) and _SURROUNDINGS.search(error.text) and not in_a_script:
            return [None, targets[0], None, targets[0]]
        if error.kind is Kind.OTHER:
            return [targets[0], targets[0], None, targets[-1]]
        # A compiler knows where the fault is. A test only knows where it showed.
        if error.kind is Kind.BUILD or model.embedded:
            return [targets[0], targets[0], *targets[1:2], targets[0]]
        return [*targets, *targets[:2]]

    async def _attempt(self, locator: Locator, order: list[Target]) -> Fix | None:
        model, target = self._session.model, order[self._made.total() % len(order)]
        retry = self._made[target]
        self._made[target] += 1
        if not target:
            return await self._command(locator, retry)
        if model.embedded:
            if target not in self._drafters:
                self._drafters[target] = Drafter(model, locator, target)
            self._drafts_left = (self._drafters[target],) * _DRAFTS_AN_ATTEMPT
            return await self._draft(locator)
        place, region = target.parts[0]
        repair = await rewrite(model, locator, place, region, retry, self._lessons.get(region.source.path, ""))
        return _with_edit(locator.situation, repair.edit, repair.remark)

    async def _draft(self, locator: Locator) -> Fix | None:
        drafter, self._drafts_left = self._drafts_left[0], self._drafts_left[1:]
        if not (draft := await drafter.next()):
            self.end_attempt()
            return None
        # A compiler's errors are cured one by one, but only a pass shows that an unlikely draft is right.
        needs_proof = draft.is_in_doubt and locator.situation.failure.error.kind is not Kind.BUILD
        return replace(_with_edit(locator.situation, draft.edit), needs_proof=needs_proof)

    async def _command(self, locator: Locator, retry: int) -> Fix:
        model, situation = self._session.model, locator.situation
        described = await asyncio.to_thread(describe_failure, model, situation, self._failed_commands)
        command = await write_command(model, situation, FOR_A_FAILURE, described, retry)
        if self._limits.forbids(command):
            raise Unusable("did what you ruled out")
        return as_fix(situation, command)


def _with_edit(situation: Situation, edit: EditFile, remark: str = "") -> Fix:
    failure = situation.failure
    diagnosis = remark or plain_headline(failure.error, situation.cwd)
    return rebuilding(situation, Fix(diagnosis, failure.command, edit=edit))
