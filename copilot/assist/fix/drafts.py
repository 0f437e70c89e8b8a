"""The embedded model's rewrites of a region, one after another, all from a single reading of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from copilot.assist.fix.breaking_off import FENCE, Splice, splice_in
from copilot.assist.fix.briefing import Briefing
from copilot.assist.fix.region import HASH_COMMENTS, Region
from copilot.assist.fix.repair import Unusable, checked_edit
from copilot.assist.fix.shortcuts import loosens_a_refusal, shortcut
from copilot.assist.fix.symbols import without_strings
from copilot.context.errors import Kind
from copilot.core.plan import EditFile
from copilot.llm.conversation import Doubt
from copilot.llm.model import Model, Prompt
from copilot.llm.second_thoughts import SecondThoughts

SYSTEM = "You fix bugs. Change as little as possible, and add no comments."
_BLAMES_A_CHECK = re.compile(r"(?i)\b(?:check|condition|valid|reject|accept|allow)")
_MOST_TOKENS = 200
_LINES_ABOVE_A_SUSPECT = 4
# How likely it is that the change belongs above where the first reply begins.
_IS_FURTHER_UP = 0.25
# The larger and the less likely a draft, the likelier that a pass is luck.
_MOST_NEW_LINES, _MOST_NEW_LINES_IN_DOUBT = 8, 3
_REMARK = re.compile(r'(?:^|\s)(?:#(?![\[!a-z])|/\*|""")|^\s*\* ')
_OPENS_A_REMARK = re.compile(r'\s*(?:#$|/\*|"""|`)')


@dataclass(frozen=True)
class Draft:
    edit: EditFile
    is_in_doubt: bool


@dataclass(frozen=True)
class _Start:
    """Where in the file a reply begins, and how far it may only copy. Both are lines from zero."""

    line: int
    copies_until: int


class Drafter:
    def __init__(self, model: Model, briefing: Briefing) -> None:
        self._model, self._situation = model, briefing.findings.situation
        region, line = briefing.target.region, briefing.target.line
        self._region, self._language = region, region.source.language
        place = f"{region.source.path.name}:{line + 1}"
        self._prompt = Prompt(SYSTEM, briefing.text(), f"Fixing {place}", max_tokens=_MOST_TOKENS)
        self._replies: SecondThoughts[_Start] = SecondThoughts(model, self._prompt, self._matters)
        # To copy the lines above the fault would take longer than to read the whole prompt, so they are left out.
        above = [at for at in range(region.span.start, line) if region.source.lines[at].strip()]
        lead = above[-1:] if briefing.is_placed else above[-_LINES_ABOVE_A_SUSPECT:]
        until = min(line + 2, region.span.stop) if briefing.is_placed else region.span.stop
        begun = f"Here is the corrected code:\n\n{FENCE}{self._language}\n"
        if lead and lead[0] > region.span.start:
            self._replies.add(_Start(lead[0], until), f"{begun}{region.source.lines[lead[0]].rstrip()}\n", 1)
            self._replies.add(_Start(region.span.start, lead[0] + 1), begun, _IS_FURTHER_UP)
        else:
            self._replies.add(_Start(region.span.start, until), begun, 1)

    async def next(self) -> Draft | None:
        """None once the model has no other idea. After `Unusable` there may be more."""
        reply = await self._replies.next(lambda start, text: self._splice(start, text) is not None)
        if not reply:
            return None
        if not (splice := self._splice(reply.topic, reply.text)):
            raise Unusable("was cut off")
        if splice.is_a_copy:
            raise Unusable("changed nothing")
        region = Region(self._region.source, range(reply.topic.line, reply.topic.line + splice.replaced))
        most_lines = _MOST_NEW_LINES_IN_DOUBT if reply.is_in_doubt else _MOST_NEW_LINES
        return Draft(self._edit(region, splice.lines, most_lines), reply.is_in_doubt)

    def _splice(self, start: _Start, reply: str) -> Splice | None:
        original = self._region.source.lines[start.line : self._region.span.stop + _MOST_NEW_LINES]
        return splice_in(reply, original, start.copies_until - start.line)

    def _edit(self, region: Region, lines: list[str], most_lines: int) -> EditFile:
        if _tokens(lines) == _tokens(region.lines):
            raise Unusable("changed nothing")
        edit = checked_edit(self._model, self._situation, region, "\n".join(lines))
        if sum(line.startswith("+") for line in edit.diff_lines(0)) > most_lines:
            raise Unusable("changed too much")
        source, shown = region.source, self._region.span
        old = self._region.lines
        new = [*source.lines[shown.start : region.span.start], *lines, *source.lines[region.span.stop : shown.stop]]
        if problem := shortcut(old, new, self._prompt.user.rpartition(FENCE)[2]):
            raise Unusable(problem)
        situation = self._situation
        # A test, or the user, may say that the check itself is what is wrong.
        is_in_doubt = situation.failure.error.kind is Kind.TEST or _BLAMES_A_CHECK.search(situation.request)
        if not is_in_doubt and loosens_a_refusal(old, new, situation.failure.error.headline):
            raise Unusable("loosened the check that refused")
        return edit

    def _matters(self, before: str, doubt: Doubt) -> bool:
        """Layout and comments cure nothing."""
        line = without_strings(before.rpartition("\n")[2])
        has_slashes = self._language not in HASH_COMMENTS and "//" in line + doubt.other
        if _REMARK.search(line) or has_slashes or before.count('"""') % 2:
            return False
        chosen, other = (re.sub(r"\s+", "", token).replace("'", '"') for token in (doubt.chosen, doubt.other))
        return bool(other) and other != chosen and not _OPENS_A_REMARK.match(doubt.other)


def _tokens(lines: Sequence[str]) -> list[list[str]]:
    """Indentation counts, and so does a space in a string or beside a shell's `=` or `[`."""
    spaced = r"""^\s+|"[^"]*"|'[^']*'|\w+| ?[=\[\]] ?|\S"""
    return [re.findall(spaced, line) for line in lines if line.strip()]
