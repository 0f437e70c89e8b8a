"""Wiring one request to the screen, the model and the dispatcher, and reporting how it ended."""

import asyncio
import sys
import traceback
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from copilot.config.paths import Paths
from copilot.config.settings import load_settings
from copilot.core.errors import EXIT_INTERRUPTED, CopilotError, UsageError, from_os_error
from copilot.core.events import Note
from copilot.core.outcome import Outcome
from copilot.core.text import shorten
from copilot.core.workspace import Workspace
from copilot.git.repository import Repository
from copilot.ipc.caller import Caller
from copilot.llm.embedded.supervisor import EmbeddedServer
from copilot.llm.model import Model
from copilot.policy.redact import Redactor
from copilot.shells.asked import Asked, ShellNames, parse_asked
from copilot.shells.history import ShellHistory
from copilot.store.checkpoints import Checkpoints
from copilot.tools.dispatcher import Dispatcher
from copilot.tools.journal import Journal
from copilot.ui.approval import Approval
from copilot.ui.screen import Screen
from copilot.workflows.answers import try_model
from copilot.workflows.assist import assist
from copilot.workflows.session import Session

MAX_REQUEST_CHARS = 200_000


@dataclass(frozen=True)
class Services:
    history: ShellHistory
    embedded: EmbeddedServer


async def answer(caller: Caller, services: Services) -> None:
    screen = Screen(caller)
    session = None
    try:
        session = _open_session(caller, services, screen)
        outcome = await (try_model(session) if caller.request.kind == "try_model" else assist(session))
    except CopilotError as error:
        outcome = Outcome.of_error(error)
    except OSError as error:
        outcome = Outcome.of_error(from_os_error(error))
    except asyncio.CancelledError:
        outcome = Outcome("Interrupted.", {}, "fail", EXIT_INTERRUPTED, "interrupted")
    except Exception:
        # The daemon serves every shell, so one request's bug must not end it.
        print((session.model.redactor if session else Redactor()).redact(traceback.format_exc()), file=sys.stderr)
        hint = f"This is a bug in shell-copilot. The details are in {Paths(caller.request.env).daemon_log}."
        outcome = Outcome.of_error(CopilotError("Something went wrong.", hint=hint, code="internal_error"))
    if session:
        outcome = replace(outcome, data=session.report() | outcome.data)
    screen.conclude(outcome)
    caller.finish(outcome.exit_code)
    if session:
        await asyncio.to_thread(session.dispatcher.journal.close)


def _open_session(caller: Caller, services: Services, screen: Screen) -> Session:
    request = caller.request
    paths, cwd, env = Paths(request.env), Path(request.cwd), request.env
    asked = Asked(request.text, request.auto, 0, ShellNames()) if request.asked is None else parse_asked(request.asked)
    if len(asked.text) > MAX_REQUEST_CHARS:
        raise UsageError(
            f"A request can hold {MAX_REQUEST_CHARS:,} characters.", hint="Pipe a long text to `shco ask`."
        )
    loaded = load_settings(paths, env, cwd)
    if loaded.untrusted:
        screen.show(Note(f"Ignoring {loaded.untrusted.name} until you run `shco trust`."))
    workspace = Workspace.around(cwd, Path(paths.home))
    redactor = Redactor.for_project(env, {cwd, workspace.root})
    title = shorten(redactor.redact(f"?? {asked.text[:2000]}".strip()), 80)
    dispatcher = Dispatcher(
        paths,
        workspace,
        caller,
        asked.names,
        Journal(Checkpoints(paths, workspace), Repository(workspace.root, env), title),
        screen.show,
        Approval(caller, screen).ask,
        auto=asked.auto,
        dry_run=request.dry_run,
    )
    model = Model(loaded.settings, paths, cwd, env, redactor, services.embedded, screen.show)
    settle = partial(services.history.settle, request.shell_id)
    return Session(asked, services.history.commands(request.shell_id, asked.recent), dispatcher, model, settle)
