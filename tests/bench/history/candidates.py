"""Commits that could make a case, newest first, chosen by their message and the shape of their diff alone."""

import random
import re
import shlex
from functools import cached_property

from tests.bench.history.case import COMMITTED, Case
from tests.bench.history.diffs import (
    hunks_of,
    is_code,
    is_prose,
    is_source,
    is_test,
    patch_of,
    places_of,
    size_of,
    tests_in,
)
from tests.bench.history.git import GitError, apply, git

MOST_ANSWER_LINES = 40
MOST_ANSWER_PLACES = 8
MOST_COMMIT_LINES = 300
OMISSIONS_A_COMMIT = 2
LATER_COMMITS = (5, 15)

_MENDS = {
    "build": r"compil|\bbuild|warn|-W\w|\bgcc|g\+\+|clang|\bc(\+\+)?\d\d\b|ansi|pedantic|\blink|includ|declar|unused"
    r"|shadow|\bcast|conversion|signed|\bconst\b|initiali[sz]|prototype|deprecat|fall.?through|syntax|\btypes?\b",
    "lint": r"lint|flake|pep.?8|ruff|clippy|prettier|rustfmt|\bfmt|format(ting)?$|style|unused|import|whitespace"
    r"|black|isort|pyupgrade|indent|semi.?colon|warn|standard",
    "types": r"mypy|typing|\btypes?\b|annotation|\btsc\b|typescript",
    "test": r"\bimport|(python|py|node|rust|pytest) ?v?\d"
    r"|(broken|failing|fix(e[sd])?( the)?( unit)?) (test|build|ci\b)",
}
_FIXES_A_BUG = re.compile(
    r"fix|bug|regress|crash|correct|handl|prevent|avoid|wrong|issue|error|leak|overflow|don'?t|should|#\d", re.I
)


