"""One step on a PTY: its output is shown live and kept, and the user can type into it."""

import os
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pexpect

from copilot.core.errors import EXIT_INTERRUPTED
from copilot.terminal.bounded import BoundedOutput

_INTERRUPT, _END_OF_INPUT, _SUSPEND = b"\x03", b"\x04", b"\x1a"
_INTERRUPTS_BEFORE_KILL = 3
_QUIET_S = 0.5
_CANNOT_START = 126


@dataclass(frozen=True)
class Finished:
    exit_code: int
    output: bytes


def run_step(argv: list[str], cwd: str, env: dict[str, str], *, keyboard: int | None, screen: int) -> Finished:
    """With no keyboard, a step that goes quiet is sent end-of-file, so that a prompt cannot hang it."""
    with _signals_as_bytes() as signals:
        try:
            child: pexpect.spawn[bytes] = pexpect.spawn(
                argv[0], argv[1:], cwd=cwd, env=env, dimensions=_size(screen), echo=keyboard is not None
            )
        except (pexpect.ExceptionPexpect, OSError, ValueError) as error:
            message = f"Could not start {argv[0]} in {cwd}: {error}\n".encode(errors="replace")
            os.write(screen, message)
            return Finished(_CANNOT_START, message)
        child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        relay = _Relay(child, keyboard, screen)
        try:
            with _raw(keyboard):
                relay.run(signals)
        finally:
            if relay.interrupts or child.isalive():
                _kill_session(child.pid or 0)
                child.wait()
            child.close()
    exit_code = child.exitstatus if child.exitstatus is not None else 128 + (child.signalstatus or 0)
    return Finished(EXIT_INTERRUPTED if relay.interrupts else exit_code, relay.output.value())


class _Relay:
    def __init__(self, child: "pexpect.spawn[bytes]", keyboard: int | None, screen: int) -> None:
        self.output = BoundedOutput()
        self.interrupts = 0
        self._child = child
        self._keyboard = keyboard
        self._screen = screen
        self._saved_mode = termios.tcgetattr(keyboard) if keyboard is not None else []
        self._to_child = b""
        self._open = True
        self._mid_line = False
        os.set_blocking(child.child_fd, False)

    def run(self, signals: int) -> None:
        pty = self._child.child_fd
        while self._child.isalive() and self.interrupts < _INTERRUPTS_BEFORE_KILL:
            sources = [signals, *([pty] if self._open else []), *([] if self._keyboard is None else [self._keyboard])]
            timeout_s = _QUIET_S if self._keyboard is None else None
            ready, writable, _ = select.select(sources, [pty] if self._to_child and self._open else [], [], timeout_s)
            if not ready and not writable:
                self._to_child = _END_OF_INPUT
            if writable:
                with suppress(OSError):
                    self._to_child = self._to_child[os.write(pty, self._to_child) :]
            if pty in ready:
                self._show_output()
            if signals in ready:
                self._handle_signals(os.read(signals, 64))
            if self._keyboard is not None and self._keyboard in ready:
                self._forward_keys(self._keyboard)
        # A process left in the background may hold the PTY open and write for ever.
        deadline = time.monotonic() + _QUIET_S
        while self._show_output() and time.monotonic() < deadline:
            pass
        if self._mid_line:
            self._write(b"\r\n")

    def _show_output(self) -> bool:
        try:
            data = os.read(self._child.child_fd, 65536)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        self._open = bool(data)
        if data:
            self.output.add(data)
            self._write(data)
            if not data.startswith(b"\x1b") or b"\n" in data:
                last_line = data.rpartition(b"\n")[2]
                self._mid_line = bool(last_line) and not last_line.startswith(b"\x1b")
        return self._open

    def _write(self, data: bytes) -> None:
        if not os.isatty(self._screen):
            data = data.replace(b"\r\n", b"\n")
        while data:
            data = data[os.write(self._screen, data) :]

    def _handle_signals(self, numbers: bytes) -> None:
        if signal.SIGWINCH in numbers:
            self._child.setwinsize(*_size(self._screen))
        if {signal.SIGINT, signal.SIGTERM, signal.SIGHUP} & set(numbers):
            self.interrupts = _INTERRUPTS_BEFORE_KILL

    def _forward_keys(self, keyboard: int) -> None:
        try:
            keys = os.read(keyboard, 4096)
        except OSError:
            keys = b""
        if not keys:
            self.interrupts = _INTERRUPTS_BEFORE_KILL
        # An editor or a REPL turns signals off, and takes these as ordinary keys.
        if termios.tcgetattr(self._child.child_fd)[tty.LFLAG] & termios.ISIG:
            self.interrupts += keys.count(_INTERRUPT)
            if _SUSPEND in keys:
                keys = keys.replace(_SUSPEND, b"")
                self._suspend(keyboard)
        self._to_child += keys

    def _suspend(self, keyboard: int) -> None:
        group = os.tcgetpgrp(self._child.child_fd)
        os.killpg(group, signal.SIGSTOP)
        termios.tcsetattr(keyboard, termios.TCSADRAIN, self._saved_mode)
        os.kill(0, signal.SIGTSTP)
        tty.setraw(keyboard, termios.TCSADRAIN)
        os.killpg(group, signal.SIGCONT)


def _size(screen: int) -> tuple[int, int]:
    columns, rows = os.get_terminal_size(screen) if os.isatty(screen) else (0, 0)
    return rows or 24, columns or 200


def _kill_session(leader: int) -> None:
    """Everything that the step started, including what moved to a process group of its own."""
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    for name in os.listdir("/proc") if sys.platform == "linux" else []:
        with suppress(OSError, ValueError):
            if os.getsid(int(name)) == leader:
                os.kill(int(name), signal.SIGKILL)


@contextmanager
def _raw(keyboard: int | None) -> Iterator[None]:
    if keyboard is None:
        yield
        return
    saved = termios.tcgetattr(keyboard)
    tty.setraw(keyboard, termios.TCSADRAIN)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(keyboard, termios.TCSADRAIN, saved)


@contextmanager
def _signals_as_bytes() -> Iterator[int]:
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    watched = (signal.SIGCHLD, signal.SIGWINCH, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.signal(number, lambda *_: None) for number in watched}
    previous = signal.set_wakeup_fd(writing)
    try:
        yield reading
    finally:
        signal.set_wakeup_fd(previous)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        os.close(reading)
        os.close(writing)
