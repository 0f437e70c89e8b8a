"""Traps in Java."""

import re

from copilot.assist.fix.traps.trap import ARGUMENTS, TYPED_ARITHMETIC, VALUE, WITH_BRACES, Trap


def _with_hash_code(match: re.Match[str]) -> str:
    margin, fields = (
        match["margin"],
        re.findall(r"\b\w+\.(\w+) == |== \w+\.(\w+)|(\w+)\.equals\(\w+\.|equals\((\w+),", match[0]),
    )
    compared = ", ".join(dict.fromkeys("".join(field) for field in fields if "".join(field) != "getClass"))
    lines = ["@Override", "public int hashCode() {", f"{margin}return Objects.hash({compared});", "}"]
    return "".join([match[0], "\n", *(f"{margin}{line}\n" for line in lines)])


TRAPS = (
    Trap(r"""([\w.]+(?:\(\))?) == ("[^"]*")""", r"\2.equals(\1)", "`==` compares identity, not text."),
    Trap(r"""([\w.]+(?:\(\))?) != ("[^"]*")""", r"!\2.equals(\1)", "`!=` compares identity, not text."),
    Trap(
        r"for \((?:final )?[\w<>]+ (\w+) : (\w+)\)"
        r"\s*(\{)?\s*if \((.+?)\)\s*(\{)?\s*\2\.remove\(\1\);(?(5)\s*\})(?(3)\s*\})",
        r"\2.removeIf(\1 -> \4);",
        "A collection cannot be changed in a loop over it.",
    ),
    Trap(r"""\.split\("([.|])"\)""", r'.split("\\\\\1")', "`split` takes a pattern."),
    Trap(
        r"(?m)^(\s*)(\w+)(\.(?:trim|strip|replace\w*|to(?:Lower|Upper)Case)\(.*\);)$",
        r"\1\2 = \2\3",
        "A string cannot change, so the result has to be kept.",
    ),
    Trap(
        r"(\bfor \(int (\w+) = 0; \2 )<=( [\w.]+\.(?:length|size)(?:\(\))?;)",
        r"\1<\3",
        "The loop runs past the end.",
        "OutOfBounds",
    ),
    Trap(rf"({VALUE}) == (?!null|true|false|[A-Z])({VALUE})", r"\1.equals(\2)", "`==` compares identity, not value."),
    Trap(
        r"(?ms)^(?P<margin> +)public boolean equals\(Object (?!.*hashCode).*?^(?P=margin)\}\n",
        _with_hash_code,
        "Equal objects need equal hash codes.",
        needs="import java.util.Objects;",
        is_file_wide=True,
    ),
    Trap(
        rf"(?<= = )((?:Arrays\.asList|List\.of)\({ARGUMENTS}\))(?=;)",
        r"new ArrayList<>(\1)",
        "That list cannot be changed.",
        "UnsupportedOperation",
        "import java.util.ArrayList;",
        True,
    ),
    Trap(
        r"\.get\((\w+)\)(?=;| [-+*<>])",
        r".getOrDefault(\1, 0)",
        "A key that is absent gives null.",
        r'intValue\(\)" because the return value of "java.util.\w*Map',
    ),
    Trap(r"\.remove\((\w+)\)", r".remove(Integer.valueOf(\1))", "`remove` takes an int for an index."),
    Trap(r"(?m)^(\s*)(\w+) = \2;", r"\1this.\2 = \2;", "The parameter hides the field.", is_file_wide=True),
    Trap(
        r"(?m)^(\s*)(\w+)(\.(?:add|subtract|multiply|setScale|plus\w+|minus\w+|concat)\(.*\);)$",
        r"\1\2 = \2\3",
        "That gives a new value, which has to be kept.",
    ),
    Trap(
        r"new BigDecimal\((?=[\d.]+\)|[a-z]\w*\))",
        "BigDecimal.valueOf(",
        "A double is inexact before it becomes a BigDecimal.",
    ),
    Trap(r"""\.replaceAll\((?="[.$|*+(]")""", ".replace(", "`replaceAll` takes a pattern."),
    Trap(
        r"new HashMap<",
        "new LinkedHashMap<",
        "A HashMap keeps no order.",
        r"[\[{].*, ",
        "import java.util.LinkedHashMap;",
    ),
    *WITH_BRACES,
    *TYPED_ARITHMETIC,
)
