"""How many secrets redaction misses in real repositories, and how much else it hides.

python -m tests.bench.redaction CLONE... [--show missed|needless]

Keys are found by other means than the product's: a YAML parser, Pygments' lexers, and the lines of flat formats. Each
key's value is replaced by made-up ones, and shown as a hunk with no file name to a redactor that knows no project.
Then every file is redacted as it is, and a changed line that has no such key is counted as needless.
"""

import argparse
import random
import re
import string
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import yaml
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Name, Operator, Punctuation, String
from pygments.util import ClassNotFound

from copilot.policy.redact import Redactor

KEY = re.compile(
    r"(?i)(passw(or)?d|passphrase|secret|token|(api|secret|access|private|encryption)[_.-]?key|[_.-](pass|pwd))$"
)
FLAT_LINE = re.compile(r"""(?m)^[ \t#]*(?:export |ENV |ARG )?([\w.-]+) ?= ?["']?([^\n"'`]*)["']?$""")
XML_VALUE = re.compile(
    r"""<([\w.-]+)>([^<\n]+)</\1>|(?:name|key)="([\w.:-]+)" value="([^"\n]*)"|\s([\w-]+)="([^"\n]+)\""""
)
FLAT = re.compile(r"\.(properties|ini|toml|cfg|conf|cnf|sh|env)$|^\.env|Dockerfile")
SOURCE = re.compile(r"\.(py|[jt]sx?|go|rs|java|kt|cs|rb|php|exs?|c|cpp|h)$")
# Under `password`, these hold a caption or a version.
NO_SETTINGS = re.compile(r"(?i)(^|/)(locales?|i18n|lang|languages?|translations?|intl|messages)[/._]|lock\b|\.min\.")
WORDS = "maple otter violet harbor pencil tundra walnut ember quartz meadow".split()
STYLES = {
    "generated": lambda chance: "".join(chance.choices(string.ascii_letters + string.digits, k=24)),
    "words run together": lambda chance: "".join(chance.sample(WORDS, 3)),
    "words with hyphens": lambda chance: "-".join(chance.sample(WORDS, 3)),
    "word, digits, sign": lambda chance: f"{chance.choice(WORDS).title()}{chance.randint(10, 9999)}!",
}


