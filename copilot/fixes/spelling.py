"""What a mistyped name was meant to be."""

from collections.abc import Collection, Iterable

_LONGEST_NAME = 200


def closest(typed: str, names: Iterable[str], *, favoured: Collection[str] = ()) -> str | None:
    """The name within one slip of a short word, or two of a longer one. None when there is no such name."""
    allowed = 1 if len(typed) <= 4 else 2
    lowered = typed.lower()
    letters = set(lowered)
    ranked = []
    for name in names if 1 < len(typed) <= _LONGEST_NAME else ():
        if name == typed or abs(len(name) - len(typed)) > allowed or len(letters ^ set(name.lower())) > 2 * allowed:
            continue
        if (slips := distance(lowered, name.lower())) <= allowed:
            same_letters = sorted(lowered) == sorted(name.lower())
            ranked.append((slips, name not in favoured, not same_letters, name[0] != typed[0], -len(name), name))
    return min(ranked)[-1] if ranked else None


def meant(typed: str, names: Collection[str]) -> str | None:
    """For a project's own few names, where a part of exactly one of them is also a fair guess."""
    if found := closest(typed, names):
        return found
    if len(typed) < 3:
        return None
    partial = {name for name in names if name != typed and (_is_part(typed, name) or _is_part(name, typed))}
    return partial.pop() if len(partial) == 1 else None


def _is_part(part: str, whole: str) -> bool:
    return len(part) >= 3 and (whole.startswith(part) or any(whole.endswith(mark + part) for mark in "/:-_"))


def distance(first: str, second: str) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours, each counted as one."""
    before: list[int] = []
    previous = list(range(len(second) + 1))
    for row, letter in enumerate(first, 1):
        current = [row]
        for column, other in enumerate(second, 1):
            cost = min(previous[column] + 1, current[-1] + 1, previous[column - 1] + (letter != other))
            if row > 1 and column > 1 and letter == second[column - 2] and other == first[row - 2]:
                cost = min(cost, before[column - 2] + 1)
            current.append(cost)
        before, previous = previous, current
    return previous[-1]
