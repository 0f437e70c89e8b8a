"""Traps in shell scripts. A script seldom has functions, so each is looked for in all of it."""

from copilot.assist.fix.traps.trap import Trap

_IN_A_SUBSHELL = "A loop after a pipe runs in a subshell, whose variables are lost."
TRAPS = (
    Trap(r"(?ms)^( *)cat (\S+) \| (while .*?^\1done)$", r"\1\3 < \2", _IN_A_SUBSHELL),
    Trap(r"(?ms)^( *)([^\s#][^\n]*?) \| (while .*?^\1done)$", r"\1\3 < <(\2)", _IN_A_SUBSHELL),
    Trap(
        r'(?<= )(?:\$[@*]|"\$\*")(?=[ ;\n])(?=[^"\n]*(?:"[^"\n]*"[^"\n]*)*\n)',
        '"$@"',
        'Only "$@" keeps each argument whole.',
    ),
    Trap(r"(\[\[? \S+) \\?> (\S+ \])", r"\1 -gt \2", "`>` does not compare numbers."),
    Trap(r"(\[\[? \S+) \\?< (\S+ \])", r"\1 -lt \2", "`<` does not compare numbers."),
    Trap(r"\bsort( -r)?(?= \| (?:head|tail)| \"|\)|\n)", r"sort -n\1", "`sort` compares numbers as text.", r"\d\d"),
    Trap(r"(?m)^((?:(?!\bsort\b).)*\| )uniq\b", r"\1sort | uniq", "`uniq` joins only neighbours."),
    Trap(
        r"(\bwhile (?:IFS=\S* )?read (?:-r )?(\w+)[\w ]*); do",
        r'\1 || [ -n "$\2" ]; do',
        "`read` fails on a last line that has no newline.",
    ),
    Trap(r"\bwhile read (?!-)", "while IFS= read -r ", "A plain `read` drops backslashes and spaces."),
    Trap(
        r"""(?<=[ =])'([^'"\n]*\$\{?[A-Za-z_][^'"\n]*)'""",
        r'"\1"',
        "Single quotes keep a variable from being expanded.",
        r"\$",
    ),
)
