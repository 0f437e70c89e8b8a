"""Traps in Python."""

import re

from copilot.assist.fix.traps.trap import ARGUMENTS, VALUE, Trap


def _calling_super(match: re.Match[str]) -> str:
    """With the parameters that the base class takes, or else those that this one does not keep."""
    own, base = re.findall(r"(?:^|,) *(\w+)", match["parameters"])[1:], re.escape(match["base"])
    inherited = re.search(rf"(?s)class {base}\b.*?def __init__\(self,?(.*?)\):", match.string)
    taken = (
        re.findall(r"(?:^|,) *(\w+)", inherited[1])
        if inherited
        else [one for one in own if f"self.{one} =" not in match["body"]]
    )
    passed = ", ".join(name for name in taken if name in own)
    return f"{match['head']}{match['margin']}super().__init__({passed})\n{match['body']}"


def _binding(match: re.Match[str]) -> str:
    return f"{match['head']}{'' if match['head'].endswith('lambda') else ','} {match['name']}={match['name']}"


_BINDS_LATE = "A lambda sees only the last value of the loop's variable."
TRAPS = (
    Trap(
        r"(?m)^( *)(def .*\b(\w+)(?:: [\w\[\], ]+)? ?= ?)(\[\]|\{\}|set\(\))(.*:\n(?: *\"{3}.*\"{3}\n)?)",
        r"\1\2None\5\1    if \3 is None:\n\1        \3 = \4\n",
        "A default value is made once, and shared by every call.",
    ),
    Trap(r"(?<=return )([\w.]+)\.sort\(\)", r"sorted(\1)", "`sort` returns None."),
    Trap(r"(?<=return )([\w.]+)\.sort\((?=\w)", r"sorted(\1, ", "`sort` returns None."),
    Trap(
        r"(?m)^( *)([\w.]+) = \2(\.(?:sort|append|extend|reverse|update)\()",
        r"\1\2\3",
        "That method changes it in place, and returns None.",
    ),
    Trap(
        r"(?m)^( *)(\w+)(\.(?:[lr]?strip|replace|lower|upper)\(.*\))$",
        r"\1\2 = \2\3",
        "A string cannot change, so the result has to be kept.",
    ),
    Trap(r"""\bis (?=["'\d])""", "== ", "`is` compares identity, not value."),
    Trap(r"\[(\[[^\[\]]+\] \* [\w.]+)\] \* ([\w.]+)", r"[\1 for _ in range(\2)]", "Every row is the same list."),
    Trap(
        r"(for (\w+) in )([\w.]+)(:\n(?:.*\n){0,3}?.*\3\.remove\(\2\))",
        r"\1list(\3)\4",
        "Removing from a list skips the next item of a loop over it.",
    ),
    Trap(
        r"""\.rstrip\((["']\.\w{2,}["'])\)""",
        r".removesuffix(\1)",
        "`rstrip` takes a set of letters, not an ending.",
    ),
    Trap(
        r"""\.lstrip\((["']\w{2,}[\W_]+["'])\)""",
        r".removeprefix(\1)",
        "`lstrip` takes a set of letters, not a beginning.",
    ),
    Trap(r"(?P<head>lambda[\w, ]*)(?=:.*\b(?P<name>\w+)\b.* for (?P=name) in )", _binding, _BINDS_LATE),
    Trap(
        r"(?P<head>for (?:\w+, )?(?P<name>\w+) in .*:\n(?: .*\n)*? .*lambda[\w, ]*)(?=:.*\b(?P=name)\b)",
        _binding,
        _BINDS_LATE,
    ),
    Trap(
        r"""(?m)(?<=return )(?=(["'])[^"'\n]*\{[a-z_][\w.]*(?::[^}]*)?\}[^"'\n]*\1$)""",
        "f",
        "The string lacks its `f`.",
    ),
    Trap(
        r"(?s)\A(?!.*\bsort)(.*?\bgroupby\()([\w.]+), (?:key=)?((?:[^()\n]|\([^()]*\))+)\)",
        r"\1sorted(\2, key=\3), key=\3)",
        "`groupby` joins only neighbours, so its input has to be sorted.",
    ),
    Trap(r"\bDecimal\(([\d.]+\.\d+)\)", r'Decimal("\1")', "A float is inexact before it becomes a Decimal."),
    Trap(r"(\bdatetime\.)utcnow\(\)", r"\1now(timezone.utc)", "`utcnow` has no time zone.", "offset-naive"),
    Trap(
        r"""(strptime\(.*Z["']\))(?!\.replace)""",
        r"\1.replace(tzinfo=timezone.utc)",
        "A literal Z gives no time zone.",
        "offset-naive",
    ),
    Trap(
        r"(?m)^( *\w+ = )\((?=[^()\n]*(?:\(.*\))?[^()\n]* for )(.* in .*)\)$",
        r"\1[\2]",
        "A generator is empty after its first use.",
    ),
    Trap(
        rf"(?m)^( *\w+ = )((?:map|filter|zip|reversed|csv\.\w*[rR]eader)\({ARGUMENTS}\))$",
        r"\1list(\2)",
        "An iterator is empty after its first use.",
    ),
    Trap(
        r"\A( *def \w+\([^)]*?\b(\w+)\b.*:\n(?: *\"{3}.*\"{3}\n)?)(?!.*\2 = list)"
        r"(?=( +)(?s:.*(?:\bin |\()\2\b(?![.\[])){2})",
        r"\1\3\2 = list(\2)\n",
        "An iterator is empty after its first use.",
        r"ZeroDivision|empty|\b0\b|\[\]|has no len",
    ),
    Trap(
        rf"(subprocess\.(?:run|check_output|Popen)\((?!.*text=){ARGUMENTS})\)",
        r"\1, text=True)",
        "A program's output is bytes, unless text is asked for.",
        r"bytes|b['\"]",
    ),
    Trap(
        r"(?m)(?P<head>^class \w+\((?P<base>[\w.]+)\):\n(?:(?: .*)?\n)*? +def __init__\((?P<parameters>.*)\).*:\n"
        r"(?: +\"{3}.*\"{3}\n)?)"
        r"(?=(?P<margin> +))(?P<body>(?:(?P=margin)(?!.*__init__).*\n)++)(?!(?P=margin))",
        _calling_super,
        "The base class is never initialised.",
        "has no attribute",
        is_file_wide=True,
    ),
    Trap(
        r"(?m)^( +)(\w+)((?:: .+)? = (?:\[\]|\{\}|set\(\)))\n\n?((?:(?: .*)?\n)*?\1def __init__\(.*:\n)(?=( +))",
        r"\4\5self.\2\3\n",
        "A class's attribute is shared by all its instances.",
        is_file_wide=True,
    ),
    Trap(
        r"(?m)^( +)(\w+)((?:: .+)? = (?:\[\]|\{\}|set\(\)))\n(?=\n\1def (?!__init__))",
        r"\1def __init__(self):\n\1\1self.\2\3\n",
        "A class's attribute is shared by all its instances.",
        is_file_wide=True,
    ),
    Trap(
        r"(?m)^( *([\w.]+) = )([A-Za-z_][\w.]*)(?<!None)(?=\n(?:.*\n)*? *\2(?:\[.+\] = |\.(?:update|append|extend"
        r"|add|sort|pop|remove)\(| \+= \[))",
        r"\1\3.copy()",
        "Assignment shares a value; it does not copy it.",
    ),
    Trap(
        r"(?<= = )(?:([\w.]+)(?:\.copy\(\)|\[:\])|(?:dict|list|copy\.copy)\(([\w.]+)\))(?=\n)",
        r"copy.deepcopy(\1\2)",
        "A shallow copy shares what is inside it.",
        needs="import copy",
    ),
    Trap(
        r"dict\.fromkeys\(([\w.]+), (\[\]|\{\}|set\(\))\)", r"{key: \2 for key in \1}", "Every key has the same value."
    ),
    Trap(
        rf"\n( +)(?!print|super|log|self\.log)({VALUE}(?<=\))|[\w.]+\({ARGUMENTS}\))\n\Z",
        r"\n\1return \2\n",
        "The result is never returned.",
        "None",
    ),
    Trap(
        r"(?s)\A( *)(?!.*\breturn\b)(def .*\n\1(    )(\w+) = .*)\Z",
        r"\1\2\1\3return \4\n",
        "The result is never returned.",
        "None",
    ),
    Trap(
        r"(?m)^( +)(?!return)((?:func|fn|f)\(\*args, \*\*kw\w*\))$",
        r"\1return \2",
        "The wrapper drops the result.",
        "None",
        is_file_wide=True,
    ),
    Trap(
        r"(\n( +)(?:for|while) .*:\n(?:\2 .*\n)+?)\2    (return \w+\n)\Z",
        r"\1\2\3",
        "It returns after the loop's first turn.",
    ),
    Trap(r"(?m)^( *)(?=[A-Z]\w*(?:Error|Exception)\(.*\)$)", r"\1raise ", "The exception is made, but never raised."),
    Trap(
        r"(?m)^( *)([\w.]+)\[(.+?)\] \+= (.+)$",
        r"\1\2[\3] = \2.get(\3, 0) + \4",
        "A key has no value the first time.",
        "KeyError",
    ),
    Trap(
        r"(?m)^( *[\w.]+)\[(.+?)\]\.append\(",
        r"\1.setdefault(\2, []).append(",
        "A key has no list the first time.",
        "KeyError",
    ),
    Trap(
        r"(\bfor \w+, \w+ in [\w.]+)(?=:|\]|\}| if )",
        r"\1.items()",
        "A loop over a dict gives its keys alone.",
        "unpack",
    ),
    Trap(
        r"""(?m)^( *\w+, \w+ = .*\.split\((["'])[^,"']+\2)\)""",
        r"\1, 1)",
        "The value may hold the separator too.",
        "too many values",
    ),
    Trap(r"""\.split\((["']) \1\)""", ".split()", "Splitting at one space leaves empty words."),
    Trap(r"""\.split\((["'])\\n\1\)""", ".splitlines()", "Splitting at newlines leaves an empty last line."),
    Trap(
        r"""([\w.]+) == ("[^"]*"|'[^']*'|\d+) or ("[^"]*"|'[^']*'|\d+)(?=:|\n)""",
        r"\1 in (\2, \3)",
        "A value after `or` is always true.",
    ),
    Trap(
        r"(?<= = )([\w.]+) or (?=[1-9A-Z]|self\.|default)([\w.]+)(?=\n)",
        r"\2 if \1 is None else \1",
        "`or` also replaces 0, False and what is empty.",
        r"\b(?:0|False)\b",
    ),
    Trap(
        r"""(\.get\(["']\w+["'])\) or ([\w.]+)""",
        r"\1, \2)",
        "`or` also replaces 0, False and what is empty.",
        r"\b(?:0|False)\b",
    ),
    Trap(r"\bif not ([\w.]+):", r"if \1 is None:", "0 and what is empty are false too.", r"\b0\b|''|False"),
    Trap(r"(?<=[\w)])\.seconds\b", ".total_seconds()", "`seconds` leaves out whole days."),
    Trap(r"\bint\((?=[^()\n]*(?:\([^()\n]*\))? \* 10+\))", "round(", "`int` cuts off a float that falls just short."),
    Trap(r"(?<=[\w)]) \^ (?=[\w(])", " ** ", "`^` is exclusive or, and `**` a power."),
    Trap(r"\blist\(set\(([\w.]+)\)\)", r"list(dict.fromkeys(\1))", "A set loses the order."),
    Trap(
        r"\b(max|min|sorted)\(([\w.]+)\)",
        r'\1(\2, key=lambda text: [int(part) for part in text.split(".")])',
        "Versions are compared as text.",
        r"'\d+\.\d\d+[.']",
    ),
    Trap(r"\b(max|min|sorted)\(([\w.]+)\)", r"\1(\2, key=int)", "Numbers are compared as text.", r"'\d\d+'"),
    Trap(r"\bsorted\(([\w.]+)\)", r"sorted(\1, key=str.lower)", "Capitals sort before all small letters.", r"'[A-Z]"),
    Trap(
        r"(?m)^( *(\w+) = )0(?=\n(?:.*\n)*? *(?:if .* > \2:|\2 = max\())",
        r'\1float("-inf")',
        "Every value may be below zero.",
        r"-\d",
    ),
    Trap(r"(?<=%Y-)%M(?=-%d)|(?<=%d/)%M(?=/%Y)", "%m", "`%M` is the minute, and `%m` the month."),
    Trap(r"(?<=%H:)%m", "%M", "`%m` is the month, and `%M` the minute."),
    Trap(r"(?<=[(\[\"'>])\.([*+])(?=\)?(?:\\?[\]\"'<)}]).)", r".\1?", "`.*` takes as much as it can."),
    Trap(r"\.match\(", ".search(", "`match` looks only at the start.", "None"),
    Trap(r"\.match\(", ".fullmatch(", "`match` lets anything follow."),
    Trap(
        r"(\.(?:lower|upper|strip|keys|values|items|exists|is_\w+|isdigit))(?=[:,)\]\n]| [=!]=| and | or )",
        r"\1()",
        "The method is never called.",
    ),
    Trap(r"(?<=\w) =\+ ", " += ", "`=+` assigns, and `+=` adds."),
)
