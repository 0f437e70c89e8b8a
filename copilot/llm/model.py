"""The model as one request sees it. Every prompt passes through the redactor here."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from copilot.config.paths import Paths
from copilot.config.settings import Settings
from copilot.core.errors import ModelError
from copilot.core.events import Emit, Working
from copilot.llm.chat import Endpoint, open_client, stream_reply
from copilot.llm.choice import ModelChoice
from copilot.llm.embedded.supervisor import EmbeddedServer
from copilot.llm.replies import ThoughtFilter
from copilot.policy.redact import Redactor


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    activity: str = "Thinking"
    temperature: float = 0.0
    # These two bind the embedded model only: other servers know no grammar, and may think before they answer.
    max_tokens: int = 300
    grammar: str | None = None


@dataclass(frozen=True)
class Model:
    settings: Settings
    paths: Paths
    cwd: Path
    env: Mapping[str, str]
    redactor: Redactor
    server: EmbeddedServer
    emit: Emit

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice.parse(self.settings.model)

    @property
    def embedded(self) -> bool:
        return self.choice.provider == "local"

    @property
    def context_chars(self) -> int:
        """How much of a log to send. The embedded model is slow to read; Ollama cuts silently at 4096 tokens."""
        return 1200 if self.embedded else 6000

    def require(self) -> None:
        """Raise now if there is no model to ask, before anything is run on its behalf."""
        if self.choice.provider == "none":
            raise ModelError(
                "This needs a model, and the model is set to `none`.",
                hint="Unset SHCO_MODEL, or run `shco model use local`.",
                code="no_model",
            )
        if self.embedded:
            self.choice.model_file(self.paths, self.cwd)
        else:
            self.choice.remote_endpoint(self.settings, self.env)

    async def complete(self, prompt: Prompt) -> str:
        return "".join([piece async for piece in self.stream(prompt)])

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str]:
        self.require()
        thoughts = ThoughtFilter()
        async with self._endpoint() as endpoint:
            self.emit(Working(prompt.activity))
            async with (
                open_client(endpoint, self.env, self.settings.model_timeout_s) as client,
                aclosing(stream_reply(client, endpoint, self._body(prompt))) as pieces,
            ):
                async for piece in pieces:
                    if text := thoughts.feed(piece):
                        yield text
        if text := thoughts.finish():
            yield text

    @asynccontextmanager
    async def _endpoint(self) -> AsyncIterator[Endpoint]:
        if not self.embedded:
            yield self.choice.remote_endpoint(self.settings, self.env)
            return
        file = self.choice.model_file(self.paths, self.cwd)
        async with self.server.serving(file, self.settings.model_idle_s, self.emit) as endpoint:
            yield endpoint

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        system, user = (
            self.redactor.redact(text).encode(errors="replace").decode() for text in (prompt.system, prompt.user)
        )
        system += self.server.system_suffix if self.embedded else ""
        body: dict[str, Any] = {
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "temperature": prompt.temperature,
        }
        if self.embedded:
            body |= {"max_tokens": prompt.max_tokens, "chat_template_kwargs": {"enable_thinking": False}}
            if prompt.grammar:
                body["grammar"] = prompt.grammar
        return body