def in_yaml(text):
    """JSON is read as YAML too."""
    nodes = list(yaml.compose_all(text, yaml.SafeLoader))
    seen = set()
    for node in nodes:
        if id(node) in seen or node is None:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            fields = {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
            nodes += fields.values()
            if isinstance(fields.get("name"), yaml.ScalarNode) and "value" in fields:
                fields[fields["name"].value] = fields["value"]
            for name, value in fields.items():
                if isinstance(value, yaml.ScalarNode) and value.style in (None, "'", '"') and value.value:
                    yield name, value.start_mark.index + bool(value.style), value.end_mark.index - bool(value.style)
        elif (found := re.fullmatch(r"(\w+)=(.+)", node.value)) and node.style in (None, "'", '"'):
            start = node.start_mark.index + bool(node.style)
            yield found[1], start + found.start(2), node.end_mark.index - bool(node.style)


def in_source(name, text):
    tokens = []
    for start, kind, value in get_lexer_for_filename(name).get_tokens_unprocessed(text):
        if kind in String and tokens and tokens[-1][1] in String and tokens[-1][0] + len(tokens[-1][2]) == start:
            tokens[-1] = (tokens[-1][0], String, tokens[-1][2] + value)
        elif value.strip() and kind not in Comment:
            tokens.append((start, kind, value))
    for (_, key_kind, key), (_, sign_kind, sign), (start, kind, value) in zip(
        tokens, tokens[1:], tokens[2:], strict=False
    ):
        is_pair = (key_kind in Name or key_kind in String) and (sign_kind in Operator or sign_kind in Punctuation)
        if is_pair and sign in ("=", ":", ":=", "=>") and kind in String and re.fullmatch(r"""(["']).*\1""", value):
            yield key.strip("\"':$@"), start + 1, start + len(value) - 1


def keys_in(path, text):
    """The kind of file, and where the values of its secret keys are."""
    kind, found = "", []
    with suppress(yaml.YAMLError, ClassNotFound):
        if NO_SETTINGS.search(path) or not re.search(r"(?i)pass|secret|token|key|pwd", text):
            pass
        elif path.endswith((".yml", ".yaml", ".json")):
            kind, found = "YAML, JSON", list(in_yaml(text))
        elif path.endswith((".xml", ".config", ".csproj")):
            kind = "XML"
            found = [(each[each.lastindex - 1], *each.span(each.lastindex)) for each in XML_VALUE.finditer(text)]
        elif SOURCE.search(path):
            kind, found = "source", list(in_source(path, text))
        elif FLAT.search(Path(path).name):
            kind, found = "env, INI, TOML, shell", [(each[1], *each.span(2)) for each in FLAT_LINE.finditer(text)]
    return kind, [(start, end) for name, start, end in found if KEY.search(name) and "\n" not in text[start:end]]


def texts_of(clone):
    listed = subprocess.run(["git", "-C", clone, "ls-files", "-z"], capture_output=True, text=True, check=True)
    for path in listed.stdout.split("\0"):
        with suppress(OSError, UnicodeDecodeError):
            if (clone / path).stat().st_size < 300_000 and "\0" not in (text := (clone / path).read_text()):
                yield path, text


def hunk(text, start, end, value):
    before, after = text[:start].split("\n")[-3:], text[end:].split("\n")[:3]
    return "".join(f"+{line}\n" for line in ("\n".join(before) + value + "\n".join(after)).split("\n"))


def measure(clone, counts, show):
    chance = random.Random(clone.name)
    for path, text in texts_of(clone):
        kind, places = keys_in(path, text)
        for start, end in places:
            for style, make in STYLES.items():
                shown = hunk(text, start, end, value := make(chance))
                is_missed = value.rstrip("!") in Redactor().redact(shown)
                counts["planted"].update([kind, style, "all"])
                counts["missed"].update([kind, style, "all"] * is_missed)
                if is_missed and show == "missed":
                    print(f"{clone.name}/{path}: {next(line for line in shown.splitlines() if value in line)[:200]}")
        counts["lines"]["all"] += text.count("\n") + 1
        yield path, text, {text.count("\n", 0, start) for start, _ in places}


def count_needless(clone, files, counts, show):
    redactor = Redactor.for_project({"PATH": "/usr/bin:/bin"}, [clone])
    # This line sends it to the history, which has been read by the time that the files have.
    redactor.redact("SOME_SETTING=some-value")
    for path, text, keyed_lines in list(files):
        began = time.process_time()
        hidden = redactor.redact(text)
        counts["seconds"]["all"] += time.process_time() - began
        counts["bytes"]["all"] += len(text)
        kept = set(hidden.split("\n"))
        for number, line in enumerate(text.split("\n") if hidden != text else ()):
            if line not in kept and number not in keyed_lines:
                counts["needless"].update(["all", *["source"] * bool(SOURCE.search(path))])
                if show == "needless":
                    print(f"{clone.name}/{path}: {redactor.redact(line).strip()[:110]}  <=  {line.strip()[:110]}")
        counts["lines"]["source"] += (text.count("\n") + 1) * bool(SOURCE.search(path))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--show", choices=["missed", "needless"], help="list those lines")
    arguments = parser.parse_args()
    counts = {name: Counter() for name in ("planted", "missed", "lines", "needless", "seconds", "bytes")}
    for clone in map(Path.resolve, arguments.clones):
        count_needless(clone, measure(clone, counts, arguments.show), counts, arguments.show)
    for group, planted in sorted(counts["planted"].items()):
        print(f"missed, {group}: {counts['missed'][group]:,} of {planted:,} ({counts['missed'][group] / planted:.1%})")
    for group, lines in counts["lines"].items():
        print(f"other lines changed, {group}: {counts['needless'][group]:,} of {lines:,}")
    print(f"{counts['bytes']['all'] / 1e6 / max(counts['seconds']['all'], 1e-9):.1f} MB a second")


if __name__ == "__main__":
    main()
