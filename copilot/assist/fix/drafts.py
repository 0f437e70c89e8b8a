"""The embedded model's rewrites of a region, one after another, all from a single reading of it."""

import re
from dataclasses import dataclass

from copilot.assist.fix.breaking_off import FENCE, ended, foreseen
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
_CHANGES_FURTHER_DOWN = 0.2
# The larger and the less likely a draft, the likelier that a pass is luck.
_MOST_NEW_LINES, _MOST_NEW_LINES_IN_DOUBT = 8, 3
_REMARK = re.compile(r'(?:^|\s)(?:#(?![\[!a-z])|/\*|""")|^\s*\* ')
_OPENS_A_REMARK = re.compile(r'\s*(?:#$|/\*|"""|`)')


@dataclass(frozen=True)
class Draft:
    edit: EditFile
    is_in_doubt: bool


class Drafter:
    def __init__(self, model: Model, briefing: Briefing) -> None:
        self._model, self._briefing = model, briefing
        self._situation, target = briefing.findings.situation, briefing.target
        region = target.region
        self._language = region.source.language
        place = f"{region.source.path.name}:{target.line + 1}"
        self._prompt = Prompt(SYSTEM, briefing.text(), f"Fixing {place}", max_tokens=len(region.text) // 2 + 60)
        self._replies: SecondThoughts[Region] = SecondThoughts(model, self._prompt, self._matters)
        begun = f"Here is the corrected code:\n\n{FENCE}{self._language}\n"
        self._replies.add(region, begun, 1)

    async def next(self) -> Draft | None:
        """None once the model has no other idea. After `Unusable` there may be more."""
        if not (reply := await self._replies.next(_is_enough)):
            return None
        region = reply.topic
        if (lines := ended(region, reply.text)) is None and (lines := foreseen(region, reply.text)):
            further_down = reply.likelihood * _CHANGES_FURTHER_DOWN
            self._replies.add(region, reply.text, further_down, is_in_doubt=reply.is_in_doubt)
        if lines is None:
            raise Unusable("was cut off")
        most_lines = _MOST_NEW_LINES_IN_DOUBT if reply.is_in_doubt else _MOST_NEW_LINES
        return Draft(self._edit(region, lines, most_lines), reply.is_in_doubt)

    def _edit(self, region: Region, lines: list[str], most_lines: int) -> EditFile:
        if _tokens(lines) == _tokens(region.at_the_margin):
            raise Unusable("changed nothing")
        indented = [region.margin + line if line.strip() else line for line in lines]
        edit = checked_edit(self._model, self._situation, region, "\n".join(indented))
        if sum(line.startswith("+") for line in edit.diff_lines(0)) > most_lines:
            raise Unusable("changed too much")
        if problem := shortcut(region.lines, indented, self._prompt.user.rpartition(FENCE)[2]):
            raise Unusable(problem)
        situation = self._situation
        # A test, or the user, may say that the check itself is what is wrong.
        is_in_doubt = situation.failure.error.kind is Kind.TEST or _BLAMES_A_CHECK.search(situation.request)
        if not is_in_doubt and loosens_a_refusal(region.lines, indented, situation.failure.error.headline):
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


def _is_enough(region: Region, opening: str, reply: str) -> bool:
    if ended(region, reply) is not None:
        return True
    whole = foreseen(region, reply) if reply.endswith("\n") else None
    return whole is not None and whole != foreseen(region, opening)


def _tokens(lines: list[str]) -> list[list[str]]:
    """Indentation counts, and so does a space in a string or beside a shell's `=` or `[`."""
    spaced = r"""^\s+|"[^"]*"|'[^']*'|\w+| ?[=\[\]] ?|\S"""
    return [re.findall(spaced, line) for line in lines if line.strip()]
