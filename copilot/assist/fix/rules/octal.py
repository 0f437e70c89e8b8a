"""A number with a leading zero, such as a month or an hour, which bash reads as octal."""

import re
from collections.abc import Iterator

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation

_ARITHMETIC = re.compile(r"(?<=\(\()(?:[^()]|\((?:[^()]|\([^()]*\))*\))+(?=\)\))")
_OPERAND = re.compile(
    r"(?<![\w#${])(?<!\+\+|--)(?:\$\([^()]*\)|\$\{[^{}]*\}|\$\w+"
    r"|[A-Za-z_]\w*+(?! *(?:[-+*/%]?=[^=]|\+\+|--|\[))|0\d+\b)"
)
_VARIABLE = r'"?\$(?:\w+|\{\w+\})"?'
_COMPARISON = r"-(?:eq|ne|[lg][te])"
_COMPARED = re.compile(rf"{_VARIABLE}(?= {_COMPARISON} )|(?<= -(?:eq|ne|lt|le|gt|ge) ){_VARIABLE}")
_PRINTF = re.compile(r"""(\bprintf (?:-v \w+ )?("[^"]*"|'[^']*'|\S+))((?: +[^\s;|&<>)]+)+)""")


def number_read_as_octal(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, r"value too great for base|invalid octal number")[:1]:
        lines, script = list(found.source.lines), found.source.text
        in_base_ten = _printed if "printf" in found.message else _calculated
        lines[found.line] = in_base_ten(found.text, script)
        yield from edited(situation, "bash reads a number with a leading zero as octal.", {found.source: lines})


def _decimal(operand: str, script: str) -> str:
    """A variable that only ever holds the result of arithmetic has no leading zero, and may be negative."""
    bare = operand.strip('"')
    if bare.isdigit():
        return str(int(bare)) if re.search("[89]", bare) else operand
    values = re.findall(rf"(?<![\w$]){re.escape(bare.strip('${}'))}=(\S*)", script)
    if bare.startswith("${#") or (values and all(re.match(r"\$\(\(|-?(?:0|[1-9]\d*);?$", one) for one in values)):
        return operand
    return f"10#{bare}" if bare.startswith("$") else f"10#${bare}"


def _calculated(line: str, script: str) -> str:
    def operand(match: re.Match[str]) -> str:
        return _decimal(match[0], script)

    line = _ARITHMETIC.sub(lambda expression: _OPERAND.sub(operand, expression[0]), line)
    return re.sub(r"\[\[ .*? \]\]", lambda test: _COMPARED.sub(operand, test[0]), line)


def _printed(line: str, script: str) -> str:
    if not (call := _PRINTF.search(line)):
        return line
    conversions, values = re.findall(r"%[-+ #\d.]*([a-zA-Z])", call[2].replace("%%", "")), call[3].split()
    if len(conversions) != len(values):
        return line
    for index, value in enumerate(values):
        if conversions[index] in "diu" and re.fullmatch(_VARIABLE, value) and (new := _decimal(value, script)) != value:
            values[index] = f'"$(({new}))"'
    return f"{line[: call.end(1)]} {' '.join(values)}{line[call.end() :]}"
