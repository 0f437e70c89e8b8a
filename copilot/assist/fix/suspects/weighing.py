"""From clues to each line's odds of having to change: the exponential of a weighted sum of signals.

A signal counts once, by its strongest clue, so a repeated error does not outweigh all else. It counts for the whole
passage, and again for the lines near the one that it names. `tests/bench/history/weights.py` fits the weights.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from copilot.assist.fix.suspects.clues import Clue, Signal
from copilot.assist.fix.suspects.outline import Outline
from copilot.assist.fix.suspects.passages import Passage, Role

# For the passage, and for the nearby lines.
WEIGHTS = {
    Signal.ERROR: (2.0, 3.1),
    Signal.USE: (1.0, 1.0),
    Signal.STACK: (0.9, 1.4),
    Signal.NOTE: (1.5, 0.8),
    Signal.DECLARATION: (0.0, 1.2),
    Signal.ABSENCE: (3.2, 3.4),
    Signal.CALLS: (1.3, 1.5),
    Signal.WORDS: (0.4, 1.7),
    Signal.CHANGE: (0.7, 0.7),
    Signal.LEFT_BEHIND: (0.4, 2.7),
    Signal.RELIED_ON: (0.4, 0.5),
    Signal.RAN: (0.8, 0.0),
    Signal.COVERAGE: (1.7, 0.0),
}
# What the code is, whatever the evidence.
PRIORS = {"length": -0.4, "comment": -0.7, "signpost": 0.4, "test": 0.4}

# What is left of a clue, so many lines away.
_FADING = (1.0, 0.85, 0.65, 0.5, 0.35, 0.25, 0.15, 0.1)


@dataclass(frozen=True)
class Readings:
    """What there is to weigh in one passage."""

    strongest: dict[Signal, Clue]
    nearby: dict[int, dict[Signal, float]]
    priors: dict[str, float]
    comments: set[int]

    def odds(self) -> dict[int, float]:
        whole = sum(WEIGHTS[signal][0] * clue.strength for signal, clue in self.strongest.items())
        whole += sum(PRIORS[name] * value for name, value in self.priors.items())
        return {
            line: math.exp(
                whole
                + sum(WEIGHTS[signal][1] * strength for signal, strength in signals.items())
                + PRIORS["comment"] * (line in self.comments)
            )
            for line, signals in self.nearby.items()
        }

    @property
    def why(self) -> str:
        return max(self.strongest.values(), key=lambda clue: sum(WEIGHTS[clue.signal]) * clue.strength).why


def readings_of(passage: Passage, clues: list[Clue], outline: Outline, *, is_test: bool) -> Readings:
    lines = [line for line in passage.lines if line in passage.span] or [passage.span.start]
    nearby: dict[int, dict[Signal, float]] = {line: {} for line in lines}
    strongest: dict[Signal, Clue] = {}
    for clue in clues:
        if clue.signal not in strongest or clue.strength > strongest[clue.signal].strength:
            strongest[clue.signal] = clue
        for line, strength in _around(clue, passage.span):
            if line in nearby and strength > nearby[line].get(clue.signal, 0):
                nearby[line][clue.signal] = strength
    comments = {line for line in lines if outline.is_comment(line)}
    priors = {
        "length": math.log(max(1, len(lines) - len(comments))),
        "signpost": passage.role in (Role.PROTOTYPE, Role.IMPORTS, Role.EXPORTS),
        "test": is_test,
    }
    return Readings(strongest, nearby, priors, comments)


def _around(clue: Clue, span: range) -> Iterator[tuple[int, float]]:
    if clue.line is None:
        return
    centre = max(span.start, min(clue.line, span.stop - 1))
    # Coverage speaks of every line for itself.
    reach = 2 if clue.signal in (Signal.RAN, Signal.COVERAGE) else len(_FADING)
    for distance in range(1 - reach, reach):
        yield centre + distance, clue.strength * _FADING[abs(distance)]
