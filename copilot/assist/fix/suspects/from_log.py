"""Clues in the log: the places that it points at, and the declarations of what it names."""

import re
from collections.abc import Iterator

from copilot.assist.fix.diagnose.log import problems
from copilot.assist.fix.diagnose.types import Frame, Problem
from copilot.assist.fix.suspects.absences import homes_for, in_build_files
from copilot.assist.fix.suspects.clues import Clue, Signal
from copilot.assist.fix.suspects.data_files import unparsable
from copilot.assist.fix.suspects.failing import MOST_PROBLEMS
from copilot.assist.fix.suspects.outline import Use
from copilot.assist.fix.suspects.passages import Passage, Role
from copilot.assist.fix.suspects.project import Project, lines_with
from copilot.context.errors import Kind

_MOST_FRAMES = 12
_MOST_EXPLAINED = 8
_NAME = re.compile(r"[A-Za-z_]\w*")
_QUOTED = re.compile(r"""(?<!\w)['"‘`]([^'"’`]{1,200})['"’`]""")
_SPELLED_LIKE_CODE = re.compile(r"\w*(?:_|[a-z][A-Z])\w*|\w+(?=\(|\.\w|::)|(?<=\w\.)\w+|(?<=::)\w+")
_UNLINKED = re.compile(r"undefined (?:reference|symbol)|Undefined symbols")


def clues_in_the_log(project: Project) -> Iterator[Clue]:
    found = problems(project.situation)[:MOST_PROBLEMS]
    explained: set[str] = set()
    for rank, problem in enumerate(found):
        # Later errors may only follow from the first.
        share = 0.4 + 0.6 / (1 + rank)
        yield from _places(project, problem, share)
        if problem.message not in explained and len(explained) < _MOST_EXPLAINED:
            explained.add(problem.message)
            yield from _names(project, problem, share)
    for source, line in unparsable(project.situation):
        if passage := project.outline_of(source).at(line):
            yield Clue(Signal.ABSENCE, passage, 1, "it does not parse", line)


def place_of(project: Project, frame: Frame, problem: Problem) -> tuple[Passage, int] | None:
    """With no line, it is where the file first has something that the message quotes."""
    if not (outline := project.outline(frame.path)):
        return None
    quoted = [] if frame.line else [frame.function, *_QUOTED.findall(problem.message)]
    mentions = (line for text in quoted if text for line in lines_with(text, outline.source))
    line = min(frame.line, len(outline.source.lines)) - 1 if frame.line else next(mentions, 0)
    return (passage, line) if (passage := outline.at(line)) else None


def _places(project: Project, problem: Problem, share: float) -> Iterator[Clue]:
    # What raises an error is less often at fault than what a compiler points at.
    top = 1.0 if problem.kind in (Kind.BUILD, Kind.OTHER) else 0.6
    groups = (
        (problem.stack, top, "the error is here"),
        (problem.notes, 0.5 * top if problem.stack else top, "the error names it"),
        (problem.nearby, 0.15, "the log names it"),
    )
    for frames, strength, why in groups:
        for depth, frame in enumerate(frames[:_MOST_FRAMES]):
            if place := place_of(project, frame, problem):
                passage, line = place
                vagueness = 1 if frame.line or line else 0.3
                told = "it is on the stack" if depth and frames is problem.stack else why
                yield Clue(Signal.PLACE, passage, share * strength * vagueness / (1 + 0.5 * depth), told, line)


def _names(project: Project, problem: Problem, share: float) -> Iterator[Clue]:
    message = problem.message[:500]
    quoted = [name for text in _QUOTED.findall(message) for name in _NAME.findall(text)]
    marked = list(dict.fromkeys([*quoted, *_SPELLED_LIKE_CODE.findall(message)]))[:_MOST_EXPLAINED]
    if _UNLINKED.search(message):
        yield from _unlinked(project, marked, share)
    if not (place := problem.place and place_of(project, problem.place, problem)):
        return
    passage, line = place
    said = set(_NAME.findall(message))
    on_the_line = [use for use in project.uses(passage) if use.line == line]
    named = {use.name: use for use in reversed(on_the_line) if use.name in said}
    for use in on_the_line:
        # A failed assertion quotes its own code and values, which says nothing of their declarations.
        strength = share * (1 if use.name in named else 0.5) * (0.3 if _is_assertion(problem) else 1)
        meanings = [(other, sure) for other, sure in project.meanings(use, passage) if other is not passage]
        for other, sure in meanings:
            why = f"it declares `{use.name}`, which the failing line uses"
            yield Clue(Signal.DECLARATION, other, strength * sure, why, _declaring_line(other, use.name))
        if not meanings and named.get(use.name) is use and not _is_assertion(problem):
            yield from homes_for(project, use, passage, share, marked)
    outline = project.outline_of(passage.source)
    for name in (name for name in marked if name not in named):
        visible = [other for other, _ in project.meanings(Use(name), passage)]
        further = [one for one in project.within_reach(name, outline) if one.role is Role.TYPE or one.owner in said]
        for other in (others := visible or further):
            strength = share * (0.2 if _is_assertion(problem) else 0.7) / len(others)
            yield Clue(Signal.DECLARATION, other, strength, f"the error names `{name}`", _declaring_line(other, name))
        if not others and name in quoted and not _is_assertion(problem):
            # An import that spans several lines is reported at its first.
            for use in [use for use in project.uses(passage) if use.name == name][:1]:
                yield from homes_for(project, use, passage, share / 2, marked)


def _is_assertion(problem: Problem) -> bool:
    return problem.kind is not Kind.BUILD and bool(re.search(r"(?i)assert|expected|\bfail", problem.message))


def _declaring_line(passage: Passage, name: str) -> int | None:
    return next((line for line in passage.span if name in passage.source.lines[line]), None)


def _unlinked(project: Project, names: list[str], share: float) -> Iterator[Clue]:
    """Either the file that defines it is not in the build, or nothing defines it."""
    for name in names[:2]:
        files = project.mentioning(name, project.situation.cwd / "_.c")
        declared = [passage for outline in files for passage in outline.defined.get(name, [])]
        defined = [passage for passage in declared if passage.role is Role.FUNCTION]
        for passage in declared:
            yield Clue(Signal.DECLARATION, passage, share, f"it declares `{name}`", _declaring_line(passage, name))
        for passage in defined[:1]:
            yield from in_build_files(project, passage.source.path, share, Signal.ABSENCE)
        for passage in [] if defined else declared[:1]:
            yield from homes_for(project, Use(name, line=passage.span.start), passage, share, [])
        if not declared:
            yield from _linking_lines(project, name, share)


def _linking_lines(project: Project, name: str, share: float) -> Iterator[Clue]:
    for outline in project.build_files[:2]:
        for line, text in enumerate(outline.source.lines):
            is_linking = re.search(r"LIBS|LDFLAGS|link_libraries|add_executable|(?<!\S)-l\w|-o \S", text)
            if is_linking and " -c " not in text and (passage := outline.at(line)):
                yield Clue(Signal.ABSENCE, passage, share * 0.6, f"nothing that it links defines `{name}`", line)
