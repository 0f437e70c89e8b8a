"""The model as one request sees it. Every prompt passes through the redactor here."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from copilot.config.paths import Paths
from copilot.config.settings import Settings
from copilot.core.errors import ModelError
from copilot.core.events import Emit
from copilot.llm.choice import ModelChoice
from copilot.llm.conversation import CutOff, Message, Reply, ToolSpec
from copilot.llm.embedded.server import CONTEXT_TOKENS
from copilot.llm.embedded.supervisor import EmbeddedServer
from copilot.llm.endpoint import Endpoint
from copilot.llm.exchange import Exchange
from copilot.llm.formats.wire import Request
from copilot.llm.meter import Meter, counted_usage
from copilot.llm.outgoing import Outgoing
from copilot.llm.transport import open_client
from copilot.policy.redact import Redactor
from copilot.telemetry.tracer import Tracer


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
    meter: Meter = field(default_factory=Meter)
    tracer: Tracer = field(default_factory=Tracer)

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

    async def calls_tools(self) -> bool:
        if self.settings.agent is not None:
            return self.settings.agent
        return self.choice.provider not in ("local", "none")

    async def window_tokens(self) -> int:
        small = self.choice.provider in ("local", "ollama")
        return min(CONTEXT_TOKENS, self.settings.max_context_tokens) if small else self.settings.max_context_tokens

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str]:
        request = Request(prompt.system, [Message(role="user", text=prompt.user)], temperature=prompt.temperature)
        if self.embedded:
            grammar = {"grammar": prompt.grammar} if prompt.grammar else {}
            request = replace(request, max_tokens=prompt.max_tokens, extra=grammar)
        async with aclosing(self._call(request, prompt.activity)) as parts:
            async for part in parts:
                if isinstance(part, str):
                    yield part
                elif part.stop != "done":
                    raise CutOff("The model's reply was cut off.", hint="Try again, or ask for less at once.")

    async def turn(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        *,
        max_tokens: int,
        on_text: Callable[[str], None],
    ) -> Reply:
        async with aclosing(self._call(Request(system, messages, tools, max_tokens, cache=True), "Thinking")) as parts:
            while isinstance(part := await anext(parts), str):
                on_text(part)
            return part

    async def _call(self, request: Request, activity: str) -> AsyncGenerator[str | Reply]:
        """The text as it comes, and then the whole reply."""
        self.require()
        async with self._endpoint() as endpoint:
            request = self._outgoing.redacted(request, [endpoint.api_key])
            if self.embedded:
                extra = {**request.extra, "chat_template_kwargs": {"enable_thinking": False}}
                request = replace(request, system=request.system + self.server.system_suffix, extra=extra)
            exchange = Exchange(endpoint, request, activity, self.emit, 0 if self.embedded else 3)
            with self.tracer.span(f"chat {endpoint.model}", {"gen_ai.operation.name": "chat"}, is_client=True):
                async with (
                    open_client(endpoint, self.env, self.settings.model_timeout_s) as client,
                    aclosing(exchange.text(client)) as pieces,
                ):
                    async for piece in pieces:
                        yield piece
            usage = counted_usage(request, exchange.draft)
            if endpoint.provider in ("local", "ollama"):
                usage.cost_usd = 0
            self.meter.add(usage)
        yield exchange.reply(usage)

    @cached_property
    def _outgoing(self) -> Outgoing:
        return Outgoing(self.redactor)

    @asynccontextmanager
    async def _endpoint(self) -> AsyncIterator[Endpoint]:
        if not self.embedded:
            yield self.choice.remote_endpoint(self.settings, self.env)
            return
        file = self.choice.model_file(self.paths, self.cwd)
        async with self.server.serving(file, self.settings.model_idle_s, self.emit) as endpoint:
            yield endpoint
