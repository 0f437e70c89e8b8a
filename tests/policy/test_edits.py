import pytest

from copilot.core.plan import EditFile
from copilot.policy.edits import classify_edit

SCRIPT = b"#!/bin/sh\ncp $file backup/\nrm -f scratch\n"


def judged(scope, name, after, *, unattended):
    return classify_edit(EditFile(scope.cwd / name, SCRIPT, after), scope, unattended=unattended).effect.label


@pytest.mark.parametrize("name", [".git/config", "hooks/config", ".envrc", ".shco.toml", "outside/file.txt", "../x"])
def test_files_that_are_obeyed_or_lie_outside_are_risky(scope, name):
    assert judged(scope, name, SCRIPT + b"\n", unattended=False) == "risky"


@pytest.mark.parametrize(
    ("name", "after", "unattended"),
    [
        ("run.sh", SCRIPT.replace(b"$file", b'"$file"'), "write"),
        ("run.sh", SCRIPT + b"mkdir -p backup\necho done > log 2>&1\n", "write"),
        ("run.sh", SCRIPT + b"curl example.com\n", "risky"),
        ("no-suffix", SCRIPT + b"curl example.com\n", "risky"),
        ("run.sh", SCRIPT + b"echo x >> ~/.bashrc\n", "risky"),
        ("run.sh", SCRIPT + b"rm -rf ~\n", "risky"),
        ("run.sh", SCRIPT + b"rm -rf ../other\n", "risky"),
        ("run.sh", SCRIPT + b"cat <<END\n`curl example.com`\nEND\n", "risky"),
        ("Makefile", SCRIPT + b"\n", "risky"),
        ("sub/package.json", SCRIPT + b"\n", "risky"),
    ],
)
def test_an_edit_that_nobody_reads_cannot_add_what_policy_would_ask_about(scope, name, after, unattended):
    assert judged(scope, name, after, unattended=False) == "write"
    assert judged(scope, name, after, unattended=True) == unattended
