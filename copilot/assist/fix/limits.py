"""What the request rules out: "don't touch the tests", "without installing anything"."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from copilot.assist.fix.source import is_test, language_of
from copilot.policy.parse import parse

# What comes before a verb that orders or allows something, and not one that is only mentioned.
AS_AN_ORDER = r"(?:^\s*|[,;.!?:]\s+|\b(?:and|then|please|you (?:can|may)|ok(?:ay)? to|free to) )(?:just )?"
_NEGATION = r"(?:don['’]?t|do not|never|without|must not|no)"
_HANDS_OFF = re.compile(
    rf"{_NEGATION} (?:touch|chang|edit|modif|alter|rewrit)\w* (?:to |in )?(?P<one>.+?)(?:[,;!?]|\. |\.?$| but | just )"
    r"|(?:leave|keep) (?P<two>.+?) (?:alone|untouched|unchanged|as (?:it |they )?(?:is|are))"
    r"|(?:不要|别|不能|不许)(?:修改|改动|改|动|碰)(?P<three>[^，。；,;]+)"
    r"|(?:sin|sans|no|ne) (?:tocar|toques|toucher|touche pas|modifi\w+|cambi\w+) (?P<four>[^,;]+)"
    r"|(?:ohne )?(?P<five>(?:\S+ ){1,3})(?:nicht |zu )(?:ändern|anfassen|anzufassen)"
)
_ACTIONS = {
    "install": ("install", "ci", "sync"),
    "stash": ("stash", "--autostash"),
    "push": ("push",),
    "pull": ("pull",),
    "commit": ("commit",),
    "rebas": ("rebase", "--rebase"),
    "merg": ("merge", "--no-rebase"),
    "forc": ("--force", "-f", "--force-with-lease"),
    "delet|remov|wip": ("rm", "clean", "--hard", "drop"),
    "sudo": ("sudo",),
    "chmod": ("chmod",),
}


@dataclass(frozen=True)
class Limits:
    hands_off: frozenset[str]
    banned_words: frozenset[str]

    @classmethod
    def of(cls, request: str) -> "Limits":
        text = " ".join(request[:4000].lower().split())
        named = " ".join(part for match in _HANDS_OFF.finditer(text) for part in match.groups() if part)
        named = named.replace("测试", " tests ").replace("pruebas", "tests")
        banned = [
            word
            for action, words in _ACTIONS.items()
            if re.search(rf"\b{_NEGATION} (?:use |using |run |a |any )?(?:{action})\w*\b(?! (?:my|the|our) )", text)
            for word in words
        ]
        return cls(frozenset(word.strip("./") for word in re.findall(r"[\w./+-]+", named, re.A)), frozenset(banned))

    def protects(self, label: str) -> bool:
        """`label` is a file's path from the top of the project."""
        path, words = PurePath(label.lower()), self.hands_off
        if words & {"anything", "files", "file"} and not words - {"anything", "any", "files", "file", "my", "the"}:
            return True
        if words & {"test", "tests", "specs"} and is_test(label):
            return True
        is_build_file = language_of(path) in ("make", "cmake")
        if is_build_file and words & {"build", "flags"}:
            return True
        if words & {"code", "source", "sources"} and language_of(path) and not is_build_file and len(words) <= 3:
            return True
        if words & {"header", "headers"} and path.suffix in (".h", ".hpp") and not any("." in word for word in words):
            return True
        return bool(words & {str(path), path.name, path.stem, *map(str, path.parents[:-1]), *path.parts})

    def forbids(self, command: str) -> bool:
        return any(word.text in self.banned_words for part in parse(command).commands for word in part.words)
