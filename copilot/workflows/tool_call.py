"""`shco tool`: one call, from the user's shell or from a script."""

from copilot.core.outcome import Outcome
from copilot.core.plan import Effect
from copilot.tools.calls import parsed_arguments
from copilot.tools.tool import ToolFailed
from copilot.tools.trail import Call
from copilot.workflows.session import Session


async def call_tool(session: Session) -> Outcome:
    request, dispatcher = session.request, session.dispatcher
    # The user could run the command directly. A process under one of our runs has only that run's leave.
    is_nested = bool(request.env.get("SHCO_RUN"))
    dispatcher.unasked, dispatcher.gate.auto = (Effect.WRITE if is_nested else Effect.RISKY), True
    call = Call(request.tool, parsed_arguments(request.text), "step" if is_nested else "script")
    try:
        return Outcome(data=await dispatcher.call(call))
    except ToolFailed as failure:
        return Outcome.of_error(failure, failure.data)
