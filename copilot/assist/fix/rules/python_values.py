"""A Python value of the wrong kind for its use: one that JSON cannot hold, or an iterator taken for a list."""

import ast
import re
from collections.abc import Iterator

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited, in_tests, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import enclosing_function
from copilot.assist.fix.situation import Situation

# Only conversions that lose nothing: a Decimal does not become a float.
_CONVERTERS = {
    r"Decimal|UUID|\w*Path|IPv[46]\w+": ("str",),
    r"datetime|date|time": ("lambda value: value.isoformat()", "str"),
    r"set|frozenset": ("sorted",),
    r"dict_keys|dict_values|deque|range|map|filter|generator": ("list",),
}
_LAZY = r"'(?:dict_(?:keys|values|items)|map|filter|zip|range)'"
_TAKEN_FOR_A_LIST = (
    rf"{_LAZY} object (?:is not subscriptable|does not support item|has no attribute "
    rf"'(?:sort|reverse|append|extend|insert|pop|remove|index|count)')|type {_LAZY} has no len|for \+=?: {_LAZY}"
)
_MAKES_ONE = r"(?:map|filter|zip|range)\(.*\)|[\w.\[\]()'\", ]+\.(?:keys|values|items)\(\)"


def not_serialisable(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"Object of type '?(\w+)'? is not JSON serializable"):
        if in_tests(situation, found.source) or not (last := _last_argument_of_dump(found.source.text, found.line + 1)):
            continue
        # The parser counts columns in bytes.
        at, column = (last.end_lineno or 1) - 1, last.end_col_offset
        old = found.source.lines[at].encode()
        for converter in (one for kinds, ones in _CONVERTERS.items() if re.fullmatch(kinds, match[1]) for one in ones):
            line = f"{old[:column].decode()}, default={converter}{old[column:].decode()}"
            diagnosis = f"JSON has no {match[1]}, so it has to be converted."
            yield from edited(situation, diagnosis, with_line(found.source, at, line))


def _last_argument_of_dump(code: str, line: int) -> ast.expr | ast.keyword | None:
    try:
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call) and node.lineno == line]
    except (SyntaxError, RecursionError):
        return None
    for call in calls:
        is_dump = re.fullmatch(r"(?:json\.)?dumps?", ast.unparse(call.func))
        if is_dump and call.args and not any(keyword.arg in ("default", "cls", None) for keyword in call.keywords):
            return call.keywords[-1] if call.keywords else call.args[-1]
    return None


def iterator_taken_for_a_list(situation: Situation) -> Iterator[Fix]:
    """The error is where the variable is used, and the cure where it is assigned."""
    for found, _ in matching(situation, _TAKEN_FOR_A_LIST):
        lines, names = found.source.lines, set(re.findall(r"\w+", found.text))
        function = enclosing_function(lines, found.line)
        for at in reversed(range(function.start if function else 0, found.line)):
            assigned = re.fullmatch(rf"(\s*(\w+) = )({_MAKES_ONE})(\s*#.*)?", lines[at])
            if assigned and assigned[2] in names:
                line = f"{assigned[1]}list({assigned[3]}){assigned[4] or ''}"
                diagnosis = f"In Python 3, `{assigned[2]}` is not a list."
                yield from edited(situation, diagnosis, with_line(found.source, at, line))
                break
