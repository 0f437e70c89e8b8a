"""Fixing one failure: the ladder's cheap rungs, and then the agent."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.passes import stash_size
from copilot.context.failure import Failure
from copilot.core.errors import CopilotError, ModelError
from copilot.core.outcome import Outcome
from copilot.workflows.agents_work import agents_cheat, agents_edits
from copilot.workflows.delegate import delegate
from copilot.workflows.foresight import Foresight
from copilot.workflows.intent import NAMES_THE_BUILD, is_about_a_failure
from copilot.workflows.ladder import Ladder
from copilot.workflows.remembering import remember
from copilot.workflows.session import Session

_ACCOUNT = {"fixed": False, "rung": None, "rehearsed": False}


async def fix(session: Session, failure: Failure, *, is_stale: bool = False) -> Outcome:
    outcome = Outcome()
    try:
        with session.dispatcher.residents.get(Foresight).attending(session.request.shell_id):
            outcome = await _climb(session, failure, is_stale)
        return outcome
    finally:
        _leave_account(session, outcome)


def _leave_account(session: Session, outcome: Outcome) -> None:
    """For a benchmark, which types `??` as a person does and so has no --json."""
    ending = {name: outcome.data.get(name, usual) for name, usual in _ACCOUNT.items()}
    account = {"format": 1, **ending, "tokens": session.budget.tokens}
    with suppress(OSError):
        Path(session.paths.runtime, "last-fix.json").write_text(json.dumps(account))


async def _climb(session: Session, failure: Failure, is_stale: bool) -> Outcome:
    ladder = Ladder(session, failure, is_stale=is_stale)
    try:
        outcome = await ladder.climb()
    except CopilotError as unfixed:
        if unfixed.code not in ("not_fixed", "not_installed") or not await session.has_agent():
            raise
        try:
            return await _by_the_agent(session, failure, ladder.standing)
        except ModelError as error:
            if session.state.status == "unfinished":
                raise
            session.note(str(error))
            raise unfixed from None
    for cured, found in ladder.carried_out:
        await remember(session, cured, found.fix, found.finder)
    return outcome


async def _by_the_agent(session: Session, failure: Failure, standing: Failure) -> Outcome:
    # A request that may be about something else is not held to this command's passing.
    text = session.asked.text
    must_pass = bool(NAMES_THE_BUILD.search(text)) or is_about_a_failure(text, failure.command)
    stashes = stash_size(session.workspace.root)
    # The failure stands until the pass has been judged.
    settle, session.settle = session.settle, lambda: None
    outcome = await delegate(session, standing, must_pass=must_pass)
    if outcome.data.get("fixed"):
        edits = await asyncio.to_thread(agents_edits, session)
        has_stashed = stash_size(session.workspace.root) > stashes and "stash" not in f"{text} {standing.command}"
        if cheat := "left your work in the stash" if has_stashed else agents_cheat(session, edits):
            session.dispatcher.journal.go_back_to(session.kept_changes)
            hint = "Its changes were taken back; `shco undo --redo` restores them."
            raise CopilotError(f"Not fixed: it only passed because the agent {cheat}.", hint=hint, code="not_fixed")
        settle()
        # Its edits alone: which of its commands mattered cannot be told.
        await remember(
            session, standing, Fix("", standing.command).with_edits([edit for edit in edits if edit.after]), "agent"
        )
    return replace(outcome, data=outcome.data | {"rung": "agent", "rehearsed": False})
