"""Python that does not parse, or that raises an error with one usual cure."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from copilot.assist.fix.diagnostics import Diagnostic, matching
from copilot.assist.fix.editing import Cure, cured, edited, in_tests, margin, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import enclosing_function, indentation
from copilot.assist.fix.references import references
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.symbols import Symbols, without_strings

_OPERAND = r"[A-Za-z_][\w.]*(?:\[[^\]]*\]|\([^()]*\))*"
_STRING = r"""(?:"[^"]*"|'[^']*')"""
_REPLACED = {
    "xrange": "range",
    "raw_input": "input",
    "unicode": "str",
    "basestring": "str",
    "long": "int",
    "unichr": "chr",
    "true": "True",
    "false": "False",
    "null": "None",
    "iteritems": "items",
    "itervalues": "values",
    "iterkeys": "keys",
    "has_key": "__contains__",
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertItemsEqual": "assertCountEqual",
    "assertRegexpMatches": "assertRegex",
    "assertRaisesRegexp": "assertRaisesRegex",
    "getargspec": "getfullargspec",
    "clock": "perf_counter",
    "maxint": "maxsize",
    "letters": "ascii_letters",
    "encodestring": "encodebytes",
    "decodestring": "decodebytes",
    "isAlive": "is_alive",
    "SafeConfigParser": "ConfigParser",
    "getiterator": "iter",
    "getcwdu": "getcwd",
    "assertAlmostEquals": "assertAlmostEqual",
    "readfp": "read_file",
    "izip_longest": "zip_longest",
}
_CURES = (
    Cure(
        r"no attribute 'has_key'",
        rf"({_OPERAND})\.has_key\(([^()]+)\)",
        r"\2 in \1",
        "`has_key` is gone from Python 3.",
    ),
    *(
        Cure(rf"(?:name|attribute) '({old})'", r"\b<1>\b", new, f"In this Python, `{old}` is `{new}`.")
        for old, new in _REPLACED.items()
    ),
    Cure(
        r"object has no attribute 'next'",
        rf"(?<![\w.)\]])({_OPERAND})\.next\(\)",
        r"next(\1)",
        "Python 3 has `next()` for that.",
    ),
    Cure(r"NameError: name '(\w+)'", r"^(\s*except .+), *<1>:", r"\1 as <1>:", "An exception is named with `as`."),
    Cure(
        r"(?:Error|Exception)' object has no attribute 'message'",
        r"(?<![\w.])(e|ex|exc|err|error)\.message\b",
        r"str(\1)",
        "An exception's message is its `str()`.",
    ),
    Cure(
        r"Element' object has no attribute 'getchildren'",
        rf"(?<![\w.)\]])({_OPERAND})\.getchildren\(\)",
        r"list(\1)",
        "`getchildren` is gone.",
    ),
    Cure(
        r"module 'string' has no attribute 'maketrans'", r"\bstring(?=\.maketrans)", "str", "It belongs to `str` now."
    ),
    Cure(
        r"module 'numpy' has no attribute '(int|float|bool|object|str)'",
        r"\b(?:np|numpy)\.<1>\b",
        "<1>",
        "NumPy has dropped its alias for `<1>`.",
    ),
    Cure(
        r"'module' object is not callable",
        r"(?<![\w.])(glob|pprint|datetime|time|copy|random|tqdm)\(",
        r"\1.\1(",
        "That is the module, not its function.",
    ),
    Cure(
        r"parameters are of unsupported type|Incorrect number of bindings",
        r"(execute\(.*, \([\w.]+)\)\)",
        r"\1,))",
        "A tuple of one needs its comma.",
    ),
    Cure(r"invalid mode: '(?:rU|U)'", r"""(["'])r?U\1""", r"\1r\1", "The mode `U` is gone, and is the default."),
    Cure(r"'list' object has no attribute '(push|add)'", r"\.<1>\(", ".append(", "A list has `append`, not `<1>`."),
    Cure(r"'set' object has no attribute 'append'", r"\.append\(", ".add(", "A set has `add`, not `append`."),
    Cure(r"has no attribute 'length'", rf"({_OPERAND})\.length\b(?:\(\))?", r"len(\1)", "Python has `len()`."),
    Cure(
        r"module 'collections' has no attribute '([A-Z]\w+)'",
        r"collections\.<1>",
        "collections.abc.<1>",
        "`<1>` is in collections.abc.",
    ),
    Cure(
        r"module 'datetime' has no attribute '(\w+)'",
        r"(?<!\.)\bdatetime\.<1>\b",
        "datetime.datetime.<1>",
        "`<1>` belongs to the class, not the module.",
    ),
    Cure(
        r"type object 'datetime.datetime' has no attribute 'datetime'",
        r"datetime\.datetime\b",
        "datetime",
        "`datetime` is the class already.",
    ),
    Cure(r"'str' object has no attribute 'decode'", r"\.decode\([^()]*\)", "", "It is text already."),
    Cure(
        r"'dict_\w+' object (?:is not subscriptable|has no attribute 'sort')",
        rf"({_OPERAND}\.(?:keys|values|items)\(\))(?=\[)",
        r"list(\1)",
        "A dict's view is not a list.",
    ),
    Cure(
        r"'(map|filter|zip)'.* (?:has no len|is not subscriptable)|type '(?:map|filter|zip)' has no len",
        r"\b((?:map|filter|zip)\((?:[^()]|\([^()]*\))*\))",
        r"list(\1)",
        "That is an iterator, not a list.",
    ),
    Cure(
        r"changed size during iteration|mutated during iteration",
        r"^(\s*for .+? in )(.+):",
        r"\1list(\2):",
        "The loop changes what it loops over, so it needs a copy.",
    ),
    Cure(
        r'can only concatenate str \(not "(?:int|float)"\)',
        rf"({_STRING} *\+ *)(?!str\(|repr\()({_OPERAND})(?= *(?:[+),]|$))",
        r"\1str(\2)",
        "A number needs `str()` to be joined to text.",
    ),
    Cure(
        r"sequence item \d+: expected str instance, (?:int|float)",
        r"\.join\(([\w.]+)\)",
        r".join(map(str, \1))",
        "`join` takes only strings.",
    ),
    Cure(
        r"must be encoded before hashing",
        r"\b(md5|sha\w+|update)\(([\w.]+)\)",
        r"\1(\2.encode())",
        "A hash takes bytes.",
    ),
    Cure(
        r"'float' object cannot be interpreted as an integer|indices must be integers.* not float",
        r"(?<=[\w) ])/(?=[\w( ])",
        "//",
        "`/` gives a float, and `//` an integer.",
    ),
    Cure(
        r"the JSON object must be str.* not (?:TextIO|Buffered)",
        r"json\.loads\(",
        "json.load(",
        "A file is read with `json.load`.",
    ),
    Cure(
        r"'str' object has no attribute 'read'",
        r"json\.load\((?=(?:text|raw|line|body|content|\S+\.read))",
        "json.loads(",
        "Text is read with `json.loads`.",
    ),
    Cure(
        r"load\(\) missing 1 required positional argument: 'Loader'",
        r"yaml\.load\(",
        "yaml.safe_load(",
        "`yaml.load` needs a loader now.",
    ),
)
# For a line that does not parse. Whichever makes the file parse further is taken.
_MENDS = (
    (r"^(\s*)print\s+(?!\()(.+?),?$", r"\1print(\2)"),
    (r"^(\s*except [\w.()\s,]+?), *([a-z]\w*):", r"\1 as \2:"),
    (r"^(\s*except )([\w.]+(?:, *[\w.]+)+)( as \w+)?:", r"\1(\2)\3:"),
    (r"^(\s*raise \w+), *(.+)$", r"\1(\2)"),
    (r"^(\s*)else? ?if\b", r"\1elif"),
    (r"^(\s*(?:async )?(?:if|elif|else|for|while|def|class|try|except|finally|with)\b[^#]*?);?(\s*#.*)?$", r"\1:\2"),
    (r"^(\s*(?:if|elif|while|assert)\b.*?[\w)\]] *)=( *[^=])", r"\1==\2"),
    (r"<>|!==", "!="),
    (r"""(?<![\w"'])(?=["'](?:[A-Z]:)?[^"']*\\[UNx])""", "r"),
    (r"""\bf'([^'"]*\{[^'"{}]*'[^"]*\}[^'"]*)'""", r'f"\1"'),
    (r'''\bf"([^'"]*\{[^'"{}]*"[^']*\}[^'"]*)"''', r"f'\1'"),
    (r"===", "=="),
    (r" && ", " and "),
    (r" \|\| ", " or "),
    (r"(\w)\+\+;?$", r"\1 += 1"),
    (r"[“”]", '"'),
    (r"[‘’]", "'"),
    ("[\xa0\u200b]", " "),
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def usual_python_cure(situation: Situation) -> Iterator[Fix]:
    if situation.said(r"Error\b"):
        yield from cured(situation, _CURES)


def _syntax_error(lines: Sequence[str]) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines) + "\n")
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError):
        return SyntaxError()
    return None


