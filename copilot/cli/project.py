"""`shco check`, `undo` and `trust`. They need no daemon."""

import os
from argparse import Namespace
from pathlib import Path

from copilot.cli.client import current_folder
from copilot.config.paths import Paths
from copilot.core.errors import CopilotError, Refused, UsageError
from copilot.core.outcome import Outcome
from copilot.core.workspace import Workspace


def check(arguments: Namespace) -> Outcome:
    from copilot.policy.classify import classify
    from copilot.policy.scope import Scope

    if not arguments.command.strip():
        raise UsageError("There is no command to check.", hint="For example: shco check 'git push'")
    cwd = Path(current_folder()).resolve()
    verdict = classify(arguments.command, Scope(Workspace.around(cwd, Path(Paths(os.environ).home)), cwd, os.environ))
    label = verdict.effect.label
    return Outcome(f"{label}: {verdict.reason}", {"class": label, "reason": verdict.reason})


def undo(arguments: Namespace) -> Outcome:
    from copilot.workflows import undo as undoing

    return undoing.undo(Paths(os.environ), Path(current_folder()), redo=arguments.redo)


def trust(arguments: Namespace) -> Outcome:
    from copilot.config import settings
    from copilot.config import trust as grants

    if os.environ.get("SHCO_RUN"):
        raise Refused("A run cannot trust a project for you.", hint="Type `shco trust` in your own shell.")
    paths = Paths(os.environ)
    file = grants.find_project_file(Path(current_folder()))
    if not file:
        raise CopilotError(
            f"This project has no {grants.PROJECT_FILE}, so there is nothing to trust.",
            hint="Project settings go in that file, at the top of the project.",
            code="no_project_settings",
        )
    if arguments.revoke:
        grants.revoke(paths, file)
        return Outcome(f"{file} no longer counts.", {"file": str(file), "trusted": False})
    content = settings.read_settings_file(file)
    values = settings.parse_settings(file, content)
    grants.trust(paths, file, content)
    lines = [f"Trusted {file}, until it changes.", *(f"  {name} = {value!r}" for name, value in values.items())]
    return Outcome("\n".join(lines), {"file": str(file), "trusted": True})
