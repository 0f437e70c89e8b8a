"""Code gathers the candidates from the project, and the model only picks one, which costs it a few tokens."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.steps import is_another_task
from copilot.context import project
from copilot.core.text import shorten
from copilot.llm.model import Model, Prompt

SYSTEM = "You pick the option that was meant. Reply with the option alone, or with none if no option fits."
_MOST_OPTIONS = 10
_UNKNOWN_TASK = r"No rule to make target [`']([\w:-]+)'\.|Missing script: \"?([\w:-]+)"


@dataclass(frozen=True)
class Choice:
    question: str
    # Each with what tells it from the others.
    options: dict[str, str]
    fixes: Callable[[str], Iterator[Fix]]

    @classmethod
    def about(cls, situation: Situation) -> "Choice | None":
        choice = _task(situation)
        return choice if choice and choice.options else None

    async def made_by(self, model: Model) -> str | None:
        listing = "\n".join(f"- {option}: {shorten(about, 70)}".rstrip(": ") for option, about in self.options.items())
        grammar = "root ::= " + " | ".join(json.dumps(option) for option in (*self.options, "none"))
        user = f"{self.question}\n\nOptions:\n{listing}\n\nWhich was meant?"
        reply = await model.complete(Prompt(SYSTEM, user, "Choosing", max_tokens=24, grammar=grammar))
        return picked if (picked := reply.strip(" `'\".\n")) in self.options else None


def _task(situation: Situation) -> Choice | None:
    refused = situation.said(_UNKNOWN_TASK)
    words = [word for call in situation.invocations for word in call.words if refused and word.text in refused.groups()]
    if not words:
        return None
    word, scripts = words[0], project.package_section(situation.cwd / "package.json", "scripts")
    tasks = (
        scripts
        if situation.said("Missing script")
        else dict.fromkeys(project.make_targets(project.makefile(situation.cwd)), "")
    )
    usable = [name for name in tasks if is_another_task(situation, name) and not re.search(r"[/.]", name)]

    def fixes(name: str) -> Iterator[Fix]:
        yield Fix(f"There is no `{word.text}`; `{name}` seems to be meant.", situation.with_word(word, name))

    wish = f"\nThe user says: {shorten(situation.request, 200)}" if situation.request else ""
    question = f"$ {shorten(situation.command, 200)}\n`{word.text}` does not exist.{wish}"
    return Choice(question, {name: tasks[name] for name in usable[:_MOST_OPTIONS]}, fixes)