def python_syntax(situation: Situation) -> Iterator[Fix]:
    if not situation.said(r"\b(?:Syntax|Indentation|Tab)Error"):
        return
    for source in [place.source for place in references(situation) if place.source.language == "python"][:1]:
        if not (error := _syntax_error(source.lines)) or not error.lineno:
            return
        at = min(error.lineno, len(source.lines)) - 1
        for lines in _mended(list(source.lines), at, error.msg):
            after = _syntax_error(lines)
            if not after or (after.lineno or 0) > error.lineno + (0 if after.msg == error.msg else 1):
                yield from edited(situation, f"{source.path.name}, line {error.lineno}: {error.msg}.", {source: lines})


def _mended(lines: list[str], at: int, message: str) -> Iterator[list[str]]:
    def changed(index: int, line: str) -> list[str]:
        return [*lines[:index], line, *lines[index + 1 :]]

    if "indent" in message or "tabs" in message:
        yield from _reindented(lines, at, message)
    elif unclosed := re.match(r"'(.)' was never closed", message):
        end = next(
            (index for index in range(at + 1, len(lines)) if indentation(lines[index]) <= indentation(lines[at])),
            len(lines),
        )
        yield changed(end - 1, re.sub(r"(:?)(\s+#.*)?$", rf"{_CLOSERS[unclosed[1]]}\1\2", lines[end - 1], count=1))
        yield [*lines[:end], margin(lines[at]) + _CLOSERS[unclosed[1]], *lines[end:]]
    elif unmatched := re.match(r"unmatched '([)\]}])'", message):
        yield changed(at, "".join(lines[at].rsplit(unmatched[1], 1)))
    elif crossed := re.match(r"closing parenthesis '(.)' does not match opening parenthesis '(.)'", message):
        for text in (_CLOSERS[crossed[2]], _CLOSERS[crossed[2]] + crossed[1]):
            yield changed(at, text.join(lines[at].rsplit(crossed[1], 1)))
    elif "unterminated string" in message:
        quote = '"' if lines[at].count('"') % 2 else "'"
        opened = without_strings(lines[at]).rpartition(quote)[0]
        depth = sum(map(opened.count, "([{")) - sum(map(opened.count, ")]}"))
        yield changed(at, re.sub(rf"([)\]}}]{{0,{depth}}}[,:]?)$", rf"{quote}\1", lines[at], count=1))
    else:
        if "comma" in message or re.match(r"\s*(?:['\"]|\w+=)", lines[at]):
            yield from (
                changed(index, f"{lines[index]},") for index in (at, at - 1) if re.search(r"[\w'\")\]}]$", lines[index])
            )
        yield from (changed(at, line) for old, new in _MENDS if (line := re.sub(old, new, lines[at])) != lines[at])


