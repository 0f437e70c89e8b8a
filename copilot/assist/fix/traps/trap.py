"""What a trap is, and those that the languages with braces share."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# What stands between a call's parentheses, on one line.
ARGUMENTS = r"(?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*"
# A name, with any fields, calls and indexes after it.
VALUE = r"(?<![\w.])[A-Za-z_]\w*+(?:(?:\.|->)\w++|\([^()\n]*\)|\[[^\[\]\n]*\])*+"


@dataclass(frozen=True)
class Trap:
    old: str
    new: str | Callable[[re.Match[str]], str]
    diagnosis: str
    # What the error has to say, if the code alone does not prove it.
    error: str = ""
    # What the cure needs imported.
    needs: str = ""
    # Whether `old` is looked for in the whole file, rather than in one function.
    is_file_wide: bool = False


WITH_BRACES = (
    Trap(
        r"(?m)^( *(?!case\b|default\b|break\b|return\b|continue\b|throw\b|goto\b)(?=\w))(.*;)\n(?= *(?:case .*"
        r"|default):)",
        r"\1\2\n\1break;\n",
        "Without `break`, a case runs on into the next.",
    ),
    Trap(
        r"(?m)^( *case [^:\n]+: (?!.*\b(?:break|return|continue|throw)\b).*;)(?=\n *(?:case .*|default):)",
        r"\1 break;",
        "Without `break`, a case runs on into the next.",
    ),
    Trap(rf"(?m)^(\s*(?:if|for) \({ARGUMENTS}\));(?=\s*\{{)", r"\1", "A semicolon ends that statement early."),
    Trap(r"(?<=\w) =\+ ", " += ", "`=+` assigns, and `+=` adds."),
)
TYPED_ARITHMETIC = (
    Trap(
        rf"(?s)((?:\b(?:double|float) \w+\([^;]*?\) \{{.*?\breturn|\b(?:double|float) \w+ =) (?:[\w.]+ [-+*] )?)"
        rf"({VALUE} / )",
        r"\1(double) \2",
        "Dividing integers drops the fraction.",
    ),
    Trap(r"(?<![\w.])(\d+) / (\d+)(?![\w.])", r"\1.0 / \2", "Dividing integers drops the fraction."),
    Trap(
        r"(?s)((?:\blong \w+\([^;]*?\) \{.*?\breturn|\blong \w+ =) )(?=[\w.]+ \* )",
        r"\1(long) ",
        "The product overflows before it becomes a long.",
    ),
    Trap(
        r"(?s)(\b(long|double) \w+\([^;]*?\) \{.*?)\bint( (\w+) = [01];.*\breturn \4\b)",
        r"\1\2\3",
        "An int cannot hold that result.",
    ),
)