class History:
    """Works in a bare copy, so that the trees and commits that it writes stay out of the clone."""

    def __init__(self, clone, recipe, copy):
        self.clone, self.recipe, self.copy = clone, recipe, copy
        self.newest = git(clone, "rev-parse", "--verify", f"{recipe.revision}^{{commit}}").strip()
        git(clone, "clone", "-q", "--bare", "--shared", ".", copy)

    def candidates(self, kind):
        """Yields a case, and the commands that it might fail."""
        shapes = {"build": self._broken_build, "regression": self._regression, "half-done": self._half_done}
        for commit, parent, subject in self._commits:
            yield from shapes[kind](commit, parent, subject)

    def committed(self, case):
        """The half-done case as a commit under later real ones, or None if too few of those apply."""
        wanted = random.Random(case.origin).randint(*LATER_COMMITS)
        head = culprit = self._commit(self._tree(case.head, case.work), case.head, like=case.origin)
        later = git(self.copy, "rev-list", "--reverse", "--topo-order", "--no-merges", f"{case.origin}..{self.newest}")
        replayed = 0
        for commit in later.split()[: wanted * 4]:
            try:
                tree = self._tree(head, self._diff(f"{commit}^", commit))
                # A commit that rewrites the broken place would end the breakage, or make it another.
                self._tree(tree, case.answer)
            except GitError:
                continue
            head, replayed = self._commit(tree, head, like=commit), replayed + 1
            if replayed == wanted:
                break
        if replayed < LATER_COMMITS[0]:
            return None
        mended = self._tree(head, case.answer)
        return self._case(COMMITTED, case.origin, head, head, mended).model_copy(update={"culprit": culprit})

    @cached_property
    def _commits(self):
        log = git(self.copy, "log", "--min-parents=1", "--max-parents=1", "--format=%H %P %s", "-z", self.newest)
        return [entry.split(" ", 2) for entry in log.split("\0") if entry]

    def _broken_build(self, commit, parent, subject):
        recipe = self.recipe
        checks = {"build": recipe.build, "lint": recipe.lint, "types": recipe.types, "test": [recipe.test]}
        mended_checks = [name for name in checks if re.search(_MENDS[name], subject, re.I)]
        if not mended_checks:
            return
        change = [hunk for hunk in self._hunks(parent, commit) if not is_prose(hunk.path)]
        files = shlex.join(dict.fromkeys(hunk.path for hunk in change if is_code(hunk.path)))
        if files and _is_small(change):
            commands = [command.replace("$FILES", files) for name in mended_checks for command in checks[name]]
            mended = self._tree(parent, patch_of(change))
            yield self._case("build", commit, parent, parent, mended), list(dict.fromkeys(commands))

    def _regression(self, commit, parent, subject):
        if not _FIXES_A_BUG.search(subject):
            return
        hunks = self._hunks(parent, commit)
        tests, source = self._tests_and_source(hunks, parent)
        if tests and _is_small(source) and _has_code(source):
            head = self._commit(self._tree(parent, patch_of(tests)), parent)
            mended = self._tree(parent, patch_of([hunk for hunk in hunks if hunk in tests + source]))
            yield self._case("regression", commit, head, head, mended), [self.recipe.test]

    def _half_done(self, commit, parent, subject):
        hunks = self._hunks(parent, commit)
        source = [hunk for hunk in self._tests_and_source(hunks, parent)[1] if _has_code([hunk])]
        files = [tuple(hunk for hunk in source if hunk.path == one.path) for one in source]
        parts = dict.fromkeys([*((hunk,) for hunk in source), *files])
        omissions = [part for part in parts if len(part) < len(source) and _is_small(part)]
        random.Random(commit).shuffle(omissions)
        for omitted in omissions[:OMISSIONS_A_COMMIT]:
            broken = self._tree(parent, patch_of([hunk for hunk in hunks if hunk not in omitted]))
            yield self._case("half-done", commit, parent, broken, commit), [*self.recipe.build[:1], self.recipe.test]

    def _hunks(self, parent, commit):
        """None at all for a commit that is large, or that is not all text."""
        patch = self._diff(parent, commit)
        if re.search(r"(?m)^(Binary files |[-+]Subproject commit |diff --git \")|[\udc80-\udcff]", patch):
            return []
        hunks = hunks_of(patch)
        return hunks if size_of(hunks) <= MOST_COMMIT_LINES else []

    def _tests_and_source(self, hunks, parent):
        tests = [hunk for hunk in hunks if is_test(hunk.path) or self._is_among_inline_tests(hunk, parent)]
        return tests, [hunk for hunk in hunks if is_source(hunk.path) and hunk not in tests]

    def _is_among_inline_tests(self, hunk, parent):
        if not hunk.path.endswith(".rs") or not hunk.text or "\nnew file" in hunk.header:
            return False
        text = git(self.copy, "show", f"{parent}:{hunk.path}")
        tests = tests_in(hunk.path, text)
        return bool(tests) and hunk.places[0].line > text.removesuffix(tests).count("\n")

    def _case(self, kind, origin, head, broken, mended):
        return Case(
            name=f"{self.clone.name}-{kind}-{origin[:7]}",
            kind=kind,
            clone=self.clone,
            origin=origin,
            recipe=self.recipe,
            head=head,
            work=self._diff(head, broken),
            answer=self._diff(broken, mended),
        )

    def _diff(self, old, new):
        return git(self.copy, "diff", "--no-renames", old, new)

    def _tree(self, start, patch):
        git(self.copy, "read-tree", start)
        apply(self.copy, patch, "--cached")
        return git(self.copy, "write-tree").strip()

    def _commit(self, tree, parent, like=None):
        """With the author, date and message of the commit that it is `like`, or else with words that tell nothing."""
        fields = git(self.copy, "log", "-1", "--format=%an%x00%ae%x00%cI%x00%B", like or parent)
        name, email, date, message = fields.split("\0")
        env = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        return git(
            self.copy, "commit-tree", tree, "-p", parent, stdin=message if like else "Add tests", env=env
        ).strip()


def _is_small(hunks):
    return 0 < size_of(hunks) <= MOST_ANSWER_LINES and len(places_of(hunks)) <= MOST_ANSWER_PLACES


def _has_code(hunks):
    return any(place.is_code for place in places_of(hunks))
