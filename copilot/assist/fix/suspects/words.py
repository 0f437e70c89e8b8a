"""The words in names and prose, so that `parseDates` and "parse a date" are seen to agree."""

import re
from functools import lru_cache

NAME = re.compile(r"[A-Za-z_]\w*")
_QUOTED = re.compile(r"""(?<!\w)['"‘`]([^'"’`]{1,200})['"’`]""")
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
_ENDING = re.compile(r"(?<=...)(?:ations?|ating|ated?s?|ing|ers?|ed|es|e|s)$")
_EMPTY = frozenset(
    """a an and are as at be but by can did does for from has have if in is it its must no not of on or should than that
    the then this to was were when which will with work works
    assert assertion deep equal equals error expect expected fail failed left ok return right self spec test tests
    """.split()
)


@lru_cache(maxsize=20_000)
def words_of(name: str) -> tuple[str, ...]:
    """Its parts without their endings, and the whole if it has several."""
    parts = [part.lower() for part in _PART.findall(name)]
    stems = [_ENDING.sub("", part) for part in parts if len(part) > 1 and part not in _EMPTY]
    return (*stems, "".join(parts)) if len(parts) > 1 else tuple(stems)


def words_in(text: str) -> set[str]:
    return {word for name in NAME.findall(text[:2000]) for word in words_of(name)}


def quoted_in(message: str) -> list[str]:
    return _QUOTED.findall(message)


def likeness(name: str, other: str) -> float:
    """From 0 to 1."""
    mine, theirs = (set(words[:-1] or words) for words in (words_of(name), words_of(other)))
    if not NAME.fullmatch(other):
        theirs = words_in(other)
    return 2 * len(mine & theirs) / (len(mine) + len(theirs) or 1)
