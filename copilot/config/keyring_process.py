"""One keyring operation, in a process of its own: a call that hangs on D-Bus or a dialog cannot be interrupted.

The question comes on stdin and the answer leaves on stdout, so that no key is ever in a command line.
"""

import json
import signal
import sys
from typing import Any


def _answer(question: dict[str, Any]) -> dict[str, str | None]:
    import keyring

    service = question["service"]
    for name, key in question["changes"].items():
        if key:
            keyring.set_password(service, name, key)
        elif keyring.get_password(service, name):
            keyring.delete_password(service, name)
    return {name: keyring.get_password(service, name) for name in question["names"]}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    # In case the parent is killed while it waits.
    signal.alarm(int(asked["timeout_s"]) + 2)
    found = _answer(asked)
    print(f"\n{json.dumps(found)}")
