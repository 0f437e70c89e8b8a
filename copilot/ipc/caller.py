"""The client as the daemon sees it: a screen, a keyboard, and a place to run steps."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from copilot.core.errors import EXIT_INTERRUPTED
from copilot.ipc import frames
from copilot.ipc.messages import CLIENT_MESSAGE, Keys, Request, StepDone


@dataclass(frozen=True)
class Link:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def receive(self) -> dict[str, Any]:
        try:
            length = frames.body_length(await self.reader.readexactly(frames.HEADER_BYTES))
            return frames.decode(await self.reader.readexactly(length))
        except asyncio.IncompleteReadError as error:
            raise ConnectionError("the client went away") from error

    def send(self, kind: str, **fields: Any) -> None:
        if not self.writer.is_closing():
            self.writer.write(frames.encode({"type": kind, **fields}))


class Caller:
    """Belongs to the task that creates it, and cancels that task, once, on Ctrl-C or when the client goes away."""

    def __init__(self, link: Link, request: Request) -> None:
        self.request = request
        self._link = link
        self._owner = asyncio.current_task()
        self._on_keys: Callable[[bytes], None] | None = None
        self._step: asyncio.Future[StepDone] | None = None
        self._shell_result: asyncio.Future[tuple[int, int]] | None = None
        self._listener = asyncio.create_task(self._listen())

    @property
    def away(self) -> bool:
        """The client has exited so that the shell can run a command, and is expected back."""
        return self._shell_result is not None and not self._shell_result.done()

    def write(self, text: str, fd: int | None = None) -> None:
        self._link.send("write", fd=fd or self.request.terminal.screen_fd, data=text.encode(errors="replace"))

    @contextmanager
    def keyboard(self, on_keys: Callable[[bytes], None]) -> Iterator[None]:
        """The client first discards whatever was typed ahead."""
        self._on_keys = on_keys
        self._link.send("keyboard", wanted=True)
        try:
            yield
        finally:
            self._on_keys = None
            self._link.send("keyboard", wanted=False)

    async def run_step(self, argv: list[str], cwd: str, env: dict[str, str]) -> StepDone:
        self._step = asyncio.get_running_loop().create_future()
        self._link.send("step", argv=argv, cwd=cwd, env=env)
        return await self._step

    def add_to_history(self, command: str) -> None:
        self._link.send("hand_back", action="remember", command=command)

    async def run_in_shell(self, command: str) -> tuple[int, int]:
        """The command's exit code, and its number in that shell."""
        self._shell_result = asyncio.get_running_loop().create_future()
        self._link.send("hand_back", action="run", command=command)
        self.finish(0)
        return await self._shell_result

    def come_back(self, link: Link, request: Request) -> None:
        assert self._shell_result
        self._link, self.request = link, request.model_copy(update={"asked": self.request.asked})
        self._listener = asyncio.create_task(self._listen())
        self._shell_result.set_result((request.exit_code, request.number))

    def give_up_waiting(self) -> None:
        if self._shell_result and self.away:
            self._shell_result.set_result((EXIT_INTERRUPTED, 0))

    def finish(self, exit_code: int) -> None:
        self._listener.cancel()
        self._link.send("exit", code=exit_code)
        self._link.writer.close()

    def cancel(self) -> None:
        """Only once, so that the run's clean-up is not itself cut short."""
        if self._owner and not self._owner.cancelling():
            self._owner.cancel()

    async def _listen(self) -> None:
        with suppress(ConnectionError, ValidationError):
            while True:
                message = CLIENT_MESSAGE.validate_python(await self._link.receive())
                if isinstance(message, Keys):
                    if self._on_keys:
                        self._on_keys(message.data)
                elif isinstance(message, StepDone):
                    if self._step and not self._step.done():
                        self._step.set_result(message)
                else:
                    self.cancel()
        self.cancel()
