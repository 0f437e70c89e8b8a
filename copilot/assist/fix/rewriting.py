"""A failed command that is put right by a substitution in its own text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation


@dataclass(frozen=True)
class Rewrite:
    """`old` is looked for in the command as it was typed, so that its quoting stays and nothing comes from the log."""

    programs: str
    error: str
    old: str
    new: str
    diagnosis: str
    needs_proof: bool = False


def rewritten(situation: Situation, rewrites: Iterable[Rewrite]) -> Iterator[Fix]:
    for rewrite in rewrites:
        for call in situation.running(*rewrite.programs.split()):
            typed = situation.typed(call.words[0], call.words[-1])
            if situation.said(rewrite.error) and (text := re.sub(rewrite.old, rewrite.new, typed, count=1)) != typed:
                line = situation.with_span(call.words[0], call.words[-1], text)
                fix = Fix(rewrite.diagnosis, line, needs_proof=rewrite.needs_proof)
                yield fix.assuming("you meant it that way", unless=not rewrite.needs_proof)
