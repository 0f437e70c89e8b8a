"""The one process that drains every pane: `python -m copilot.panes.collector RUNTIME_FOLDER`.

tmux starts this for each pane, with the pane's output as stdin. The first to start stays. Each later one passes
its stdin to the first and exits. The collector ends with its last pane.
"""

import fcntl
import os
import selectors
import socket
import sys
from contextlib import suppress

from copilot.ipc.sockets import connect, listen, peer_is_this_user
from copilot.panes.recorder import PaneRecorder

SOCKET_NAME = "collector.sock"
# A request is one of these bytes; WANT is followed by a command's key. FOUND opens a reply that has output.
ADOPT, WANT, FOUND = b"A", b"W", b"+"
_TIMEOUT_S = 2.0


class Collector:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._selector = selectors.DefaultSelector()
        self._selector.register(listener, selectors.EVENT_READ)
        self._panes: dict[int, PaneRecorder] = {}
        self._waiting: list[tuple[socket.socket, bytes]] = []

    def adopt(self, pane: int) -> None:
        self._panes[pane] = PaneRecorder()
        self._selector.register(pane, selectors.EVENT_READ)

    def run(self) -> None:
        while self._panes:
            # Panes come first, so that a question sees all that tmux has already sent.
            for key, _ in sorted(self._selector.select(), key=lambda ready: ready[0].fd not in self._panes):
                if key.fd in self._panes:
                    self._drain(key.fd)
                else:
                    with suppress(OSError):
                        self._accept()
            self._waiting = [(caller, key) for caller, key in self._waiting if not self._answer(caller, key)]

    def _drain(self, pane: int) -> None:
        try:
            data = os.read(pane, 1 << 18)
        except OSError:
            data = b""
        if data:
            self._panes[pane].feed(data)
        else:
            self._selector.unregister(pane)
            del self._panes[pane]
            os.close(pane)

    def _accept(self) -> None:
        caller, _ = self._listener.accept()
        caller.settimeout(_TIMEOUT_S)
        request, panes, _, _ = socket.recv_fds(caller, 256, 1) if peer_is_this_user(caller) else (b"", [], 0, None)
        if request.startswith(WANT):
            self._waiting.append((caller, request[1:]))
            return
        with caller:
            for pane in panes:
                self.adopt(pane)
                caller.send(ADOPT)

    def _answer(self, caller: socket.socket, key: bytes) -> bool:
        """False while the command's output is still arriving."""
        if any(pane.recording == key for pane in self._panes.values()):
            return False
        with caller, suppress(OSError):
            for pane in self._panes.values():
                if (output := pane.output_of(key)) is not None:
                    caller.sendall(FOUND + output)
        return True


def _hand_over(path: str, pane: int) -> bool:
    try:
        with socket.socket(fileno=connect(path, _TIMEOUT_S).detach()) as collector:
            collector.settimeout(_TIMEOUT_S)
            socket.send_fds(collector, [ADOPT], [pane])
            return collector.recv(1) == ADOPT
    except OSError:
        return False


def main(runtime: str) -> None:
    path = os.path.join(runtime, SOCKET_NAME)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _hand_over(path, sys.stdin.fileno()):
            return
        collector = Collector(socket.socket(fileno=listen(path).detach()))
    os.chdir("/")
    with suppress(OSError):
        os.setsid()
    collector.adopt(sys.stdin.fileno())
    collector.run()


if __name__ == "__main__":
    main(sys.argv[1])
