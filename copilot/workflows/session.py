"""One request, with everything that answering it needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from copilot.context.failure import Failure
from copilot.core.events import Note
from copilot.core.plan import EditFile, Step, UseTool
from copilot.fixes.situation import Situation
from copilot.ipc.messages import Request
from copilot.llm.model import Model
from copilot.shells.asked import Asked
from copilot.shells.spool import Record
from copilot.tools.dispatcher import Dispatcher


@dataclass(frozen=True)
class Session:
    asked: Asked
    # The asking shell's recent commands, oldest first.
    records: list[Record]
    dispatcher: Dispatcher
    model: Model
    # Says that the failures so far have been dealt with.
    settle: Callable[[], None]
    tried: list[str] = field(default_factory=list)

    @property
    def request(self) -> Request:
        return self.dispatcher.caller.request

    @property
    def cwd(self) -> Path:
        """Where the user's shell is now: a command that it ran may have moved it."""
        return Path(self.request.cwd)

    def note(self, text: str) -> None:
        self.dispatcher.emit(Note(text))

    def situation(self, failure: Failure | None = None) -> Situation:
        failure = failure or Failure("", self.cwd, 0, None)
        return Situation(failure, self.dispatcher.workspace, self.request.env, self.asked.names, self.asked.text)

    def report(self) -> dict[str, Any]:
        plans = [
            {"diagnosis": plan.diagnosis, "class": verdict.effect.label, "steps": list(map(_step_data, plan.steps))}
            for plan, verdict in self.dispatcher.proposed
        ]
        return {"plans": plans, "changed_files": self.dispatcher.journal.run.changed_files, "tried": self.tried}


def _step_data(step: Step) -> dict[str, str]:
    if isinstance(step, EditFile):
        return {"path": str(step.path), "diff": "\n".join(step.diff_lines())}
    if isinstance(step, UseTool):
        return {"summary": step.summary}
    return {"command": step.command, "cwd": str(step.cwd)}
