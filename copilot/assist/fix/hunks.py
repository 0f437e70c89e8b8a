"""An edit of several places, taken apart so that each can be tried alone."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from copilot.assist.fix.fix import Fix

_MOST_HUNKS = 4


def each_hunk(fix: Fix) -> Iterator[Fix]:
    """Not those that only remove lines: half of a move may pass by doing less."""
    if not fix.edit or fix.more_edits:
        return
    old, new = fix.edit.before.splitlines(keepends=True), fix.edit.after.splitlines(keepends=True)
    hunks = [hunk for hunk in SequenceMatcher(None, old, new).get_opcodes() if hunk[0] != "equal"]
    for kind, start, stop, new_start, new_stop in hunks if 1 < len(hunks) <= _MOST_HUNKS else ():
        if kind != "delete":
            after = b"".join([*old[:start], *new[new_start:new_stop], *old[stop:]])
            yield replace(fix, edit=replace(fix.edit, after=after), needs_proof=True)
