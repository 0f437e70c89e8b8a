"""C and C++: a macro's value and an `#error` that checks it, of which the user has changed only one."""

from collections.abc import Iterator

from copilot.assist.fix.finish.blame import complaints, spliced
from copilot.assist.fix.finish.change import own_work
from copilot.assist.fix.finish.code import Code, Splice, Token, enclosing, text_of
from copilot.assist.fix.finish.definitions import Reach
from copilot.assist.fix.finish.project import Project
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation


def checked_value_differs(situation: Situation) -> Iterator[Fix]:
    for complaint in (one for one in complaints(situation) if one.is_main and one.line is not None):
        code = complaint.code
        first = code.on_lines(complaint.lines)[:1]
        check = enclosing(first[0].node, ("preproc_if",)) if first and first[0].text == "#error" else None
        if check and (condition := check.child_by_field_name("condition")):
            compared = [
                (token.text, code.tokens[token.index + 2])
                for token in code.on_lines(range(condition.start_point[0], condition.end_point[0] + 1))
                if token.is_name and code.beside(token, 1) == "!=" and code.beside(token, 2).isdigit()
            ]
            yield from _made_equal(situation, code, compared)
            return


def _made_equal(situation: Situation, code: Code, compared: list[tuple[str, Token]]) -> Iterator[Fix]:
    project, splices, old_values = Project.of(situation), [], []
    for name, expected in compared:
        macros = project.definitions(name, "c", Reach.FILE)
        if len(macros) != 1 or not macros[0].code.beside(macros[0].token, 1).isdigit():
            return
        home = macros[0].code
        value = home.tokens[macros[0].token.index + 1]
        old_values.append(value.text)
        if value.text == expected.text:
            continue
        if _is_users(situation, home, value) == _is_users(situation, code, expected):
            return
        is_defined_anew = _is_users(situation, home, value)
        splices.append(
            (code, expected.replaced(value.text)) if is_defined_anew else (home, value.replaced(expected.text))
        )
    if splices:
        target = splices[0][0]
        splices += [(target, one) for one in _as_text(target, old_values, [token.text for _, token in compared])]
        yield from spliced(situation, f"You changed a number that {target.path.name} has to agree with.", splices)


def _is_users(situation: Situation, code: Code, token: Token) -> bool:
    revision = own_work(situation).revision_of(code.path)
    return bool(revision and token.line in revision.new_lines)


def _as_text(code: Code, old: list[str], new: list[str]) -> Iterator[Splice]:
    """The same version, where a macro beside the numbers spells it out."""
    for token in code.tokens:
        if token.text == f'"{".".join(old)}"' and text_of(token.node.parent).startswith("#define"):
            yield token.replaced(f'"{".".join(new)}"')
