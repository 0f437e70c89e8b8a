"""Whether the program on a PTY is waiting for input, or is merely silent."""

import fcntl
import os
import re
import select
import struct
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

Waiting = Literal["password", "line", "keys"]

_TIOCGPTN = 0x80045430
_SYSTEM_CALLS = {
    "x86_64": {"read": (0, 19, 275), "select": (23, 270), "poll": (7, 271), "epoll": (232, 281, 441)},
    "aarch64": {"read": (63, 65, 76), "select": (72,), "poll": (73,), "epoll": (22, 441)},
}
_MOST_DESCRIPTORS = 1024
_ASKS_FOR_A_SECRET = re.compile(
    r"(?i)\b(?:pass(?:word|phrase|code|wort)|pin|otp|token|secret|(?:api|access|private) key|one-time|2fa"
    r"|(?:verification|security|authentication) code|mot de passe|contraseña|пароль)\b|密码|パスワード"
)


def waiting_for(pty_fd: int, *, mid_line: bool = False) -> Waiting | None:
    """`mid_line` says that the cursor stands after some text, which is all there is to go by where /proc is closed."""
    try:
        modes = termios.tcgetattr(pty_fd)[tty.LFLAG]
    except termios.error:
        return None
    kind: Waiting = "keys" if not modes & termios.ICANON else "line" if modes & termios.ECHO else "password"
    is_reading = _is_reading(pty_fd)
    if is_reading is None:
        is_reading = kind != "line" or mid_line
    return kind if is_reading else None


def asks_for_a_secret(prompt_line: str) -> bool:
    """For programs that hide a password themselves, or do not hide it at all."""
    return bool(_ASKS_FOR_A_SECRET.search(prompt_line[-200:]))


def _is_reading(pty_fd: int) -> bool | None:
    """None when the system will not say: on macOS, or for a program such as sudo."""
    calls = _SYSTEM_CALLS.get(os.uname().machine) if sys.platform == "linux" else None
    if not calls:
        return None
    try:
        (number,) = struct.unpack("I", fcntl.ioctl(pty_fd, _TIOCGPTN, bytes(4)))
        group = os.tcgetpgrp(pty_fd)
    except OSError:
        return False
    terminal, is_hidden = (f"/dev/pts/{number}", "/dev/tty"), False
    for thread in _threads_of(group):
        try:
            if any(os.readlink(f"{thread}/fd/{fd}") in terminal for fd in _awaited(thread, calls)):
                return True
        except PermissionError:
            is_hidden = True
        except (OSError, ValueError, IndexError, OverflowError):
            continue
    return None if is_hidden else False


def _threads_of(group: int) -> Iterator[str]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getpgid(int(name)) == group:
                yield from (f"/proc/{name}/task/{thread}" for thread in os.listdir(f"/proc/{name}/task"))


def _awaited(thread: str, calls: dict[str, tuple[int, ...]]) -> list[int]:
    """The descriptors that a thread is blocked on reading."""
    with open(f"{thread}/syscall") as file:
        number, *arguments = (int(field, 0) for field in file.read().split())
    if number in calls["read"]:
        return arguments[:1]
    if number in calls["select"] and arguments[1]:
        count = min(arguments[0], _MOST_DESCRIPTORS)
        bits = int.from_bytes(_memory(thread, arguments[1], (count + 7) // 8), "little")
        return [fd for fd in range(count) if bits >> fd & 1]
    if number in calls["poll"] and arguments[1]:
        entries = struct.iter_unpack("ihh", _memory(thread, arguments[0], 8 * min(arguments[1], _MOST_DESCRIPTORS)))
        return [fd for fd, events, _ in entries if fd >= 0 and events & select.POLLIN]
    if number in calls["epoll"]:
        with open(f"{thread}/fdinfo/{arguments[0]}") as file:
            watched = re.findall(r"tfd:\s*(\d+) events:\s*(\w+)", file.read())
        return [int(fd) for fd, events in watched if int(events, 16) & select.POLLIN]
    return []


def _memory(thread: str, address: int, count: int) -> bytes:
    with open(f"{thread}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), count, address)
