"""A project with a remote and a colleague's clone, and the scripts that put them into each state."""

import functools
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

CLONE = """set -e
git init -q -b main; seq 9 >list; git add list; git commit -qm one
git init -q --bare -b main ../origin; git remote add origin ../origin; git push -qu origin main
git clone -q ../origin ../peer
git -C ../peer config user.name Peer; git -C ../peer config user.email peer@example.invalid
"""
PUSHED_TOPIC = "git switch -qc topic; echo a >a; git add a; git commit -qm wip; git push -qu origin topic\n"
AMEND = "git commit -q --amend -m 'Explain the limit'\n"
FETCH = "git fetch -q\n"
RESTART = (
    "(cd ../peer; git switch -q --orphan new; echo new >core; git add core; git commit -qm again\n"
    "git push -qf origin new:main)\n"
)


def change(line, to):
    return f"perl -pi -e 's/^{line}$/{to}/' list\n"


def commit(script, message="mine"):
    return f"{script}\ngit add -A; git commit -qm '{message}'\n"


def by_peer(script, branch="main"):
    return f"(cd ../peer; git fetch -q; git checkout -qB {branch} origin/{branch}\n{script}\ngit push -qf)\n"


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def origin_over_http(machine):
    """A sandbox cannot reach it, so nothing that fetches is rehearsed."""
    handler = functools.partial(_Quiet, directory=machine.project.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/origin"
        machine.run(f"git -C ../origin update-server-info && git remote set-url origin {url}")
        try:
            yield
        finally:
            server.shutdown()
