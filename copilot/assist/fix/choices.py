"""Code gathers the candidates from the project, and the model only picks one, which costs it a few tokens."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.spelling import likeness
from copilot.assist.fix.steps import is_another_task
from copilot.assist.fix.unknown_names import Evidence, UnknownName
from copilot.context import project
from copilot.context.digest import plain_headline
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
        choice = _task(situation) or _name(situation)
        return choice if choice and choice.options else None

    async def made_by(self, model: Model) -> str | None:
        listing = "\n".join(f"- {option}: {shorten(about, 70)}".rstrip(": ") for option, about in self.options.items())
        grammar = "root ::= " + " | ".join(json.dumps(option) for option in (*self.options, "none"))
        user = f"{self.question}\n\nOptions:\n{listing}\n\nWhich was meant?"
        reply = await model.complete(Prompt(SYSTEM, user, "Choosing", max_tokens=24, grammar=grammar))
        return picked if (picked := reply.strip(" `'\".\n")) in self.options else None


def _name(situation: Situation) -> Choice | None:
    unknown = UnknownName.first_in(situation)
    # A name that is defined is out of reach rather than wrong.
    if not unknown or (unknown.kind == "free" and unknown.symbols.definitions(unknown.name)):
        return None
    headline = plain_headline(situation.failure.error, situation.cwd)
    # Almost any name compiles, and a small model picks badly, so each option needs a reason of its own.
    names = [name for name in unknown.possible() if likeness(unknown.name, name) or unknown.symbols.uses[name] == 1]
    defined = {name: [place.text.strip() for place in unknown.symbols.definitions(name)] for name in names}
    lines = {name: unknown.members.get(name) or "".join(texts[:1]) for name, texts in defined.items()}
    return Choice(
        "\n".join([*(shorten(place.text.strip(), 120) for place in unknown.places[:3]), shorten(headline, 160)]),
        {name: line for name, line in lines.items() if line},
        lambda name: unknown.fixes(name, Evidence.LIKENESS),
    )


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
