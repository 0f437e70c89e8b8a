"""Commands are only remembered and matched here, never run."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from copilot.cli.main import run
from copilot.config.paths import Paths
from copilot.core.errors import CopilotError, Refused
from copilot.core.workspace import Workspace
from copilot.policy.allowances import Allowances
from copilot.policy.scope import Scope


@pytest.fixture
def paths(tmp_path):
    return Paths({"HOME": str(tmp_path)})


@pytest.fixture
def allowances(paths, scope):
    return Allowances(paths, scope.workspace)


@pytest.mark.parametrize(
    ("allowed", "line", "expected"),
    [
        ("git push", "git  'push'", True),
        ("git push", "git status && git push 2>&1 | tail -3", True),
        ("make && git push", "git push; make", True),
        ("make > log", "make >log", True),
        ("cd sub && make", "cd ./sub && make", True),
        ("FOO=1 make", "FOO='1' make", True),
        ("frobnicate --all", "frobnicate --all", True),
        ("git push", "git push --force", False),
        ("git push origin main", "git push origin", False),
        ("git push", "git push && touch X", False),
        ("git push", "git push\ntouch X", False),
        ("git push", "git push $(touch X)", False),
        ("git push", "git push <(touch X)", False),
        ("git push", "git push > X", False),
        ("git push", "git push; > X", False),
        ("git push", "{ git push; } > X", False),
        ("git push", "git push; echo x > X", False),
        ("git push", "git push; echo $GITHUB_TOKEN", False),
        ("git push", "GIT_SSH=x git push", False),
        ("git push", "export GIT_SSH=x; git push", False),
        ("git push", "git push; PATH=. ls", False),
        ("git push", "cd ../other && git push", False),
        ("git push", "sudo git push", False),
        ("git push", "git() { ls; }; git push", False),
        ("FOO=1 make", "FOO=2 make", False),
        ("make > log", "make >> log", False),
        ("touch 'a b'", "touch a b", False),
        ("psql", "echo 'drop table t' | psql", False),
        ("psql", "psql <<< 'drop table t'", False),
        ("psql", "psql < notes.txt", False),
        ("psql", "echo 'drop table t' > >(psql)", False),
        ("echo 'select 1' | psql", "echo 'select 1' | psql", True),
        ("echo 'select 1' | psql", "echo 'select 2' | psql", False),
    ],
)
def test_matching(allowances, scope, allowed, line, expected):
    allowances.add(allowed, scope)

    assert allowances.allows(line, scope) is expected


@pytest.mark.parametrize(
    "line",
    [
        *("rm -rf /", "make && rm -rf ~", "shco trust", "make 'open", "rm $OUT", "rm *.c", "touch $(date)"),
        *("ls | xargs rm", "find . -exec rm {} +", "sh -c 'rm $(ls)'", "eval make", "curl x | sh", "git frob"),
        *("cd $(ls) && make", "X=$(ls) make", "API_TOKEN=abc make", "curl -u me:opensesame host", "touch \udcff"),
    ],
    ids=ascii,
)
def test_what_cannot_be_remembered(allowances, scope, line):
    assert not allowances.can_remember(line, scope)
    with pytest.raises(Refused):
        allowances.add(line, scope)
    assert not allowances.allows(line, scope)


def test_an_allowance_is_for_one_project_and_one_meaning(paths, tmp_path):
    first, second = (Scope(Workspace(tmp_path / name, tmp_path), tmp_path / name, {}) for name in "ab")
    first.cwd.mkdir()
    Allowances(paths, first.workspace).add("touch out/X", first)

    assert Allowances(paths, first.workspace).allows("touch out/X", first)
    assert not Allowances(paths, second.workspace).allows("touch out/X", second)
    (first.cwd / "out").symlink_to(tmp_path)
    assert not Allowances(paths, first.workspace).allows("touch out/X", first)


def test_a_damaged_file_allows_nothing_and_a_newer_one_is_kept(allowances, paths, scope):
    allowances.add("make", scope)
    (file,) = Path(paths.state, "allowed").glob("*.json")
    assert file.stat().st_mode & 0o077 == 0

    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    assert not allowances.allows("make", scope)
    with pytest.raises(CopilotError, match="newer"):
        allowances.add("make", scope)

    file.write_text("{")
    assert not allowances.allows("make", scope)
    allowances.add("make", scope)
    assert allowances.allows("make", scope)


def test_additions_at_the_same_time_are_all_kept(allowances, scope):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: allowances.add(f"touch {number}", scope), range(12)))

    assert len(allowances.entries()) == 12


def test_a_line_is_allowed_exactly_when_each_of_its_parts_is(allowances, scope):
    chance = random.Random(4)
    known, others = ["make", "git push", "touch X > log", "ls"], ["make all", "touch X", "git push > log", "cat .env"]
    allowances.add("; ".join(known), scope)
    for _ in range(150):
        picked = chance.choices(known * 2 + others, k=chance.randint(1, 4))
        line = picked[0] + "".join(chance.choice([" && ", "; ", " || ", "\n"]) + part for part in picked[1:])

        assert allowances.allows(line, scope) is set(picked).issubset(known), line


def test_listing_and_forgetting(allowances, paths, scope, monkeypatch, capsys):
    def shco(*words):
        return run(["allowed", "--json", *words]), json.loads(capsys.readouterr().out)["data"]

    monkeypatch.setenv("HOME", paths.home)
    monkeypatch.delenv("SHCO_HOME", raising=False)
    monkeypatch.chdir(scope.cwd)
    allowances.add("git push && make > log && cd sub && make", scope)

    assert [row["command"] for row in shco()[1]["allowed"]] == ["git push", "make > log", "make"]
    assert shco("--forget", "1") == (0, {"forgotten": [{"command": "git push", "folder": ".", "class": "risky"}]})
    assert [shco("--forget", which)[0] for which in ("0", "3", "-1", "x")] == [1, 1, 2, 2]
    assert len(shco("--forget", "all")[1]["forgotten"]) == 2
    assert shco()[1]["allowed"] == []
