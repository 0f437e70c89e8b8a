"""Telling from the start of a reply what all of it would be. Each token that need not be written is time saved."""

import re
from collections.abc import Iterable, Sequence

from copilot.assist.fix.outline import block_at, function_name
from copilot.assist.fix.region import Region

FENCE = "```"
# Shorter lines, such as a closing brace, do not tell where in the code a reply is.
_TELLING_CHARS = 6
# Breaking a reply off has to save more time than it takes to begin again.
_WORTH_SKIPPING_CHARS = 60


def ended(region: Region, reply: str) -> list[str] | None:
    """The reply's code, if it has come to the end of its block, or of the one function that was asked for."""
    *lines, begun = _block_in(reply)
    for index, line in enumerate([*lines, begun]):
        if line.lstrip().startswith(FENCE[:2]):
            return lines[:index]
    own = region.function
    header = next((index for index, line in enumerate(lines) if own and function_name(line) == own), None)
    if header is None or _depth(lines[header:]) > 0:
        return None
    stop = block_at([*lines, begun], header).stop
    is_over = lines[stop - 1].startswith("}") if stop <= len(lines) else False
    return lines[:stop] if is_over or (stop <= len(lines) and re.match(r"[\w@#/]", begun)) else None


def foreseen(region: Region, reply: str) -> list[str] | None:
    """The whole of a rewrite that has made its change, and gone back to copying."""
    lines, original = _block_in(reply)[:-1], region.at_the_margin
    new, old = _code(lines), _code(original)
    same = next((at for at, pair in enumerate(zip(new, old, strict=False)) if pair[0] != pair[1]), len(new))
    if same >= len(new) - 1 or len(new[-1].strip()) < _TELLING_CHARS or old.count(new[-1]) != 1:
        return None
    at, rest = old.index(new[-1]), original[original.index(new[-1]) + 1 :]
    # What it has left out so far may only have moved down, and what it has replaced may be there again.
    has_dropped = not same <= at < len(new)
    replaced = _words(old[same:at]) - _words(new[same:])
    is_unfinished = has_dropped or replaced & _words(rest) or _depth(new) != _depth(old[: at + 1])
    return None if is_unfinished or len("".join(rest)) < _WORTH_SKIPPING_CHARS else [*lines, *rest]


def _block_in(reply: str) -> list[str]:
    """Its last line is unfinished."""
    return reply.partition(FENCE)[2].split("\n")[1:] or [""]


def _code(lines: Iterable[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]


def _words(lines: Sequence[str]) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*|[^\w\s(){}\[\],;:.='\"]+", "\n".join(lines)))


def _depth(lines: Sequence[str]) -> int:
    return sum((char in "([{") - (char in ")]}") for line in lines for char in line)