def _reindented(lines: list[str], at: int, message: str) -> Iterator[list[str]]:
    """Only where the line can belong to one block alone, since another block would be another program."""
    if any("\t" in margin(line) for line in lines):
        for width in (4, 8, 2):
            yield [margin(line).expandtabs(width) + line.lstrip() for line in lines]
    above = [line for line in lines[:at] if line.strip() and not line.lstrip().startswith("#")]
    depth = indentation(above[-1]) if above else 0
    if "unindent" in message:
        levels = {indentation(line) for line in above[-50:] if indentation(line) <= depth}
        distances = sorted((abs(level - indentation(lines[at])), level) for level in levels)
        following = next((indentation(line) for line in lines[at + 1 :] if line.strip()), 0)
        is_tie = len(distances) > 1 and distances[0][0] == distances[1][0]
        depth = (depth if following == depth else -1) if is_tie else distances[0][1]
    elif "expected an indented" in message:
        depth += 4
    if depth >= 0:
        yield [*lines[:at], " " * depth + lines[at].lstrip(), *lines[at + 1 :]]


def self_forgotten(situation: Situation) -> Iterator[Fix]:
    for _, match in matching(situation, r"(\w+)\(\) takes (\d+) positional arguments? but (\d+) (?:was|were) given"):
        for place in (
            Symbols.of(situation, "python").definitions(match[1]) if int(match[3]) == int(match[2]) + 1 else ()
        ):
            if place.line and margin(place.text) and not re.search(r"\((?:self|cls)\b", place.text):
                line = re.sub(r"\((\s*\))?", lambda opening: "(self)" if opening[1] else "(self, ", place.text, count=1)
                yield from edited(
                    situation, f"The method `{match[1]}` lacks `self`.", with_line(place.source, place.line, line)
                )
    for found, match in matching(situation, r"NameError: name '(\w+)' is not defined"):
        is_member = re.search(rf"(?m)self\.{match[1]}\b[^=\n]*=[^=]|^\s+def {match[1]}\(self", found.source.text)
        if is_member and "self" in _header(found):
            line = re.sub(rf"(?<![\w.]){match[1]}\b(?!=[^=])", f"self.{match[1]}", found.text)
            yield from edited(situation, f"`{match[1]}` belongs to `self`.", with_line(found.source, found.line, line))


