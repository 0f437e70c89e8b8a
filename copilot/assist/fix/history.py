"""What git knows became of a name or a file that is gone."""

import difflib
import os
import re
from collections import Counter
from pathlib import Path

from copilot.assist.fix.situation import Situation
from copilot.core.files import read_text_or_empty
from copilot.git.repository import Repository

# A rename that still breaks something is recent, and searching all of a long history takes minutes.
_RECENT_COMMITS = 200
_PLAIN_PATCH = ("-p", "-U0", "-M", "--no-ext-diff", "--no-textconv", "--no-color")
_MOST_PATCH_CHARS = 400_000
_ALIKE = 0.6


def _repository(situation: Situation) -> Repository | None:
    root = situation.workspace.root
    return Repository(root, situation.env) if (root / ".git").exists() else None


def _recent(git: Repository) -> str:
    return f"HEAD~{_RECENT_COMMITS}..HEAD" if git.commit(f"HEAD~{_RECENT_COMMITS}") else "HEAD"


def renamed_to(situation: Situation, name: str) -> list[str]:
    """What stands where the name stood, in uncommitted changes or else in the last commits that touched it."""
    if not (git := _repository(situation)):
        return []
    found = _replacements(git.ask("diff-index", *_PLAIN_PATCH, f"-G{re.escape(name)}", "HEAD"), name)
    found = found or _replacements(
        git.ask("log", *_PLAIN_PATCH, "--no-show-signature", "--format=", "-3", f"-G{re.escape(name)}", _recent(git)),
        name,
    )
    return [new for new, _ in found.most_common(3)]


def _replacements(patch: str, name: str) -> Counter[str]:
    found: Counter[str] = Counter()
    token = re.compile(r"[\w-]+|\S" if "-" in name else r"\w+|\S")
    for hunk in patch[:_MOST_PATCH_CHARS].split("\n@@")[1:]:
        removed, added = (
            [token.findall(line[1:300]) for line in hunk.split("\n")[1:60] if line[:1] == mark and line[:3] != mark * 3]
            for mark in "-+"
        )
        for old in (line for line in removed if name in line and added):
            best = max((difflib.SequenceMatcher(None, old, new) for new in added), key=lambda pair: pair.ratio())
            new = added[[difflib.SequenceMatcher(None, old, line).ratio() for line in added].index(best.ratio())]
            for operation, start, stop, new_start, new_stop in best.get_opcodes() if best.ratio() >= 0.5 else ():
                if operation == "replace" and stop - start == new_stop - new_start and name in old[start:stop]:
                    found[new[new_start + old[start:stop].index(name)]] += 1
    return Counter({new: count for new, count in found.items() if re.match(r"[A-Za-z_]", new)})


def moved_to(situation: Situation, path: Path) -> Path | None:
    """Where a file or folder is now. Its ending is ignored, so that an object file follows its source."""
    if not (git := _repository(situation)):
        return None
    root, moves = situation.workspace.root, situation.once(_moves)
    name = situation.workspace.label(path)
    for _ in range(5):
        inside = [new.removesuffix(old[len(name) :]) for old, new in moves.items() if old.startswith(f"{name}/")]
        same_stem = [new for old, new in moves.items() if os.path.splitext(old)[0] == os.path.splitext(name)[0]]
        if not (name := moves.get(name) or next(iter(inside + same_stem), "")):
            break
        if (root / name).exists():
            return root / name
    return _untracked_twin(git, root, situation.workspace.label(path))


def _moves(situation: Situation) -> dict[str, str]:
    git, listing = _repository(situation), ("-M", "--diff-filter=R", "--name-status", "-z")
    assert git
    listed = git.ask("diff-index", *listing, "HEAD") + git.ask(
        "log", *listing, "--no-show-signature", "--format=", _recent(git)
    )
    return dict(reversed(re.findall(r"R\d+\0([^\0]+)\0([^\0]+)", listed)))


def _untracked_twin(git: Repository, root: Path, name: str) -> Path | None:
    """After a plain `mv`, git sees a file that is gone and another that is new."""
    if not (old := git.texts_at("HEAD", [name]).get(name)):
        return None
    for new in git.ask("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:200]:
        lines = read_text_or_empty(root / new).splitlines()
        if lines and difflib.SequenceMatcher(None, old.splitlines(), lines).quick_ratio() >= _ALIKE:
            return root / new
    return None


def deleted_but_tracked(situation: Situation) -> list[Path]:
    git = _repository(situation)
    listed = git.ask("ls-files", "-z", "--deleted") if git else ""
    return [situation.workspace.root / name for name in listed.split("\0") if name]
