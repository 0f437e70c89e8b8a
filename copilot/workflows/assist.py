"""The way in for `??` and `shco ask`: decide what is wanted, and about which failure."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from copilot.context.failure import Failure
from copilot.context.project import usual_command
from copilot.core.errors import CopilotError
from copilot.core.outcome import Outcome
from copilot.core.text import shorten
from copilot.terminal.plain import plain_text
from copilot.tools.dispatcher import DryRun
from copilot.workflows.answers import explain, propose_command
from copilot.workflows.intent import Intent, intent_of, is_about_a_failure
from copilot.workflows.ladder import Ladder
from copilot.workflows.recall import failed_record, files_changed_since, is_latest, recorded_failure, run_again
from copilot.workflows.session import Session

_NAMES_THE_BUILD = re.compile(r"(?i)\b(?:build|compil|make\b|test)|构建|编译|测试")


async def assist(session: Session) -> Outcome:
    try:
        return await _assist(session)
    except DryRun:
        return Outcome(data={"dry_run": True}, suggestion="Dry run: nothing was changed.")


async def _assist(session: Session) -> Outcome:
    text, record = session.asked.text, failed_record(session)
    just_failed = record.command if record and is_latest(session, record) else None
    intent = intent_of(text, just_failed=just_failed, piped=bool(session.request.piped))
    if intent is Intent.COMMAND:
        return await propose_command(session)
    if intent is Intent.EXPLAIN:
        is_relevant = record and not session.request.piped and is_about_a_failure(text, record.command)
        return await explain(session, await recorded_failure(session, record) if record and is_relevant else None)
    # A failure that was left behind in another project is not what "fix the build" means here.
    if record and (just_failed or session.dispatcher.workspace.contains(Path(record.cwd).resolve())):
        if not just_failed:
            session.note(f"The last failure was `{shorten(record.command.strip(), 70)}`.")
        is_stale = await asyncio.to_thread(files_changed_since, session, record)
        return await Ladder(session, await recorded_failure(session, record), is_stale=is_stale).climb()
    return await _without_a_failure(session)


async def _without_a_failure(session: Session) -> Outcome:
    text, piped = session.asked.text, session.request.piped
    wants_tests = bool(re.search(r"(?i)\btests?\b|测试", text))
    folders = (session.cwd, session.dispatcher.workspace.root) if _NAMES_THE_BUILD.search(text) or piped else ()
    for folder in folders:
        if command := usual_command(folder, tests=wants_tests):
            failure = Failure(command, folder, 1, None)
            if piped:
                failure = replace(failure, output=await asyncio.to_thread(plain_text, piped))
            else:
                failure = await run_again(
                    session, failure, "No failure is on record. This shows what is wrong:", "Run it?"
                )
            return await Ladder(session, failure).climb()
    if piped:
        return await explain(session, None)
    if len(text.split()) > 3 and not _NAMES_THE_BUILD.search(text):
        return await propose_command(session)
    raise CopilotError(
        "There is no failed command to fix.",
        hint="Run the command first, or say what you want: ?? find files over 100 MB",
        code="nothing_to_fix",
    )
