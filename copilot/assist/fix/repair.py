"""The second rung: the model rewrites one region, and code turns that into an edit."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from copilot.assist.fix.briefing import briefing
from copilot.assist.fix.guards import objection
from copilot.assist.fix.locate import Locator
from copilot.assist.fix.references import Place
from copilot.assist.fix.region import EMBEDDED_REGION_LINES, Region
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.core.plan import EditFile
from copilot.core.text import shorten
from copilot.llm.model import Model, Prompt
from copilot.llm.replies import code_blocks, prose
from copilot.policy.redact import has_placeholder

SYSTEM = "You fix bugs. Give the corrected code in one code block. Change as little as possible."
_WARM = 0.7


class Unusable(Exception):
    """The reply cannot be offered. The text ends a sentence that begins with "It"."""


@dataclass(frozen=True)
class Repair:
    edit: EditFile
    remark: str


def region_lines(model: Model) -> int:
    return EMBEDDED_REGION_LINES if model.embedded else 120


async def rewrite(model: Model, locator: Locator, place: Place, region: Region, retry: int, learnt: str) -> Repair:
    source = region.source
    prompt = Prompt(
        SYSTEM,
        briefing(locator, place, region, model.context_chars, retry, learnt),
        activity=f"Fixing {source.path.name}",
        temperature=_WARM if retry > 1 else 0,
        max_tokens=len(region.text) // 2 + 150,
        grammar=f'root ::= "```{source.language}\\n" line+ "```"\nline ::= ([^`\\n] [^\\n]*)? "\\n"',
    )
    reply = await model.complete(prompt)
    blocks = code_blocks(reply)
    if not blocks:
        raise Unusable("held no code")
    edit = checked_edit(model, locator, region, max(blocks, key=len))
    # The embedded model's account of a bug is wrong more often than its fix.
    return Repair(edit, "" if model.embedded else shorten(prose(reply), 300))


def checked_edit(model: Model, locator: Locator, region: Region, code: str) -> EditFile:
    source = region.source
    text = model.redactor.restore(code, source=source.text)
    lines = None if has_placeholder(text) and not has_placeholder(source.text) else region.rewritten(text)
    if lines is None:
        raise Unusable("left part of the code out")
    if lines == list(source.lines):
        raise Unusable("changed nothing")
    lines = _renamed_throughout(locator.situation, source, lines)
    if problem := objection(source, lines, is_test=locator.is_test(source)):
        raise Unusable(problem)
    return source.edit(lines)


def _renamed_throughout(situation: Situation, source: Source, lines: list[str]) -> list[str]:
    """If the fix was one name for another, make it on every other line of the file with the same error."""
    changed = [(old, new) for old, new in zip(source.lines, lines, strict=False) if old != new]
    split = [(re.split(r"(\w+)", old), re.split(r"(\w+)", new)) for old, new in changed]
    swaps = {pair for old, new in split for pair in zip_longest(old, new) if pair[0] != pair[1]}
    message = situation.failure.error.headline.partition("error: ")[2].rpartition("’ ")[2]
    if len(lines) != len(source.lines) or len(swaps) != 1 or not message:
        return lines
    ((old_name, new_name),) = swaps
    if not (old_name and new_name and old_name.isidentifier() and old_name in message):
        return lines
    numbers = situation.all_said(rf"{re.escape(source.path.name)}:(\d+)\S* error: .*{re.escape(message)}")
    same = {int(number) - 1 for number in numbers}
    return [
        re.sub(rf"\b{old_name}\b", lambda _: str(new_name), line) if index in same else line
        for index, line in enumerate(lines)
    ]
