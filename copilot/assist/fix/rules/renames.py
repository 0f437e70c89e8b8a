"""A name in the code that is misspelt, or that has been renamed since."""

import re
from collections.abc import Iterator

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import functions
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.spelling import likeness, near_names
from copilot.assist.fix.unknown_names import UnknownName

_REQUIRED = (
    r"does not override abstract method (\w+)\(|not all trait items implemented, missing: '(\w+)'"
    r"|does not implement inherited abstract member '(\w+)'"
)


def misspelt_or_renamed(situation: Situation) -> Iterator[Fix]:
    if unknown := UnknownName.first_in(situation):
        for name, evidence in unknown.likely():
            yield from unknown.fixes(name, evidence)


def required_under_another_name(situation: Situation) -> Iterator[Fix]:
    """An interface asks for a method, and the type has it under its old name."""
    changes: dict[Source, str] = {}
    for found, match in matching(situation, _REQUIRED):
        wanted, text = next(filter(None, match.groups())), changes.get(found.source, found.source.text)
        own = [name for name, _ in functions(found.source)]
        alike = near_names(wanted, own) or [name for name in own if likeness(name, wanted) >= 0.5]
        if len(alike) == 1 and wanted not in own:
            changes[found.source] = re.sub(rf"\b{alike[0]}(?=\s*\()", wanted, text)
    yield from edited(situation, "A method that the interface asks for is there under another name.", changes)
