"""Traps in JavaScript and TypeScript."""

from copilot.assist.fix.traps.trap import ARGUMENTS, VALUE, WITH_BRACES, Trap

TRAPS = (
    Trap(
        r"(?s)([\w.]+)\.forEach\(async \(?(\w+)\)? => (\{(?:[^{}]|\{[^{}]*\})*\})\);?",
        r"for (const \2 of \1) \3",
        "`forEach` does not wait for an async function.",
    ),
    Trap(
        r"(?:(?<=return )|(?<= = ))([\w.]+\.map\(async .*\))(?=;)",
        r"await Promise.all(\1)",
        "`map` with an async function gives promises.",
        "Promise",
    ),
    Trap(r"\.sort\(\)", ".sort((a, b) => a - b)", "`sort` compares numbers as text."),
    Trap(
        r"\.map\(parseInt\)",
        ".map((text) => parseInt(text, 10))",
        "`map` passes the index, which `parseInt` takes for the base.",
    ),
    Trap(
        r"Object\.assign\((?=\w*(?i:default|base)\w*,)",
        "Object.assign({}, ",
        "`Object.assign` changes its first argument.",
    ),
    Trap(
        r"(?m)^((?:export )?const \w+ = /.+/[a-z]*)g(?=[a-z]*;?$)",
        r"\1",
        "A pattern with `g` remembers where it last matched.",
    ),
    Trap(r"""\.replace\((?=["'])""", ".replaceAll(", "`replace` with a string replaces only the first."),
    Trap(r"\bfor \(var ", "for (let ", "With `var`, every closure shares the loop's variable."),
    Trap(r"(\bif \([\w.]+) = (?=[^=]+\))", r"\1 === ", "`=` assigns, and `===` compares."),
    Trap(r"(\bfor \((?:let|var) (\w+) = 0; \2 )<=( [\w.]+\.length;)", r"\1<\3", "The loop runs past the end."),
    Trap(
        r"((?:new )?Array\((\w+)\))\.fill\((\[\]|\{\})\)",
        r"Array.from({ length: \2 }, () => (\3))",
        "`fill` puts the same object everywhere.",
    ),
    Trap(r"([\w.]+) ===? NaN", r"Number.isNaN(\1)", "Nothing equals NaN."),
    Trap(r"(?<=\w) \|\| (?=(?:[1-9]\d*|true)[;,)\s])", " ?? ", "`||` also replaces 0 and false.", r"\b(?:0|false)\b"),
    Trap(rf"((?:new Date|Date\.UTC)\([^,()\n]+, )({VALUE})(?=,)", r"\1\2 - 1", "Months count from zero."),
    Trap(r"(\.get(?:UTC)?Month\(\))(?! \+ 1)(?=[)},;])", r"\1 + 1", "Months count from zero."),
    Trap(r"(\.get(?:UTC)?)Day\(\)", r"\1Date()", "`getDay` is the day of the week."),
    Trap(
        r"(?s)(for \(let (\w+) = 0;[^\n]*\+\+\).*?\.splice\(\2)(?=, 1\))",
        r"\1--",
        "Removing an item moves the next into its place.",
    ),
    Trap(
        r"(\.(?:map|filter|forEach|find|some|every|sort|then|on)\((?:['\"]\w+['\"], )?|setTimeout\()"
        r"((?!console\b)([a-z][\w.]*)\.\w+)(?=[,)])",
        r"\1\2.bind(\3)",
        "A method that is passed on loses its `this`.",
    ),
    Trap(
        r"(?s)(?<=[(,] |.\()function ?(\([^()]*\)) (?=\{[^{}]*\bthis\b)",
        r"\1 => ",
        "A `function` has a `this` of its own.",
    ),
    Trap(r"(\bfor \((?:const|let|var) \w+) in ", r"\1 of ", "`in` gives the indexes, and `of` the items."),
    Trap(
        rf"\.indexOf(\({ARGUMENTS}\))(?: > 0|(?=\)|;| &&| \?))",
        r".includes\1",
        "`indexOf` gives 0 for the first, and -1 for none.",
    ),
    Trap(
        r"(?<![\w.\])])(?!this\.sort)((?:this\.)?[a-z]\w*)(?=\.(?:sort|reverse)\()(?<=\w)",
        r"[...\1]",
        "`sort` and `reverse` change the array itself.",
    ),
    Trap(
        r"(\.sort\(\((\w+), (\w+)\) => \2[\w.]*) > (\3[\w.]*\))",
        r"\1 - \4",
        "A comparison for `sort` has to give a number.",
    ),
    Trap(
        r"(\.sort\(\((\w+), (\w+)\) => )(\2[\w.]*) < (\3[\w.]*)\)",
        r"\1\5 - \4)",
        "A comparison for `sort` has to give a number.",
    ),
    Trap(
        r"(\.(?:map|filter|find|some|every|reduce|then)\([^=\n]+=> \{\s*+)(?!return\b)([^;{}\n]+;?\s*\})",
        r"\1return \2",
        "A function in braces needs its `return`.",
    ),
    Trap(
        rf"(\.reduce\(\(\w+, \w+\) => (?:[^(),\n]|\({ARGUMENTS}\))+)\)",
        r"\1, 0)",
        "Without a start, `reduce` begins with the first item.",
    ),
    Trap(
        r"(?<= = )(?:\{ \.\.\.([\w.]+) \}|\[\.\.\.([\w.]+)\]|Object\.assign\(\{\}, ([\w.]+)\))(?=;)",
        r"structuredClone(\1\2\3)",
        "A shallow copy shares what is inside it.",
    ),
    Trap(
        r"(?s)(\basync\b.*\btry \{[^{}]*\breturn )(?!await\b)(?=[\w.]+\()",
        r"\1await ",
        "Without `await`, the rejection gets past the `catch`.",
    ),
    Trap(r"(\.replace\(/(?:[^/\\\n]|\\.)+/[imsu]*)(?=,)", r"\1g", "Without `g`, only the first is replaced."),
    Trap(r"(?<=\w)\.splice\((?=[^,()\n]+(?:, [^,()\n]+)?\))", ".slice(", "`splice` removes what `slice` would copy."),
    Trap(
        r"(?m)^(\s*)(\w+)(\.(?:trim|replace\w*|to(?:Lower|Upper)Case|concat|filter)\(.*\);)$",
        r"\1\2 = \2\3",
        "That gives a new value, which has to be kept.",
    ),
    Trap(
        r"Math\.(?:floor|trunc)\((?=[\w.()]+ \* 10+\))",
        "Math.round(",
        "A float may fall just short of the whole number.",
    ),
    Trap(
        rf"(\+= |\b(?:sum|total|acc) \+ )(?!Number\()({VALUE})(?=[;,)])",
        r"\1Number(\2)",
        "`+` joins text instead of adding it.",
        r"'0?\d+'",
    ),
    Trap(r"\bif \(!([\w.]+)\)", r"if (\1 == null)", "0 and empty text are false too.", r"\b(?:0|false)\b"),
    Trap(r"(?<=[\w)]) ([=!])= (?!null)", r" \1== ", "`==` converts what it compares."),
    *WITH_BRACES,
)
