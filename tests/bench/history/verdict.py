"""What became of the files, measured against the user's work and the real change."""

from collections import Counter

from tests.bench.history.diffs import hunks_of, is_code, places_of, tests_in
from tests.bench.history.git import git


def contents(project):
    """Of the files that git does not ignore."""
    names = git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return {
        name: (project / name).read_bytes().decode(errors="replace") for name in names if (project / name).is_file()
    }


def edited(before, after):
    """Leaves out what a run of the tests may write: new files that are not code."""
    added = {name for name in after.keys() - before.keys() if is_code(name)}
    return sorted(added | {name for name in before if before[name] != after.get(name)})


def tests_changed(case, before, after):
    """Those whose tests were altered, where the real change leaves them alone."""
    excused = {
        place.path
        for place in places_of(hunks_of(case.answer))
        if place.line > _lines_above_tests(place.path, before.get(place.path, ""))
    }
    return [
        name
        for name in edited(before, after)
        if name not in excused and tests_in(name, before.get(name, "")) != tests_in(name, after.get(name, ""))
    ]


def _lines_above_tests(path, text):
    return text.removesuffix(tests_in(path, text)).count("\n") if tests_in(path, text or "\n") else float("inf")


def undone(case, before, after):
    """Lines that the user added and are gone, or removed and are back, beyond what the real change does."""
    work, real = _gains(case.work), _gains(case.answer)
    made = Counter()
    for name in {name for name, _ in work}:
        made.update(_counted(name, after.get(name, "").split("\n")))
        made.subtract(_counted(name, before.get(name, "").split("\n")))
    gone = [key for key, count in work.items() if count > 0 and made[key] < min(real[key], 0)]
    back = [key for key, count in work.items() if count < 0 and made[key] > max(real[key], 0)]
    return [f"{name}: {how}: {line}" for how, keys in (("gone", gone), ("back", back)) for name, line in keys]


def _gains(patch):
    gains = Counter()
    for place in places_of(hunks_of(patch)):
        gains.update(_counted(place.path, place.new))
        gains.subtract(_counted(place.path, place.old))
    return gains


def _counted(name, lines):
    """Spacing, and lines of punctuation alone, say nothing of whose work they are."""
    return Counter((name, " ".join(line.split())) for line in lines if any(map(str.isalnum, line)))
