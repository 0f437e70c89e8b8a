"""Which command `??` is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from copilot.context.errors import Passage, first_error
from copilot.shells.spool import Record

# Ctrl-C, a closed pipe, and Ctrl-Z on macOS and Linux.
_STOPPED_ON_PURPOSE = (130, 141, 146, 147, 148)
# For these, exit status 1 is an answer.
_ANSWERS_NO = re.compile(
    r"(?:^|[|&;])\s*(?:[ef]?grep|rg|ag|diff|cmp|test|\[\[?|which|pgrep|git (?:diff|grep))\s[^|&;]*$"
)
_OWN_COMMAND = re.compile(r"(?:^|\|)\s*shco\s")


@dataclass(frozen=True)
class Failure:
    command: str
    cwd: Path
    exit_code: int
    # None when nothing recorded it.
    output: str | None

    @cached_property
    def error(self) -> Passage:
        return first_error(self.output or "")


def last_failure(records: Sequence[Record]) -> Record | None:
    """The latest command that failed and has not passed since. `records` are oldest first."""
    passed = set()
    for record in reversed(records):
        if record.exit_code == 0:
            passed.add((record.cwd, record.command.strip()))
        elif (record.cwd, record.command.strip()) not in passed and _is_failure(record):
            return record
    return None


def _is_failure(record: Record) -> bool:
    if record.exit_code in _STOPPED_ON_PURPOSE or _OWN_COMMAND.search(record.command):
        return False
    return not (record.exit_code == 1 and _ANSWERS_NO.search(record.command[-500:]))
