"""Go: declarations, conversions and errors."""

import re
from collections.abc import Iterator

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import Cure, cured, edited, margin, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import enclosing_function
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.symbols import Symbols

_WIDENING = (
    r"cannot use ([\w.]+(?:\([\w.]*\))?) \((?:variable|value) of type (?:int|int32|float32)\) as (?:type )?(float64"
    r"|int64)"
)
_CURES = (
    Cure(
        r'imported and not used: "(\S+)"|"(\S+)" imported (?:as \w+ )?and not used',
        r'^\s*(?:import )?(?:\w+ )?"<1><2>".*',
        "",
        "`<1><2>` is imported and not used.",
    ),
    Cure(r"no new variables on left side of :=", r":=", "=", "It is declared already."),
    Cure(
        r"undefined: (\w+)$",
        r"^(\s*(?:if |for )?(?:\w+, )*<1>(?:, \w+)* )=(?!=)(?!.*\b<1>\b)",
        r"\1:=",
        "`<1>` is new, so it needs `:=`.",
    ),
    Cure(
        r"(?:^(\w+) declared (?:but|and) not used|not used: (\w+))",
        r"(?<=for )<1><2>(?=, \w+ := range)|(?<=, )(?!err\b)<1><2>(?= := )",
        "_",
        "`<1><2>` is never used.",
    ),
    Cure(
        r"(?:^(\w+) declared (?:but|and) not used|not used: (\w+))",
        r"^\s*(?:<1><2> := (?:len\(\w+\)|[^({]*)|var <1><2> [^({]*)$",
        "",
        "`<1><2>` is never used.",
    ),
    Cure(
        r"unexpected newline.*(?:comma|,)|missing ',' before newline",
        r"(?<=[^\s,])(\s*//.*)?$",
        r",\1",
        "A comma is missing at the end of the line.",
    ),
    Cure(
        r"cannot use (\S+) \((?:variable|value) of type (?:\[\]byte|string)\) as (?:type )?(string|\[\]byte)",
        r"(?<![\w.])<1>(?![\w.(])",
        "<2>(<1>)",
        "`<1>` has to be converted to <2>.",
    ),
    Cure(
        r"cannot use (\S+) \((?:variable|value) of type (?:int64|int32|uint\d*|int)\)"
        r" as (?:type )?(int|time\.Duration)\b",
        r"(?<![\w.])<1>(?![\w.(])",
        "<2>(<1>)",
        "`<1>` has to be converted to <2>.",
    ),
    Cure(
        r"cannot use (\w+) \(variable of type \[\](\S+)\) as (?:type )?\2 (?:value )?in argument",
        r"\b<1>(?=\))",
        "<1>...",
        "A slice is spread with `...`.",
    ),
    Cure(
        r"cannot use (\w+) \(variable of type \*([\w.]+)\) as (?:type )?\2\b",
        r"(?<=[(, ])<1>(?=[,)]|$)",
        "*<1>",
        "It takes the value, not the pointer.",
    ),
    Cure(
        r"operation: .* \+ ([\w.]+) \(mismatched types (?:untyped )?string and int\)",
        r"(\+ *)<1>\b",
        r"\1strconv.Itoa(<1>)",
        "A number has to be made text.",
    ),
    Cure(r"non-declaration statement outside", r"^(\w+) := ", r"var \1 = ", "Outside a function it needs `var`."),
    Cure(_WIDENING, r"(?<![\w.])<1>(?![\w.(])", "<2>(<1>)", "`<1>` has to be converted to <2>."),
    Cure(
        r"invalid operation: (.+) ([-+*/<>]=?) (.+) \(mismatched types (float64|int64) and int\)",
        r"(<2> *)<3>",
        r"\1<4>(<3>)",
        "`<3>` has to be converted to <4>.",
    ),
    Cure(
        r"invalid operation: (.+) ([-+*/<>]) (.+) \(mismatched types int and (float64|int64)\)",
        r"<1>( *<2>)",
        r"<4>(<1>)\1",
        "`<1>` has to be converted to <4>.",
    ),
    Cure(
        r"(append\((\w+),.*\)) (?:\(value of .*\) is|evaluated but) not used",
        r"^(\s*)append",
        r"\1<2> = append",
        "`append` returns the longer slice.",
    ),
    Cure(
        r"format %(\w) has arg .* of wrong type (?:untyped )?u?int",
        r"%<1>(?!.*%<1>)",
        "%d",
        "An integer is printed with %d.",
    ),
    Cure(r"format %(\w) has arg .* of wrong type string", r"%<1>(?!.*%<1>)", "%s", "A string is printed with %s."),
    Cure(
        r"Println call has possible (?:Printf )?formatting directive",
        r'Println\("(.*?)"',
        r'Printf("\1\\n"',
        "A format needs Printf.",
    ),
    Cure(
        r"cannot use (\w+) \(variable of type (?:struct )?([\w.]+)\) as (?:type )?\*\2",
        r"(?<=[(, ])<1>(?=[,)])",
        "&<1>",
        "It takes a pointer to `<1>`.",
    ),
)


