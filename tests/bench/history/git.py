"""Git, with none of the user's settings, and with text that keeps every byte."""

import os
import subprocess

_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "Test"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "test@example.invalid"),
}


class GitError(Exception):
    pass


def git(folder, *arguments, stdin="", env=None):
    done = subprocess.run(
        ["git", "-C", folder, "-c", "core.quotepath=off", *arguments],
        input=stdin.encode(errors="surrogateescape"),
        env=os.environ | _ENV | (env or {}),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="surrogateescape")


def apply(folder, patch, *options):
    if patch:
        git(folder, "apply", "--whitespace=nowarn", *options, stdin=patch)
