"""Code typed at a REPL or given on the command line: whether it only computes, or reaches the system."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Iterator

from copilot.core.plan import Effect, Verdict, worst
from copilot.policy.parse import Word
from copilot.policy.scope import Scope, risky, unclear

COMPUTES = Verdict(Effect.WRITE, "runs code that makes no system calls of its own")

_PURE_MODULES = frozenset(
    "abc array ast base64 binascii bisect calendar cmath collections colorsys copy csv dataclasses datetime decimal"
    " difflib enum fractions functools hashlib heapq html itertools json keyword math numbers pprint random re secrets"
    " statistics string struct textwrap time tomllib unicodedata uuid zlib zoneinfo".split()
)
_HARMLESS_MEMBERS = re.compile(
    r"[\w.]+\.(__version__|__file__|__name__|__doc__|VERSION|version|sqlite_version|OPENSSL_VERSION|get_version)"
    r"|sys\.(version\w*|path|executable|prefix|base_prefix|platform|argv|maxsize|exit|get\w+)(\.\w+)?"
    r"|sys\.std(in|out|err)(\.(read\w*|write|flush|isatty|encoding))?"
    r"|os\.(getcwd|getpid|listdir|cpu_count|name|sep|uname|path\.(?!expandvars|os$|sys$)\w+)"
    r"|platform\.(python_\w+|system|machine|platform|release)|sysconfig\.get_\w+|site\.get\w+|shutil\.which"
    r"|urllib\.parse\.[a-z]*(quote|url)\w*|torch\.cuda\.is_available"
)
_BUILTINS_THAT_ACT = frozenset(
    "eval exec compile open getattr setattr delattr globals locals vars breakpoint help".split()
)
# An object may come from an earlier line, so what is asked of it counts too.
_ACTING_MEMBER = re.compile(
    r"_(?!_(version|file|name|doc)__$).*|os|sys|subprocess|builtins|bltns|shutil|socket|codecs|io|inspect|modules"
    r"|system|[pP]open|(exec|spawn|drop|delete|destroy|truncate|kill|send|write|save|publish|deploy|upload|rm).*"
    r"|eval|open|run|call|check_\w+|remove\w*(?<!prefix)(?<!suffix)|unlink|rename|chmod|chown|environ|getenv|get_field"
    r"|read_(text|bytes)|commit|connect|post|put|urlopen|\w+_(frame|globals|builtins|locals|back)"
)
_PURE_NODE_MODULES = r"(node:)?(path|util|assert|crypto|url|querystring|\.{1,2}/[\w./-]*(?<!\.env))"
_HARMLESS_JAVASCRIPT = re.compile(
    rf"""require\(\s*(['"])(?!.*\.\./){_PURE_NODE_MODULES}\1\s*\)|require\.resolve\b"""
    r"|process\.(versions?|platform|arch|argv|execPath|cwd|exit|stdout\.write|env\.NODE_ENV)\b"
)
_ACTING_JAVASCRIPT = re.compile(
    r"\b(require|import|process|eval|Function|constructor|prototype|getPrototypeOf|getOwnProperty\w+|global|globalThis"
    r"|this|module|Reflect|fetch|WebSocket|fs|child_process|net|https?2?|dgram|dns|tls|vm|os|cluster|worker_threads"
    r"|repl|inspector|v8|wasi|sqlite|Deno|Bun|(exec|spawn|unlink|rm|write|drop|delete|destroy)\w*|__\w+)\b"
    r"""|\\[ux]|[\w)\].]\s*\[(?!\d+\]|['"][\w@/.-]+['"]\])|\]\s*:|(?m:^\s*\.(?!exit|help|break|clear)[a-z])"""
)
_SQL_ACTS = re.compile(
    r"(?i)\b(into|insert|update|delete|drop|alter|create|truncate|grant|copy|call|attach|load_\w+|\w*file|edit|lo_\w+"
    r"|pg_(terminate|cancel|read|ls|reload|drop|promote)\w*|dblink\w*|set_config|setval|system)\b|[\\`]"
)
_SQL_LOOKS = re.compile(
    r"(?i)\\(q|l\+?|d\w*\+?( +[\w.*\"]+)?|x|\?|timing|conninfo)"
    r"|\.(q(uit)?|exit|help|tables|databases|(schema|indexes|headers?|mode)( +\w+)?)|(exit|quit|help);?"
)


def judge_python(source: str, scope: Scope) -> Verdict:
    tree = _python_tree(source)
    if not tree:
        return unclear("runs Python that is not understood")
    return worst(COMPUTES, *_PythonReader(tree, scope).verdicts())


def judge_javascript(source: str, scope: Scope) -> Verdict:
    if found := _ACTING_JAVASCRIPT.search(_HARMLESS_JAVASCRIPT.sub("_", source)):
        return risky(f"runs code that can reach the system (`{found[0].strip()}`)")
    return COMPUTES


def judge_sql(source: str, scope: Scope) -> Verdict:
    """Only looking is harmless: no checkpoint holds a server's data."""
    for line in filter(None, map(str.strip, source.splitlines())):
        if _SQL_LOOKS.fullmatch(line):
            continue
        statements = filter(None, map(str.strip, line.split(";")))
        looks = all(re.match(r"(?i)(select|show|describe|explain|values|with|use)\b", each) for each in statements)
        if not looks or _SQL_ACTS.search(line):
            return risky("can change a database, or reach the system through it")
    return Verdict(Effect.WRITE, "queries a database")


def judge_arithmetic(source: str, scope: Scope) -> Verdict:
    """For a language that policy cannot read."""
    plain = re.fullmatch(r"[\d\s.+*/()^=<>-]*", re.sub(r"\b(exit|quit|q|puts|print|p)\b", "", source))
    return COMPUTES if plain else unclear("runs code in a language that policy does not read")


def _python_tree(source: str) -> ast.Module | None:
    # At a REPL, a block arrives a line at a time.
    for attempt in (source, source.strip(), f"{source.strip()} pass", f"if 1: pass\n{source.strip()} pass"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(attempt)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


class _PythonReader:
    def __init__(self, tree: ast.Module, scope: Scope) -> None:
        self._tree = tree
        self._scope = scope
        # Every meaning that a name is given, since the order in which they hold is not followed.
        self._imported: dict[str, set[str]] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    top = alias.name.partition(".")[0]
                    meaning = prefix + (alias.name if alias.asname else top)
                    self._imported.setdefault(alias.asname or top, set()).add(meaning)

    def verdicts(self) -> Iterator[Verdict]:
        for name, meanings in self._imported.items():
            for meaning in meanings:
                hidden = name == "*" and not self._is_plain(meaning)
                if hidden or meaning in ("antigravity", "this") or self._acts(meaning.split(".")[1:], meaning):
                    yield _reaches(meaning)
        pending: list[ast.AST] = [self._tree]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Call) and (opened := self._opening(node)):
                yield opened
                continue
            base, members = _chain(node)
            if isinstance(base, ast.Name):
                yield from self._using(base.id, members)
            elif members:
                yield from map(_reaches, filter(_ACTING_MEMBER.fullmatch, members))
                pending.append(base)
            else:
                pending += ast.iter_child_nodes(node)

    def _using(self, name: str, members: list[str]) -> Iterator[Verdict]:
        # A REPL may have imported the module on an earlier line.
        earlier = {name} if members and name in sys.stdlib_module_names and name not in _COMMON_VARIABLES else set()
        for meaning in self._imported.get(name, earlier):
            dotted = ".".join([meaning, *members])
            if not _HARMLESS_MEMBERS.fullmatch(dotted) and not self._is_plain(meaning):
                yield _reaches(dotted)
        dotted = ".".join([min(self._imported.get(name, {name})), *members])
        bare = not members and _ACTING_MEMBER.fullmatch(name) and name.strip("_") and name not in self._imported
        if name in _BUILTINS_THAT_ACT or name.startswith("__") or bare or self._acts(members, dotted):
            yield _reaches(dotted)

    def _acts(self, members: list[str], dotted: str) -> bool:
        return not _HARMLESS_MEMBERS.fullmatch(dotted) and any(map(_ACTING_MEMBER.fullmatch, members))

    def _is_plain(self, meaning: str) -> bool:
        """A module that only computes, or one of the project's, which is no worse than running its tests."""
        top, cwd = meaning.partition(".")[0], self._scope.cwd
        if top in sys.stdlib_module_names or not cwd:
            return top in _PURE_MODULES
        return any(os.path.exists(cwd / name) for name in (f"{top}.py", f"{top}/__init__.py", f"src/{top}"))

    def _opening(self, call: ast.Call) -> Verdict | None:
        if not (isinstance(call.func, ast.Name) and call.func.id == "open" and call.args):
            return None
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        texts = [each.value for each in given if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        if len(texts) < len(given):
            return None
        writes = any(re.fullmatch(r"[rbt]*[wax+][bt+]*", mode) for mode in texts[1:])
        return (self._scope.writing if writes else self._scope.reading)(Word(texts[0]))


_COMMON_VARIABLES = frozenset("code token queue stat select profile email test types numbers string".split())


def _chain(node: ast.AST) -> tuple[ast.AST, list[str]]:
    members: list[str] = []
    while isinstance(node, ast.Attribute):
        members.insert(0, node.attr)
        node = node.value
    return node, members


def _reaches(name: str) -> Verdict:
    return risky(f"runs code that can reach the system (`{name}`)")