def usual_go_cure(situation: Situation) -> Iterator[Fix]:
    if situation.said(r"\.go:\d"):
        yield from cured(situation, _CURES)
    for found, match in matching(situation, r"cannot use ([\w.]+)"):
        if "has pointer receiver" in found.message + found.detail:
            line = re.sub(rf"(?<![\w.&]){re.escape(match[1])}(?=[{{,)]|$)", r"&\g<0>", found.text, count=1)
            yield from edited(
                situation, "Only the pointer has those methods.", with_line(found.source, found.line, line)
            )
    for found, _ in matching(situation, "not enough (?:return values|arguments to return)"):
        if shape := re.search(r"have \((.*)\)\s+want \((.+), error\)", found.detail):
            zeros = "".join(f"{_zero(kind)}, " for kind in shape[2].split(", "))
            line = found.text.replace("return ", f"return {zeros}") if shape[1] == "error" else f"{found.text}, nil"
            yield from edited(
                situation, "The function also returns an error.", with_line(found.source, found.line, line)
            )


def go_map_not_made(situation: Situation) -> Iterator[Fix]:
    written = [re.findall(r"\.(\w+)\[", found.text) for found, _ in matching(situation, "entry in nil map")]
    for field in (names[0] for names in written if names):
        for source in Symbols.of(situation, "go").naming(field):
            text = _with_map_made(source.text, field)
            yield from edited(situation, f"The map `{field}` is never made.", {source: text}, needs_proof=True)


def _with_map_made(text: str, field: str) -> str:
    held = re.search(rf"type (\w+) struct ?\{{[^}}]*?\b{field} +(map\[\w+\][\w.*\[\]]+(?:\{{\}})?)", text)
    if not held:
        return text
    literal = re.compile(rf"(?<![\w\]])({held[1]}\{{)(?![^}}]*\b{field}:)(\s*)(\}})?")
    entry = f"{field}: {held[2]}{{}}"
    return literal.sub(lambda made: f"{made[1]}{made[2]}{entry}{made[3] or ',' + (made[2] or ' ')}", text)


def go_error_not_taken(situation: Situation) -> Iterator[Fix]:
    """The error is passed on, never dropped, so the function has to return one."""
    for found, _ in matching(situation, r"assignment mismatch: 1 variable but .* returns 2 values")[:1]:
        function = enclosing_function(found.source.lines, found.line)
        results = (
            re.search(r"\) \(?((?:[\w.*\[\]]+, )*)error\)? \{$", found.source.lines[function.start])
            if function
            else None
        )
        if results and " := " in found.text:
            zeros = "".join(f"{_zero(kind)}, " for kind in results[1].split(", ")[:-1])
            check = [margin(found.text) + line for line in ("if err != nil {", f"\treturn {zeros}err", "}")]
            changes = with_line(found.source, found.line, found.text.replace(" := ", ", err := ", 1), *check)
            yield from edited(situation, "The call also returns an error.", changes)


def _zero(kind: str) -> str:
    if re.fullmatch(r"u?int\d*|float\d+|byte|rune", kind):
        return "0"
    return {"string": '""', "bool": "false"}.get(kind) or (
        "nil" if kind.startswith(("*", "[]", "map[")) else f"{kind}{{}}"
    )
