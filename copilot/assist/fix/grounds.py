"""A rule's command is a guess unless the rule is marked `@certain`, and a guess says what it assumes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation
from copilot.core.plan import Grounds
from copilot.core.text import shorten
from copilot.policy.parse import parse

Rule = Callable[[Situation], Iterator[Fix]]


@dataclass(frozen=True)
class _CertainRule:
    rule: Rule

    def __call__(self, situation: Situation) -> Iterator[Fix]:
        return self.rule(situation)


def certain(rule: Rule) -> Rule:
    """For a rule whose tool has printed the remedy, or whose reading of the real state allows only one answer.

    Where that does not hold for one of its fixes, the rule says so with `Fix.assuming`.
    """
    return _CertainRule(rule)


def weighed(rule: Rule, situation: Situation) -> Iterator[Fix]:
    """An edit has its grounds from the rule that made it."""
    for fix in rule(situation):
        is_settled = fix.edit or fix.grounds is Grounds.GUESS or isinstance(rule, _CertainRule)
        yield fix if is_settled else fix.assuming(_assumption(situation, fix))


def _assumption(situation: Situation, fix: Fix) -> str:
    if fix.folder:
        return f"you meant to run it in {situation.spell(fix.folder)}"
    if fix.setup:
        return "that is the cause"
    typed, proposed = _words(situation.command), _words(fix.command)
    new = shorten(" ".join(word for word in proposed if word not in typed), 60)
    if not new:
        return "you meant it that way"
    return f"you meant `{new}`" if set(typed) - set(proposed) else f"you want `{new}`"


def _words(line: str) -> list[str]:
    return [word.text for command in parse(line).commands for word in command.words]
