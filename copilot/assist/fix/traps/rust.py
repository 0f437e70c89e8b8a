"""Traps in Rust."""

from copilot.assist.fix.traps.trap import VALUE, Trap

TRAPS = (
    Trap(
        r"(?m)^( *)(\w+)\.dedup\(\);\n *(\2\.sort\w*\(\);)",
        r"\1\3\n\1\2.dedup();",
        "`dedup` joins only neighbours, so sorting comes first.",
    ),
    Trap(
        r"(?ms)\A(?!.*\.sort)(.*?^( *))(?=(\w+)\.dedup\(\);)",
        r"\1\3.sort();\n\2",
        "`dedup` joins only neighbours, so sorting comes first.",
    ),
    Trap(
        r"(?<!trim\(\))\.parse(?=::<|\(\))",
        ".trim().parse",
        "`parse` takes no spaces or newline around a number.",
        "Parse(?:Int|Float)Error|invalid digit",
    ),
    Trap(rf"\(({VALUE}) / ({VALUE})\) as (f\d\d)", r"\1 as \3 / \2 as \3", "Dividing integers drops the fraction."),
    Trap(
        r"(?s)(\b(\w+): &str\b.*?\b\2)\.len\(\)(?!.*\[)", r"\1.chars().count()", "`len` counts bytes, not characters."
    ),
    Trap(
        r"(?s)\A(.*?)&?\b(\w+)\[0?\.\.(\w+)\](?:\.to_(?:string|owned)\(\))?",
        lambda cut: (
            cut[1].replace(f"{cut[2]}.len()", f"{cut[2]}.chars().count()")
            + f"{cut[2]}.chars().take({cut[3]}).collect::<String>()"
        ),
        "A slice counts bytes, not characters.",
        "char boundary",
    ),
    Trap(r"""\.split\((["']) \1\)""", ".split_whitespace()", "Splitting at one space leaves empty words."),
    Trap(r"""\.split\((["'])\\n\1\)""", ".lines()", "Splitting at newlines leaves an empty last line."),
)
