"""The places that may be at fault, best first."""

from dataclasses import dataclass

from copilot.assist.fix.changes import Hunk
from copilot.assist.fix.diagnose.log import problems
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source, is_test
from copilot.assist.fix.suspects.coverage import Coverage
from copilot.tools.workbench.grammars import LANGUAGES, symbols_in


@dataclass(frozen=True)
class Suspect:
    source: Source
    # Lines from zero: a whole function, declaration, table, import block or passage of a build file.
    span: range
    # The likeliest line, from zero.
    line: int
    name: str
    # A short clause for the user, such as "the failing test calls it".
    why: str
    score: float


@dataclass(frozen=True)
class Evidence:
    """What experiments have found."""

    culprit: tuple[Hunk, ...] = ()
    coverage: Coverage | None = None


def suspects(situation: Situation, evidence: Evidence = Evidence()) -> list[Suspect]:
    """Best first."""
    frames = [frame for problem in problems(situation) for frame in problem.stack + problem.notes]
    places = [(frame.path, (frame.line or 1) - 1, "the error names it") for frame in frames]
    places += [(hunk.path, hunk.new.start, "the change that broke it is here") for hunk in evidence.culprit]
    found: dict[object, Suspect] = {}
    for rank, (path, line, why) in enumerate(places):
        source = Source.load(path)
        if not source or is_test(situation.workspace.label(path)):
            continue
        line = min(line, len(source.lines) - 1)
        span, name = range(max(0, line - 10), min(len(source.lines), line + 10)), ""
        for symbol in symbols_in(source.content, LANGUAGES[path.suffix]) if path.suffix in LANGUAGES else ():
            if symbol.line <= line + 1 <= symbol.end_line:
                span, name = range(symbol.line - 1, symbol.end_line), symbol.name
        found.setdefault((path, span), Suspect(source, span, line, name, why, 1 / (1 + rank)))
    return list(found.values())
