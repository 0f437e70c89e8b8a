"""Traps in Go."""

import re

from copilot.assist.fix.traps.trap import VALUE, Trap


def _exported(match: re.Match[str]) -> str:
    code = match[0]
    types = "|".join(re.findall(r"(?m)(?:\bvar \w+ (?:\[\])?|&|\()(\w+)(?:\{|$)", code))
    bodies = re.findall(rf"(?ms)^type (?:{types}) struct \{{\n(.*?)^\}}", code)
    fields = re.findall(r"(?m)^\t([a-z]\w*) .*`json:", code) or re.findall(r"(?m)^\t([a-z]\w*) ", "".join(bodies))
    for field in fields:
        code = re.sub(
            rf"(?m)(?<=^\t){field}(?= +[\w\[*])|(?<=\w\.){field}\b(?!\()|(?<=[{{ \t]){field}(?=: )",
            field[0].upper() + field[1:],
            code,
        )
    return code


TRAPS = (
    Trap(
        r"for _, (\w+) := range ([\w.]+) \{(\s+)\1(\.\w+ [-+*/]?= )",
        r"for i := range \2 {\3\1 := &\2[i]\3\1\4",
        "`range` gives a copy of each element.",
    ),
    Trap(
        r"(?s)^func \((\w+) (\w+)\)(?=.*[\n{]\s+\1\.\w+(?: [-+*/]?= |\+\+|--))",
        r"func (\1 *\2)",
        "A method with a value receiver changes a copy.",
    ),
    Trap(
        r"\bvar (\w+) (map\[\w+\]\S+)(?=\n)",
        r"\1 := \2{}",
        "A map has to be made before it is written to.",
        "nil map",
    ),
    Trap(
        r"(?s)\A(.*?\n\t(\w+) +(map\[\w+\]\S+)\n(?!.*\.\2 == nil).*?\n)(\t+)(?=(\w+\.\2)\[[^\n]*\](?: [-+]?= |\+\+))",
        r"\1\4if \5 == nil {\n\4\t\5 = \3{}\n\4}\n\4",
        "A map has to be made before it is written to.",
        "nil map",
        is_file_wide=True,
    ),
    Trap(
        r"(?s)(\b(\w+) := make\(chan (?!.*close\(\2\)).*?\n(\t)go func\(\) \{\n)(?=.*\b\2 <- )",
        r"\1\3\tdefer close(\2)\n",
        "A loop over a channel ends only when it is closed.",
        "deadlock",
    ),
    Trap(
        r"(?s)(\b(\w+)\.Add\((?!.*\2\.Done).*?\n(\t+)go func\([^\n]*\{\n)",
        r"\1\3\tdefer \2.Done()\n",
        "Each goroutine has to tell the WaitGroup that it is done.",
        "deadlock",
    ),
    Trap(
        r"(?m)^(\t+)((\w[\w.]*)\.(R?)Lock\(\)\n)(?!(?s:.*)\3\.R?Unlock)",
        r"\1\2\1defer \3.\4Unlock()\n",
        "The lock is never released.",
        "deadlock",
    ),
    Trap(
        r'(?<=`json:")[a-z\d]+(?:[A-Z][a-z\d]+)+(?=[",])',
        lambda tag: re.sub("[A-Z]", r"_\g<0>", tag[0]).lower(),
        "A tag has to be spelt as the data spells it.",
    ),
    Trap(r"(\bfor (\w+) := 0; \2 )<=( len\([\w.]+\);)", r"\1<\3", "The loop runs past the end.", "out of range"),
    Trap(
        r"(?s)\A.*\bjson\.(?:Unm|M)arshal.*",
        _exported,
        "JSON sees only the fields that begin with a capital.",
        is_file_wide=True,
    ),
    Trap(
        r"(?s)(\n\t(?:var (\w+) |(\w+) := ).*?\n\t\t+(?:\2|\3)) := ",
        r"\1 = ",
        "`:=` makes a new variable, which hides the outer one.",
    ),
    Trap(
        r"(?s)(for \w+, (\w+) := range [^\n]+\{\n)(\t++)(?!\2 := )(?=.*(?:&\2\b|func\(\)))",
        r"\1\3\2 := \2\n\3",
        "Every turn of the loop shares its variable.",
    ),
    Trap(
        r"(?s)((\w+) := make\(\[\][\w.*]+, )(?!0\b)(?=[^,\n]+\)\n.*append\(\2,)",
        r"\g<1>0, ",
        "That slice is full of zeros already.",
    ),
    Trap(
        r"(?<=[=n] append\()(\w+)(?=, )",
        r"\1[:len(\1):len(\1)]",
        "`append` may write into the array of the slice that it is given.",
    ),
    Trap(
        rf"float64\(({VALUE}) ?/ ?({VALUE}|\d+)\)",
        r"float64(\1) / float64(\2)",
        "Dividing integers drops the fraction.",
    ),
    Trap(r"(fmt\.Errorf\(\".*)%[vs](\",.* err\))", r"\1%w\2", "Only `%w` keeps the error for `errors.Is`."),
    Trap(
        r"strings\.TrimLeft\((?=.*\"\S\S+\"\))",
        "strings.TrimPrefix(",
        "`TrimLeft` takes a set of letters, not a beginning.",
    ),
    Trap(
        r"strings\.TrimRight\((?=.*\"\S\S+\"\))",
        "strings.TrimSuffix(",
        "`TrimRight` takes a set of letters, not an ending.",
    ),
    Trap(r"(?<=\")(?:YYYY-MM-DD|yyyy-MM-dd|2006-02-01)", "2006-01-02", "A layout spells out Go's reference date."),
)