def _header(found: Diagnostic) -> str:
    function = enclosing_function(found.source.lines, found.line)
    return found.source.lines[function.start] if function else ""


def assigned_without_global(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"UnboundLocalError: .*variable '(\w+)'"):
        lines, function = found.source.lines, enclosing_function(found.source.lines, found.line)
        later = lines[found.line : function.stop] if function else ()
        if not function or not any(re.match(rf"\s*{match[1]} *[-+*/|]?=(?!=)", line) for line in later):
            continue
        outer = [line for line in lines[: function.start] if re.match(rf"\s*{match[1]}\b *(?::.+)?= ", line)]
        start = function.start + 1 + bool(re.fullmatch(r'\s*""".*"""', lines[function.start + 1]))
        if outer:
            keyword = "nonlocal" if margin(outer[-1]) and margin(lines[function.start]) else "global"
            declared = f"{margin(lines[start])}{keyword} {match[1]}"
            yield from edited(
                situation,
                f"Assigning `{match[1]}` makes it local.",
                with_line(found.source, start, declared, lines[start]),
            )


def text_encoding(situation: Situation) -> Iterator[Fix]:
    """Only where the error proves the encoding. Latin-1 would read anything, rightly or not."""
    has_mark = situation.said(r"Unexpected UTF-8 BOM|\\ufeff") or _first_column_is_marked(situation)
    if not (has_mark or situation.said(r"'(?:ascii|charmap)' codec can't (?:de|en)code")):
        return
    encoding = f'encoding="utf-8{"-sig" if has_mark else ""}"'
    for place in (place for place in references(situation)[:2] if not in_tests(situation, place.source)):
        for at in range(place.line or 0, max(-1, (place.line or 0) - 8), -1):
            old = place.source.lines[at]
            line = re.sub(r"""encoding=["'][\w-]+["']""", encoding, old)
            if "encoding=" not in old:
                line = re.sub(r"(\bopen\((?:[^()]|\([^()]*\))+)\)", rf"\1, {encoding})", old)
                line = line.replace("read_text()", f"read_text({encoding})")
            if line != old:
                yield from edited(
                    situation, f"The file has to be opened with {encoding}.", with_line(place.source, at, line)
                )
                break


def _first_column_is_marked(situation: Situation) -> bool:
    """Spreadsheets begin a CSV file with a byte order mark, which then sticks to the first column's name."""
    key = situation.said(r"KeyError: '([^']+)'")
    tables = [file for file in situation.files if file.suffix.lower() in (".csv", ".tsv")][:50] if key else []
    for file in tables:
        with file.open("rb") as opened:
            if key and re.match(rb'\xef\xbb\xbf"?' + re.escape(key[1].encode()), opened.read(200)):
                return True
    return False
