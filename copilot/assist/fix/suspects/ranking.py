"""The places that may be at fault, best first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from copilot.assist.fix.changes import Hunk, uncommitted
from copilot.assist.fix.diagnose.log import problems
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.suspects.clues import WEIGHTS, Clue, Signal
from copilot.assist.fix.suspects.coverage import Coverage
from copilot.assist.fix.suspects.failing import failing_tests, started
from copilot.assist.fix.suspects.from_calls import clues_in_the_calls
from copilot.assist.fix.suspects.from_changes import MOST_HUNKS, clues_in_a_change, recent_hunks
from copilot.assist.fix.suspects.from_log import clues_in_the_log
from copilot.assist.fix.suspects.from_words import clues_in_the_words
from copilot.assist.fix.suspects.passages import Passage, Role
from copilot.assist.fix.suspects.project import Project, project_of
from copilot.context.errors import Kind

MOST_SUSPECTS = 60
_MOST_STARTING_FILES = 8
# What a reader takes in at once, to either side of a line.
_SIGHT_LINES = 12
_UNREADABLE = ("SyntaxError", "IndentationError", "TabError", "NameError", "ReferenceError", "ModuleNotFound")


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
    # In a long span, further lines that are suspected and lie out of sight of `line`, the likeliest first.
    other_lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class Evidence:
    """What experiments have found."""

    culprit: tuple[Hunk, ...] = ()
    coverage: Coverage | None = None


def suspects(situation: Situation, evidence: Evidence = Evidence()) -> list[Suspect]:
    """Best first."""
    project = project_of(situation)
    clues = [*situation.once(_standing_clues), *_from_experiments(project, evidence)]
    by_passage: dict[Passage, list[Clue]] = defaultdict(list)
    for clue in clues:
        by_passage[clue.passage].append(clue)
    found = [
        _suspect(passage, own, share) for passage, own in by_passage.items() if (share := _liability(project, passage))
    ]
    return sorted(found, key=lambda suspect: -suspect.score)[:MOST_SUSPECTS]


def _standing_clues(situation: Situation) -> list[Clue]:
    project = project_of(situation)
    hunks = [hunk for change in uncommitted(situation) if project.is_code(change.path) for hunk in change.hunks]
    clues = [*clues_in_the_log(project), *clues_in_the_calls(project)]
    # With no clue in the failure itself, nothing says that code is at fault at all.
    if not clues and not any(problem.kind is not Kind.OTHER for problem in problems(situation)):
        return []
    clues += clues_in_a_change(project, hunks, 1, "you")
    for age, older in enumerate(recent_hunks(situation)):
        clues += clues_in_a_change(project, older, (0.2 if hunks else 0.45) / (1 + age / 2), "a recent commit")
    starts = [project.outline_of(test.passage.source) for test in failing_tests(situation)]
    starts += [*(project.outline_of(clue.passage.source) for clue in clues), *started(situation)]
    starts = list(dict.fromkeys(starts))
    reached = [other for start in starts[:_MOST_STARTING_FILES] for other in project.reached_from(start)]
    files = list(dict.fromkeys([*starts, *reached]))
    if all(project.is_test_file(outline.path) for outline in files):
        files = project.code_files
    return [*clues, *clues_in_the_words(project, files, hunks[:MOST_HUNKS])]


def _from_experiments(project: Project, evidence: Evidence) -> Iterator[Clue]:
    yield from clues_in_a_change(project, evidence.culprit, 1.5, "the change that broke it")
    for path, lines in evidence.coverage.suspicion.items() if evidence.coverage else ():
        outline = project.outline(path)
        for line, suspicion in lines.items() if outline and not project.is_test_file(path) else ():
            if outline and (passage := outline.at(line)):
                yield Clue(Signal.COVERAGE, passage, suspicion, "the failing test runs it, and few others do", line)


def _liability(project: Project, passage: Passage) -> float:
    """A test is at fault only when it cannot be read or compiled, and even then the code is likelier to be."""
    if not project.is_test(passage):
        return 1
    for problem in problems(project.situation)[:10]:
        is_unreadable = problem.kind is Kind.BUILD or any(name in problem.message for name in _UNREADABLE)
        if is_unreadable and problem.place and problem.place.path == passage.source.path:
            return 0.6
    return 0


def _suspect(passage: Passage, clues: list[Clue], share: float) -> Suspect:
    """Each signal counts once, by its strongest clue, so that a repeated error does not outweigh all else."""
    strongest: dict[Signal, Clue] = {}
    by_line: dict[tuple[int, Signal], float] = defaultdict(float)
    for clue in clues:
        if clue.signal not in strongest or clue.strength > strongest[clue.signal].strength:
            strongest[clue.signal] = clue
        if clue.line is not None:
            by_line[clue.line, clue.signal] = max(by_line[clue.line, clue.signal], _worth(clue))
    heat: dict[int, float] = defaultdict(float)
    for (line, _), worth in by_line.items():
        heat[max(passage.span.start, min(line, passage.span.stop - 1))] += worth
    line, *others = _peaks(heat) or [passage.span.start]
    name = passage.name or ("the imports" if passage.role is Role.IMPORTS else "")
    why, score = max(strongest.values(), key=_worth).why, share * sum(map(_worth, strongest.values()))
    return Suspect(passage.source, passage.span, line, name, why, score, tuple(others))


def _worth(clue: Clue) -> float:
    return WEIGHTS[clue.signal] * clue.strength


def _peaks(heat: dict[int, float]) -> list[int]:
    """The hottest lines, none in sight of another. Warm neighbours decide between lines that are alike."""

    def warmth(line: int) -> float:
        return heat[line] + 0.05 * sum(heat.get(near, 0) for near in range(line - _SIGHT_LINES, line + _SIGHT_LINES))

    peaks: list[int] = []
    for line in sorted(heat, key=warmth, reverse=True):
        if len(peaks) < 6 and all(abs(line - peak) > _SIGHT_LINES for peak in peaks):
            peaks.append(line)
    return peaks
