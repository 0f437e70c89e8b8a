"""The second rung: the model rewrites one region, and code turns that into an edit."""

from dataclasses import dataclass

from copilot.core.plan import EditFile
from copilot.core.text import shorten
from copilot.fixes.briefing import briefing
from copilot.fixes.guards import objection
from copilot.fixes.locate import Locator
from copilot.fixes.references import Place
from copilot.fixes.region import Region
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
    return 30 if model.embedded else 120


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
    text = model.redactor.restore(max(blocks, key=len), source=source.text)
    lines = None if has_placeholder(text) and not has_placeholder(source.text) else region.rewritten(text)
    if lines is None:
        raise Unusable("left part of the code out")
    if lines == list(source.lines):
        raise Unusable("changed nothing")
    if problem := objection(source, lines, is_test=locator.is_test(source)):
        raise Unusable(problem)
    # The embedded model's account of a bug is wrong more often than its fix.
    return Repair(source.edit(lines), "" if model.embedded else shorten(prose(reply), 300))
