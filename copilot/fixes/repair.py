"""The second rung: the model rewrites one region, and code turns that into an edit."""

import re
from dataclasses import dataclass

from copilot.context.digest import digest, plain_headline
from copilot.core.plan import EditFile
from copilot.core.text import shorten
from copilot.fixes.guards import objection
from copilot.fixes.locate import Locator
from copilot.fixes.outline import enclosing_function
from copilot.fixes.references import Place
from copilot.fixes.region import Region
from copilot.fixes.rules.flags import UNDEFINED, defining_source, libraries_for
from copilot.llm.model import Model, Prompt
from copilot.llm.replies import code_blocks, prose
from copilot.policy.redact import has_placeholder

SYSTEM = "You fix bugs. Give the corrected code in one code block. Change as little as possible."
# This helps a small model with what it could not fix at a glance.
_REASON_FIRST = " First state the cause in one sentence."
_WARM = 0.7
_TEST_LINES = 8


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
    fence = f"```{source.language}\\n"
    code = f'"{fence}" line+ "```"\nline ::= ([^`\\n] [^\\n]*)? "\\n"'
    prompt = Prompt(
        SYSTEM,
        _describe(model, locator, place, region, learnt) + (_REASON_FIRST if retry else ""),
        activity=f"Fixing {source.path.name}",
        temperature=_WARM if retry > 1 else 0,
        max_tokens=len(region.text) // 2 + 250,
        grammar=f'root ::= "Cause: " [^`\\n] [^\\n]{{10,300}} "\\n" {code}' if retry else f"root ::= {code}",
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


def _describe(model: Model, locator: Locator, place: Place, region: Region, learnt: str) -> str:
    """The code comes first and what differs between attempts last, so that a retry reuses what was read."""
    situation, source = locator.situation, region.source
    name = situation.workspace.label(source.path)
    parts = [f"{name if region.is_whole_file else f'Part of {name}'}:\n```{source.language}\n{region.text}\n```"]
    if related := _within(locator.related(place, region.span) + _link_facts(locator), model.context_chars // 3):
        parts.append(f"Elsewhere:\n{related}")
    error = digest(situation.failure.error, situation.cwd, model.context_chars * 2 // 3)
    if test := _test_shown(locator.failing_test, region):
        parts.append(f"The test, which is right:\n{shorten(test, model.context_chars // 2)}")
        # With the test in view, its frames add nothing to a verdict that names both values.
        if re.match(r"AssertionError: .* (?:!=|==|not) .", situation.failure.error.headline):
            error = plain_headline(situation.failure.error, situation.cwd)
    parts.append(f"`{shorten(situation.command, 200)}` fails:\n{error or f'exit code {situation.failure.exit_code}'}")
    if len(situation.request.split()) > 3 or not situation.request.isascii():
        parts.append(f"The user says: {shorten(situation.request, model.context_chars // 2)}")
    if learnt:
        parts.append(learnt)
    parts.append(f"Fix {name}." if region.is_whole_file else "Fix this part. If an import is missing, put it first.")
    return "\n\n".join(parts)


def _test_shown(test: Place | None, region: Region) -> str:
    if not test or test.line is None or (test.source == region.source and test.line in region.span):
        return ""
    body = enclosing_function(test.source.lines, test.line) or range(test.line, test.line + 1)
    last = min(body.stop - 1, test.line + _TEST_LINES) if test.line == body.start else test.line
    return "\n".join(map(str.strip, test.source.lines[max(body.start, last - _TEST_LINES) : last + 1]))


def _link_facts(locator: Locator) -> list[str]:
    situation = locator.situation
    facts = []
    for symbol in list(dict.fromkeys(situation.all_said(UNDEFINED)))[:3]:
        origins = libraries_for([symbol]) + [file.rpartition("/")[2] for file in defining_source(situation, symbol)]
        facts += [f"`{symbol}` needs {origins[0]} on the link line."] if origins else []
    if missing := situation.said(r"fatal error: (\S+): No such file|No rule to make target '(.+?)'"):
        name = missing[1] or missing[2]
        near = situation.files_ending(name) or [
            file for file in situation.files if re.fullmatch(r"\.[ch](pp)?|\.cc", file.suffix)
        ]
        facts.append("Files: " + " ".join(situation.workspace.label(file) for file in near[:12]))
    return facts


def _within(lines: list[str], limit: int) -> str:
    kept: list[str] = []
    for line in lines:
        if sum(map(len, kept)) + len(line) <= limit:
            kept.append(line)
    return "\n".join(kept)
