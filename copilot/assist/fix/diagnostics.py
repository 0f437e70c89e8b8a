"""Every error in a log that points to a line of the project, in one form for all languages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from copilot.assist.fix.references import Place, own_source, references
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.context.errors import Kind

MOST_DIAGNOSTICS = 60
_DETAIL_LINES = 60
# A longer line is minified or generated, and no place for a substitution.
_LONGEST_LINE = 1000
_ON_ONE_LINE = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<file>[^\s:][^:]*):(?P<line>\d+):(?:(?P<column>\d+):)? (?:fatal )?error: (?P<message>.+)",
        r"(?P<file>[^\s:][^:]*):(?P<line>\d+):(?P<column>\d+): warning: (?P<message>implicit declaration.+)",
        r"(?P<file>[^\s(]+)\((?P<line>\d+),(?P<column>\d+)\): error (?P<message>.+)",
        r"(?P<file>[^\s:]+):(?P<line>\d+):(?P<column>\d+) - error (?P<message>.+)",
        r"\[ERROR\] (?P<file>\S+):\[(?P<line>\d+),(?P<column>\d+)\] (?P<message>.+)",
        r"(?:vet: )?(?P<file>\S+\.go):(?P<line>\d+):(?P<column>\d+): (?P<message>.+)",
        r"(?P<file>[^\s:]+): (?:line )?(?P<line>\d+): (?P<message>.+)",
    )
)
_RUST_HEADER = re.compile(r"error(?:\[E\d+\])?: (?P<message>.+)\n *--> (?P<file>.+?):(?P<line>\d+):(?P<column>\d+)")
_SAYS_MORE = {"java": r"symbol: +.+", "typescript": r"Object literal may only specify.+"}
_NEXT_REPORT = re.compile(r"(?:\S+:\d+(?::\d+)?: (?:fatal )?)?(?:error|warning)\b|g?make\S*: ")


@dataclass(frozen=True)
class Diagnostic:
    source: Source
    # Both from zero.
    line: int
    column: int | None
    message: str
    # The quoted code, notes and help that follow.
    detail: str = ""

    @property
    def text(self) -> str:
        return self.source.lines[self.line]

    @property
    def place(self) -> Place:
        return Place(self.source, self.line)


def diagnostics(situation: Situation) -> list[Diagnostic]:
    """In the order of the log. A program that crashed has one: its innermost line that is the project's own."""
    return situation.once(_read)


def matching(situation: Situation, pattern: str) -> list[tuple[Diagnostic, re.Match[str]]]:
    """Quotes are made plain, so that one pattern serves every compiler and locale."""
    if not re.search(re.sub(r"(?<![\[\\])\^", "", pattern), situation.once(_plain_output), re.M):
        return []
    pairs = (
        (found, re.search(pattern, found.message, re.M))
        for found in diagnostics(situation)
        if len(found.text) <= _LONGEST_LINE
    )
    return [(found, match) for found, match in pairs if match]


def plainly_quoted(text: str) -> str:
    return re.sub("[‘’`]", "'", text)


def _plain_output(situation: Situation) -> str:
    return plainly_quoted(situation.telling_output)


def _read(situation: Situation) -> list[Diagnostic]:
    error = situation.failure.error
    compiled = list(dict.fromkeys(_from_compilers(situation)))
    if compiled and error.kind in (Kind.BUILD, Kind.OTHER):
        return compiled
    message = plainly_quoted(re.sub(r"^E\s+", "", error.headline))
    return [
        Diagnostic(place.source, place.line, None, message, error.text)
        for place in references(situation)[:1]
        if place.line is not None
    ] or compiled


def _from_compilers(situation: Situation) -> Iterator[Diagnostic]:
    lines, count = situation.telling_output.splitlines(), 0
    sources: dict[str, Source | None] = {}
    for index in range(len(lines)):
        if not (match := _header(lines, index)):
            continue
        name = match["file"]
        if not (source := sources[name] if name in sources else sources.setdefault(name, own_source(situation, name))):
            continue
        detail = _detail(lines, index)
        column = match.groupdict().get("column")
        # javac draws the column. Both it and tsc name the symbol on a line of its own.
        caret = re.search(r"(?m)^(\s*)\^$", detail) if source.language == "java" else None
        symbol = re.search(_SAYS_MORE[source.language], detail) if source.language in _SAYS_MORE else None
        yield Diagnostic(
            source,
            max(0, min(int(match["line"][:9]), len(source.lines)) - 1),
            max(0, int(column[:9]) - 1) if column else len(caret[1]) if caret else None,
            plainly_quoted(match["message"] + (f"\n{symbol[0]}" if symbol else "")),
            detail,
        )
        if (count := count + 1) == MOST_DIAGNOSTICS:
            return


def _header(lines: list[str], index: int) -> re.Match[str] | None:
    line = lines[index][:1000]
    if line.startswith("error"):
        return _RUST_HEADER.match("\n".join(lines[index : index + 2]))
    return next(filter(None, (form.match(line) for form in _ON_ONE_LINE)), None) if ":" in line else None


def _detail(lines: list[str], header: int) -> str:
    end = header + 1
    while end < min(len(lines), header + _DETAIL_LINES) and not (_NEXT_REPORT.match(lines[end]) or _header(lines, end)):
        end += 1
    return "\n".join(lines[header + 1 : end])
