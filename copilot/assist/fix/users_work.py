"""Whether an edit would take back something that the user has changed and not yet committed."""

import re
from collections import Counter
from collections.abc import Iterable

from copilot.assist.fix.changes import FileChange, Hunk, uncommitted
from copilot.assist.fix.situation import Situation
from copilot.core.plan import EditFile

# Brackets, quotes and separators are left out: putting one back mends a slip, and takes back no decision.
_WORD = re.compile(r"""\w+|->|[^\w\s()\[\]{};:,'"\\]""")


def undoes_users_work(situation: Situation, edit: EditFile) -> bool:
    own = next((change for change in uncommitted(situation) if change.path == edit.path), None)
    if not own:
        return False
    return any(_undoes(own, hunk) for hunk in FileChange(edit.path, edit.before, edit.after).hunks)


def rewritten_lines(situation: Situation, edit: EditFile) -> bool:
    """Whether it changes a line that the user has put in place of another, and so bends their change."""
    own = [hunk for change in uncommitted(situation) if change.path == edit.path for hunk in change.hunks]
    theirs = {line for hunk in own if hunk.removed for line in hunk.added}
    return any(theirs.intersection(hunk.removed) for hunk in FileChange(edit.path, edit.before, edit.after).hunks)


def _undoes(own: FileChange, hunk: Hunk) -> bool:
    taken, given = _difference([hunk])
    if len(taken) == len(given) == 1 and sorted(min(taken)) == sorted(min(given)):
        # Two letters that changed places.
        return False
    if not hunk.removed:
        deleted = {line.strip() for one in own.hunks for line in one.removed}
        return bool(given) and given <= _difference(own.hunks)[0] and all(one.strip() in deleted for one in hunk.added)
    touched = [one for one in own.hunks if any(line.strip() and line in one.added for line in hunk.removed)]
    user_took, user_gave = _difference(touched or own.hunks)
    if given:
        return given <= user_took and (bool(touched) or any(word.isidentifier() for word in given))
    return bool(touched) and _is_new_work(own, taken & user_gave, is_rewrite=any(one.removed for one in touched))


def _is_new_work(own: FileChange, words: set[str], *, is_rewrite: bool) -> bool:
    """In new code, only a name that the file would lose altogether: what is unused now is about to be used."""
    counts = _words((own.after or b"").decode(errors="replace").splitlines())
    return any(is_rewrite or (word.isidentifier() and counts[word] == 1) for word in words)


def _difference(hunks: list[Hunk]) -> tuple[set[str], set[str]]:
    """The words that there are fewer of, and those that there are more of."""
    removed = _words(line for hunk in hunks for line in hunk.removed)
    added = _words(line for hunk in hunks for line in hunk.added)
    return set(removed - added), set(added - removed)


def _words(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for line in lines for word in _WORD.findall(line))
