"""The Chat Completions wire format, streamed."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from copilot.core.errors import ModelError
from copilot.core.text import shorten
from copilot.llm.network import proxy_for, using_proxy, verification_for

MAX_REPLY_BYTES = 20_000_000


class CutOff(ModelError):
    """The reply stopped before its end, so nothing in it can be acted on."""

    code = "reply_cut_off"


@dataclass(frozen=True)
class Endpoint:
    base_url: httpx.URL
    model: str
    label: str
    when_unreachable: str
    api_key: str = field(default="", repr=False)
    socket_path: str | None = None

    def quote(self, detail: str) -> str:
        """A server's words, fit to show. Some repeat the key that they turned down."""
        return shorten(detail.replace(self.api_key, "[key]") if self.api_key else detail, 300)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None


class _Problem(BaseModel):
    message: str = ""


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    error: _Problem | str | None = None
    # Where vLLM puts the text of an error.
    message: str = ""

    @property
    def problem(self) -> str:
        return self.error.message if isinstance(self.error, _Problem) else self.error or self.message


def open_client(endpoint: Endpoint, env: Mapping[str, str], timeout_s: float) -> httpx.AsyncClient:
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        raise ModelError("The API key holds characters that no key has.", hint="Set SHCO_API_KEY again.")
    with using_proxy():
        transport = httpx.AsyncHTTPTransport(
            uds=endpoint.socket_path,
            proxy=proxy_for(endpoint.base_url, env),
            verify=verification_for(endpoint.base_url, env),
        )
    return httpx.AsyncClient(
        base_url=endpoint.base_url,
        transport=transport,
        trust_env=False,
        timeout=httpx.Timeout(timeout_s, connect=10),
        headers={"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {},
    )


@contextmanager
def reaching(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        if "[SSL" in str(error):
            raise ModelError(
                f"No secure connection to {endpoint.label} could be made: {error}",
                hint="Check that the address should begin with https, or set SSL_CERT_FILE to its authority's file.",
            ) from error
        raise ModelError(f"Could not connect to {endpoint.label}.", hint=endpoint.when_unreachable) from error
    except httpx.TimeoutException as error:
        raise ModelError(
            f"No answer came from {endpoint.label} in time.", hint="Try again, or raise model_timeout_s in config.toml."
        ) from error
    except httpx.HTTPError as error:
        raise ModelError(f"The connection to {endpoint.label} broke.", hint="Try again.") from error


async def stream_reply(client: httpx.AsyncClient, endpoint: Endpoint, body: dict[str, Any]) -> AsyncGenerator[str]:
    finish_reason, answered = None, False
    with reaching(endpoint):
        request = body | {"model": endpoint.model, "stream": True}
        async with client.stream("POST", "chat/completions", json=request) as response:
            if response.status_code != httpx.codes.OK:
                raise await _rejection(response, endpoint)
            async for payload in _payloads(response):
                if payload == "[DONE]":
                    finish_reason = finish_reason or "stop"
                    break
                for choice in _parse(payload, endpoint).choices or []:
                    answered = True
                    finish_reason = choice.finish_reason or finish_reason
                    if (part := choice.delta or choice.message) and part.content:
                        yield part.content
    if finish_reason and not answered:
        raise _wrong_format(endpoint)
    if finish_reason in (None, "length", "content_filter"):
        raise CutOff("The model's reply was cut off.", hint="Try again, or ask for less at once.")


async def _lines(response: httpx.Response) -> AsyncIterator[str]:
    # Not aiter_lines, which also splits at U+2028 inside a JSON string, and has no limit.
    pending = b""
    async for received in response.aiter_bytes():
        if response.num_bytes_downloaded > MAX_REPLY_BYTES:
            raise ModelError("The model's reply does not end.", hint="Try again, or choose another model.")
        *lines, pending = (pending + received).split(b"\n")
        for line in lines:
            yield line.decode(errors="replace").rstrip("\r")
    yield pending.decode(errors="replace")


async def _payloads(response: httpx.Response) -> AsyncIterator[str]:
    if "event-stream" not in response.headers.get("content-type", "event-stream"):
        # Some servers ignore `stream` and answer in one piece.
        yield "\n".join([line async for line in _lines(response)])
        yield "[DONE]"
        return
    async for line in _lines(response):
        if line.startswith("data:") and (payload := line[5:].strip()):
            yield payload


def _wrong_format(endpoint: Endpoint) -> ModelError:
    return ModelError(
        f"The answer from {endpoint.label} is not in the Chat Completions format.",
        hint="Check SHCO_BASE_URL; it usually ends in /v1.",
    )


def _parse(payload: str, endpoint: Endpoint) -> _Chunk:
    try:
        chunk = _Chunk.model_validate_json(payload)
    except ValidationError as error:
        raise _wrong_format(endpoint) from error
    if chunk.error:
        raise ModelError(f"The model failed: {endpoint.quote(chunk.problem)}", hint="Try again.")
    return chunk


async def _rejection(response: httpx.Response, endpoint: Endpoint) -> ModelError:
    try:
        detail = _Chunk.model_validate_json("\n".join([line async for line in _lines(response)])).problem
    except ValidationError:
        detail = ""
    hints = {
        **dict.fromkeys((301, 302, 307, 308), "The server has moved; correct SHCO_BASE_URL."),
        401: "Check SHCO_API_KEY.",
        403: "Check SHCO_API_KEY.",
        404: f"Check that the server has `{endpoint.model}`, and that its address ends in /v1.",
        429: "Wait a little and try again.",
    }
    return ModelError(
        f"HTTP {response.status_code} from {endpoint.label}: {endpoint.quote(detail or response.reason_phrase)}",
        hint=hints.get(response.status_code, "Try again, or run `shco doctor`."),
    )
