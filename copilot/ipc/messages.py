"""What a client may send, checked as it enters the daemon."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter


class TerminalInfo(BaseModel):
    keyboard: bool = False
    tty: str = ""
    # Whether the interface is drawn on a terminal, and on which descriptor.
    live: bool = False
    screen_fd: Literal[1, 2] = 1
    columns: int = Field(default=80, ge=1)
    rows: int = Field(default=24, ge=1)


class Request(BaseModel):
    kind: Literal["ask", "resume", "start", "status", "try_model"]
    cwd: str = "/"
    env: dict[str, str] = Field(default_factory=dict)
    terminal: TerminalInfo = Field(default_factory=TerminalInfo)
    # From `??`: the file that the hook wrote. From `shco ask`: the words and flags.
    asked: bytes | None = None
    text: str = ""
    piped: bytes | None = None
    auto: bool = False
    dry_run: bool = False
    as_json: bool = False
    # For `resume`: how the command that the shell ran ended, and its number there.
    exit_code: int = 0
    number: int = 0

    @property
    def shell_id(self) -> str:
        return self.env.get("SHCO_SHELL", "")


class Keys(BaseModel):
    type: Literal["keys"]
    data: bytes


class Interrupt(BaseModel):
    type: Literal["interrupt"]


class StepDone(BaseModel):
    type: Literal["step_done"]
    exit_code: int
    output: bytes


CLIENT_MESSAGE: TypeAdapter[Keys | Interrupt | StepDone] = TypeAdapter(
    Annotated[Keys | Interrupt | StepDone, Field(discriminator="type")]
)
