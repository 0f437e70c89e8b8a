"""Fixing one failure, and remembering how."""

from copilot.context.failure import Failure
from copilot.core.outcome import Outcome
from copilot.workflows.foresight import Foresight
from copilot.workflows.ladder import Ladder
from copilot.workflows.remembering import remember
from copilot.workflows.session import Session


async def fix(session: Session, failure: Failure, *, is_stale: bool = False) -> Outcome:
    with session.dispatcher.residents.get(Foresight).attending(session.request.shell_id):
        ladder = Ladder(session, failure, is_stale=is_stale)
        outcome = await ladder.climb()
        for cured, found in ladder.carried_out:
            await remember(session, cured, found.fix, found.finder)
        return outcome
