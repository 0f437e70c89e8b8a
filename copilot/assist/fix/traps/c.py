"""Traps in C and C++."""

import re

from copilot.assist.fix.traps.trap import ARGUMENTS, TYPED_ARITHMETIC, WITH_BRACES, Trap


def _parenthesised(match: re.Match[str]) -> str:
    parameters = "|".join(re.findall(r"\w+", match[2] or "")) or "(?!)"
    return f"{match[1]}({re.sub(_BARE.format(parameters), _IN_PARENTHESES, match[3])})"


_BARE, _IN_PARENTHESES = r"(?<!\()\b(?:{0})\b|\b(?:{0})\b(?!\))", r"(\g<0>)"
TRAPS = (
    Trap(r"\bmalloc\(strlen\((\w+)\)\)", r"malloc(strlen(\1) + 1)", "A string needs room for its terminator."),
    Trap(
        r"""\b([\w.>-]+(?:\[\w+\])?) ([=!]=) ("[^"]*")""",
        r"strcmp(\1, \3) \2 0",
        "`==` compares addresses, not text.",
    ),
    Trap(
        r"for \((auto|[A-Z]\w+) (\w+)( : [\w.]+\)\s*\{?\s*\2[\w.]* [-+*/]?= )",
        r"for (\1& \2\3",
        "The loop changes a copy of each element.",
    ),
    Trap(
        r"\bmalloc\((strlen\(\w+\) \+ strlen\(\w+\))(?: \+ 1)?\)(?=;(?s:.*)\"(?:%s)?[^%\"](?:%s)?\")",
        r"malloc(\1 + 2)",
        "A string needs room for its separator and its terminator.",
    ),
    Trap(r"\bmalloc\((strlen\(\w+\) \+ strlen\(\w+\))\)", r"malloc(\1 + 1)", "A string needs room for its terminator."),
    Trap(
        r"(\b(?!char)\w+ \*(\w+) = (?:\([\w *]+\) ?)?malloc\(\w+)\)",
        r"\1 * sizeof *\2)",
        "`malloc` counts bytes, not items.",
    ),
    Trap(
        r"(\b(\w+) = (?:\([\w *]+\) ?)?malloc\((?:\w+ \* )?sizeof\()\2\)", r"\1*\2)", "That is the size of the pointer."
    ),
    Trap(
        r"(?s)(\b(?:int|long|double|float|size_t|unsigned) (\w+));(?=(?:(?!\b\2\b).)*\b\2(?: \+= |\+\+))",
        r"\1 = 0;",
        "It starts with whatever was in memory.",
    ),
    Trap(rf"\bif \((strn?cmp\({ARGUMENTS}\))\)", r"if (\1 == 0)", "`strcmp` gives 0 for equal strings."),
    Trap(r"(\bif \([\w.>-]+) = (?=[\w']+\))", r"\1 == ", "`=` assigns, and `==` compares."),
    Trap(
        r"(?<![\w)] )(\b\w+ & \w+)(?= [=!]= )|(?<=return )(\w+ & \w+)(?= [=!]= )",
        r"(\1\2)",
        "`==` binds more tightly than `&`.",
    ),
    Trap(
        rf"(?m)^(#define \w+(\([\w, ]+\))? )(?!\({ARGUMENTS}\)$)([\w()]+(?: [-+*/<>]+ [\w()]+)+)$",
        _parenthesised,
        "A macro is pasted in as text, so it needs parentheses.",
        is_file_wide=True,
    ),
    Trap(
        r"(?m)^(\s*)(std::(?:remove(?:_if)?|unique)\((\w+)\.begin\(\).*\));$",
        r"\1\3.erase(\2, \3.end());",
        "That only moves the items; `erase` drops them.",
    ),
    Trap(
        rf"\b(\w+)\.erase\((std::(?:remove(?:_if)?|unique)\({ARGUMENTS}\))\);",
        r"\1.erase(\2, \1.end());",
        "Given one position, `erase` drops one item.",
    ),
    Trap(r"(accumulate\([^;]*\.end\(\), 0)(?=[,)])", r"\1.0", "The sum takes the type of its start."),
    Trap(r"\b(\w+) < ([\w.]+\.size\(\)) - 1;", r"\1 + 1 < \2;", "An unsigned size cannot go below zero."),
    Trap(
        r"(?s)(\bvoid \w+\([^()]*?(?:std::[\w<>:, ]+|[A-Z]\w+)) (\w+)(?=[,)].*\b\2(?:\.\w+ [-+]?= |\.(?:push_back"
        r"|clear|erase|insert)\(|\[\w+\] [-+*]?= ))",
        r"\1& \2",
        "The function changes a copy.",
    ),
    *WITH_BRACES,
    *TYPED_ARITHMETIC,
)
