"""A well-known trap of the language, in the code that a failing test or a crash leads to."""

import re
from collections.abc import Iterator

from copilot.assist.fix.editing import edited, in_tests
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.locate import Locator
from copilot.assist.fix.outline import block_at, enclosing_function
from copilot.assist.fix.references import Place
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import with_imports
from copilot.assist.fix.symbols import family
from copilot.assist.fix.traps import TRAPS
from copilot.assist.fix.traps.trap import Trap
from copilot.context.errors import Kind

_MOST_PLACES = 6
_SMALL_FILE_LINES = 80
# Beyond these, a pattern could take seconds.
_LONGEST_LINE, _MOST_FUNCTION_LINES, _MOST_FILE_LINES = 300, 150, 1500


def known_trap(situation: Situation) -> Iterator[Fix]:
    error = situation.failure.error
    is_a_verdict = error.kind is Kind.OTHER and re.search(
        r"(?i)\b(?:expected|want(?:ed)?|differ|mismatch)\b", error.text
    )
    if error.kind not in (Kind.TEST, Kind.CRASH) and not is_a_verdict:
        return
    for place in Locator(situation).places[:_MOST_PLACES]:
        source = place.source
        if in_tests(situation, source):
            continue
        for trap in TRAPS.get(family(source.language), ()):
            span = _searched(place, trap) if situation.said(trap.error) else range(0)
            lines = source.lines[span.start : span.stop]
            code = "\n".join(lines) + "\n"
            if max(map(len, lines), default=0) <= _LONGEST_LINE and (new := re.sub(trap.old, trap.new, code)) != code:
                changed = [*source.lines[: span.start], *new.splitlines(), *source.lines[span.stop :]]
                changed = with_imports(source, changed, [trap.needs]) if trap.needs else changed
                yield from edited(situation, trap.diagnosis, {source: changed}, needs_proof=True)


def _searched(place: Place, trap: Trap) -> range:
    lines = place.source.lines
    is_whole = place.source.language == "bash" or (place.line is None and len(lines) <= _SMALL_FILE_LINES)
    if trap.is_file_wide or is_whole:
        return range(len(lines) if len(lines) <= _MOST_FILE_LINES else 0)
    if place.line is None:
        return range(0)
    function = enclosing_function(lines, place.line) or block_at(lines, place.line)
    return function if function and len(function) <= _MOST_FUNCTION_LINES else range(place.line, place.line + 1)
