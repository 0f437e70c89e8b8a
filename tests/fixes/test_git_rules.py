import pytest

CLONE = """
git init -q -b main; seq 9 >list; git add list; git commit -qm one; git branch topic/search
git init -q --bare -b main ../origin; git remote add origin ../origin; git push -qu origin main
git clone -q ../origin ../peer
"""
UPSTREAM_MOVED = CLONE + "cd ../peer; echo 10 >>list; git commit -qam two; git push -q; cd -\n"
LOCAL_COMMIT = "touch mine; git add mine; git commit -qm mine\n"
LOCAL_EDIT = "perl -pi -e 's/^1$/one/' list\n"


@pytest.mark.parametrize(
    ("command", "setup", "expected"),
    [
        ("git -C . stauts -s", CLONE, "git -C . status -s"),
        ("git unstage list", CLONE, "git restore --staged list"),
        ("git log -oneline", CLONE, "git log --oneline"),
        ("git stash lsit", CLONE, "git stash list"),
        ("git switch topic/serach", CLONE, "git switch topic/search"),
        ("git checkout search", CLONE, "git checkout topic/search"),
        ("git checkout master", CLONE, "git checkout main"),
        ("git merge origin/mian", CLONE, "git merge origin/main"),
        ("git push orign main", CLONE, "git push origin main"),
        ("git add lsit", CLONE, "git add list"),
        ("git switch -c topic/search", CLONE, "git switch topic/search"),
        ("git switch fresh", CLONE + "git -C ../peer push -q origin main:fresh", "git fetch && git switch fresh"),
        ("git push", CLONE + "git switch -qc new", "git push --set-upstream origin new"),
        ("git pull", CLONE + "git branch --unset-upstream", "git pull --set-upstream origin main"),
        ("git pull", UPSTREAM_MOVED + LOCAL_EDIT, "git pull --autostash"),
        ("git pull", UPSTREAM_MOVED + LOCAL_COMMIT, "git pull --rebase"),
        ("git push", UPSTREAM_MOVED + LOCAL_COMMIT + "git fetch", "git pull --rebase && git push"),
        (
            "git switch topic/search",
            UPSTREAM_MOVED + "git pull -q\n" + LOCAL_EDIT,
            "git stash && git switch topic/search && git stash pop",
        ),
        ("git commit -m edit", CLONE + LOCAL_EDIT, "git commit -a -m edit"),
        ("git commit -m say it all", CLONE + LOCAL_EDIT + "git add list", "git commit -m 'say it all'"),
    ],
)
def test_git(fixed, command, setup, expected):
    assert fixed(command, setup=setup) == expected


def test_submodules(fixed):
    setup = """
    git init -q ../lib; touch ../lib/rules.mk; git -C ../lib add .; git -C ../lib commit -qm lib
    git init -q; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib
    git submodule -q deinit -f lib
    """
    line = fixed("make", {"Makefile": "all:\n\t@:\ninclude lib/rules.mk\n"}, setup)
    assert line == "git submodule update --init --recursive && make"


def test_a_submodule_that_has_fallen_behind(fixed):
    setup = """
    git init -q ../lib; cd ../lib; touch m.py; git add .; git commit -qm one
    echo 'new = 1' >m.py; git commit -qam two; cd -
    git init -q; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib
    git -C lib checkout -q HEAD~
    """
    assert fixed("python3 -B -c 'from lib.m import new'", setup=setup).startswith("git submodule update")
