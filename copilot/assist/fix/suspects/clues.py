"""What speaks against a passage. Every kind of evidence gives clues of this one form."""

from dataclasses import dataclass
from enum import Enum, auto

from copilot.assist.fix.suspects.passages import Passage


class Signal(Enum):
    # A compiler, a linter or a parser points at it.
    ERROR = auto()
    # It uses a name that the error says is missing.
    USE = auto()
    STACK = auto()
    # The log names it in passing.
    NOTE = auto()
    # It declares something that the error or the failing line names.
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
    # Changed code uses it.
    RELIED_ON = auto()
    # A failing test ran it.
    RAN = auto()
    # Few passing tests did.
    COVERAGE = auto()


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
