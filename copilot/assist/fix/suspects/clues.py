"""What speaks against a passage. Every kind of evidence gives clues, and a passage's score is their weighted sum."""

from dataclasses import dataclass
from enum import Enum, auto

from copilot.assist.fix.suspects.passages import Passage


class Signal(Enum):
    # The log points at it.
    PLACE = auto()
    # It declares something that the error names.
    DECLARATION = auto()
    # Something is missing, and belongs here.
    ABSENCE = auto()
    # The failing code leads to it.
    CALLS = auto()
    # It shares rare words with the failure.
    WORDS = auto()
    # A change touched it.
    CHANGE = auto()
    # It uses what a change altered, or lists the like of what a change added.
    LEFT_BEHIND = auto()
    COVERAGE = auto()


WEIGHTS = {
    Signal.PLACE: 3.0,
    Signal.DECLARATION: 2.0,
    Signal.ABSENCE: 3.5,
    Signal.CALLS: 1.5,
    Signal.WORDS: 1.5,
    Signal.CHANGE: 1.0,
    Signal.LEFT_BEHIND: 2.0,
    Signal.COVERAGE: 2.5,
}


@dataclass(frozen=True)
class Clue:
    signal: Signal
    passage: Passage
    # From 0 to 1.
    strength: float
    # A clause for the user.
    why: str
    # Where in the passage, if it can tell.
    line: int | None = None
