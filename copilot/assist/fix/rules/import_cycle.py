"""Two Python modules that import each other."""

import ast
import re
from collections.abc import Iterator

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.references import references
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def circular_import(situation: Situation) -> Iterator[Fix]:
    # From 3.13, Python takes a cycle in the script's own folder for a clash of names.
    if not re.search("circular import|consider renaming", situation.failure.error.headline):
        return
    for place in references(situation):
        if place.line is not None and (lines := _deferred(place.source, place.line + 1)):
            diagnosis = f"The imports form a cycle. {place.source.path.name} needs this one only inside its functions."
            yield Fix(diagnosis, situation.command, edit=place.source.edit(lines))


def _deferred(source: Source, line_number: int) -> list[str] | None:
    """The file with the import on this line moved into the functions that use it. None if it is needed sooner."""
    try:
        module = ast.parse(source.text)
    except (SyntaxError, RecursionError):
        return None
    moved = next((node for node in module.body if node.lineno == line_number), None)
    if not isinstance(moved, ast.ImportFrom | ast.Import):
        return None
    names = {(alias.asname or alias.name).partition(".")[0] for alias in moved.names}
    holders: list[ast.Module | ast.ClassDef] = [module]
    holders += [node for node in module.body if isinstance(node, ast.ClassDef)]
    functions = [node for holder in holders for node in holder.body if isinstance(node, _FUNCTIONS)]
    uses = {function: sum(_count_uses(statement, names) for statement in function.body) for function in functions}
    if not 0 < sum(uses.values()) == _count_uses(module, names):
        return None
    lines = list(source.lines)
    span = slice(moved.lineno - 1, moved.end_lineno)
    changes: list[tuple[slice, list[str]]] = []
    for function in filter(uses.get, functions):
        first = function.body[1 if ast.get_docstring(function) is not None else 0]
        margin = lines[first.lineno - 1][: first.col_offset]
        if margin.strip():
            return None
        changes.append((slice(first.lineno - 1, first.lineno - 1), [*(margin + line for line in lines[span]), ""]))
    for part, replacement in sorted([*changes, (span, [])], key=lambda change: -change[0].start):
        lines[part] = replacement
    while not lines[0].strip():
        del lines[0]
    return lines


def _count_uses(tree: ast.AST, names: set[str]) -> int:
    return sum(isinstance(node, ast.Name) and node.id in names for node in ast.walk(tree))
