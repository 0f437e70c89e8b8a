"""Carries one loopback port into a sandbox that has no network, through a Unix socket in its folder.

Inside the sandbox this file is run as a script: `bridge.py PORT SOCKET`.
"""

import select
import socket
import socketserver
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path


def _relay_to(family, address):
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(family) as far, suppress(OSError):
                far.connect(address)
                while data := (source := select.select([self.request, far], [], [])[0][0]).recv(1 << 16):
                    (self.request if source is far else far).sendall(data)

    return Relay


@contextmanager
def outer_end(port, socket_path):
    with socketserver.ThreadingUnixStreamServer(
        str(socket_path), _relay_to(socket.AF_INET, ("127.0.0.1", port))
    ) as end:
        end.daemon_threads = True
        threading.Thread(target=end.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            end.shutdown()


def _inner_end(port, socket_path):
    with socketserver.ThreadingTCPServer(("127.0.0.1", port), _relay_to(socket.AF_UNIX, socket_path)) as end:
        Path(socket_path).with_suffix(".ready").touch()
        end.serve_forever(60)


if __name__ == "__main__":
    _inner_end(int(sys.argv[1]), sys.argv[2])
