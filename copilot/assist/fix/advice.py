"""Failures that have no safe fix. The user is told how things stand and what to do next, and no model is asked."""

from copilot.assist.fix.git_calls import git_calls
from copilot.assist.fix.git_wording import unfinished
from copilot.assist.fix.rules.git_sync import why_there_is_no_fix
from copilot.assist.fix.situation import Situation

_STOPPED = (
    r"^CONFLICT \(|[Uu]nmerged (?:files|paths)|needs merge|resolve your current index|mark them as resolved"
    r"|not concluded your|already a rebase-|already in progress|while (?:merging|rebasing|cherry-picking|reverting)"
    r"|not currently on a branch"
)


def advice(situation: Situation) -> str | None:
    """The state, and on a second line the next step. It asks git, so it belongs in a thread."""
    return _stopped_half_way(situation) or why_there_is_no_fix(situation)


def _stopped_half_way(situation: Situation) -> str | None:
    call = next((call for call, _, _ in git_calls(situation)), None)
    is_about_it = situation.said(_STOPPED if call else r"<{7}|conflict marker")
    return unfinished(situation.git(call)) if is_about_it else None
