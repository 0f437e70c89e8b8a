"""Keyring backends to stand in for the desktop's. `use_keyring` makes the real library load one."""

import json
import os
import threading
from pathlib import Path

from keyring.backend import KeyringBackend


def use_keyring(home, backend):
    """The environment in which `backend` is the keyring: one of the classes here, or the library's fail or null."""
    folder = Path(home, ".config/python_keyring")
    folder.mkdir(parents=True, exist_ok=True)
    name = f"keyring.backends.{backend}.Keyring" if backend.islower() else f"tests.support.keyrings.{backend}"
    root = Path(__file__).parents[2]
    (folder / "keyringrc.cfg").write_text(f"[backend]\ndefault-keyring={name}\nkeyring-path={root}\n")
    return {"HOME": str(home), "TEST_KEYRING": str(Path(home, "keyring.json"))}


class Working(KeyringBackend):
    """Like the real ones, it can be found only through a variable in the caller's environment."""

    priority = 1

    def _change(self, name, *password):
        file = Path(os.environ["TEST_KEYRING"])
        held = json.loads(file.read_text()) if file.exists() else {}
        if password:
            file.write_text(json.dumps(held | {name: password[0]}))
        return held.get(name)

    def get_password(self, service, username):
        print("Some backends chatter.", end="")
        return self._change(f"{service} {username}")

    def set_password(self, service, username, password):
        self._change(f"{service} {username}", password)

    def delete_password(self, service, username):
        self._change(f"{service} {username}", None)


class Hanging(Working):
    def _change(self, *_):
        threading.Event().wait()
