"""Asking a model's own server what it can do. One that does not say, or is not running, is not an error here."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import httpx

from copilot.core.events import Emit, Working
from copilot.llm.endpoint import Endpoint
from copilot.llm.formats.wire import Json, Lenient
from copilot.llm.transport import open_client

OLLAMA_DEFAULT_WINDOW = 4096
_PATIENCE_S = 5
_Page = TypeVar("_Page", bound=Lenient)


class _Shown(Lenient):
    capabilities: tuple[str, ...] = ()
    parameters: str = ""
    model_info: Json | None = None
    # Set for a model that Ollama only relays to its cloud.
    remote_host: str = ""


class _Listed(Lenient):
    id: str = ""
    name: str = ""
    context_length: int = 0
    max_model_len: int = 0


class _Listing(Lenient):
    models: tuple[_Listed, ...] = ()
    data: tuple[_Listed, ...] = ()


class _Slot(Lenient):
    n_ctx: int = 0


class _Properties(Lenient):
    default_generation_settings: _Slot = _Slot()


class Abilities:
    def __init__(self, endpoint: Endpoint, env: Mapping[str, str]) -> None:
        self._endpoint, self._env = endpoint, env

    async def ollama_calls_tools(self) -> bool:
        return "tools" in (await self._shown()).capabilities

    async def ollama_window_tokens(self, load_timeout_s: float, emit: Emit) -> int:
        """Not the length that the model was trained for: Ollama gives it far less, unless told otherwise."""
        shown = await self._shown()
        lengths = [value for name, value in (shown.model_info or {}).items() if name.endswith(".context_length")]
        trained = next((length for length in lengths if isinstance(length, int) and length > 0), 0)
        if shown.remote_host and trained:
            return trained
        if written := re.search(r"(?m)^num_ctx\s+([1-9]\d{0,8})\b", shown.parameters):
            return min(int(written[1]), trained or int(written[1]))
        if not (loaded := await self._loaded_window()) and shown.capabilities:
            # The server's own setting shows only in a loaded model. A request with no prompt loads it.
            emit(Working("Loading the model"))
            body = {"model": self._endpoint.model, "stream": False}
            await self._page(Lenient, self._endpoint.beside("api/generate"), body, load_timeout_s)
            loaded = await self._loaded_window()
        return loaded or min(OLLAMA_DEFAULT_WINDOW, trained or OLLAMA_DEFAULT_WINDOW)

    async def served_window_tokens(self) -> int | None:
        """As vLLM and OpenRouter list it, or as llama.cpp was started."""
        for listed in (await self._page(_Listing, "models")).data:
            if listed.id == self._endpoint.model and (window := listed.max_model_len or listed.context_length) > 0:
                return window
        properties = await self._page(_Properties, self._endpoint.beside("props"))
        return max(0, properties.default_generation_settings.n_ctx) or None

    async def _shown(self) -> _Shown:
        return await self._page(_Shown, self._endpoint.beside("api/show"), {"model": self._endpoint.model})

    async def _loaded_window(self) -> int:
        name = self._endpoint.model.lower()
        running = (await self._page(_Listing, self._endpoint.beside("api/ps"))).models
        return next(
            (max(0, each.context_length) for each in running if each.name.lower() in (name, f"{name}:latest")), 0
        )

    async def _page(
        self, shape: type[_Page], url: httpx.URL | str, body: Any = None, timeout_s: float = _PATIENCE_S
    ) -> _Page:
        try:
            async with asyncio.timeout(timeout_s), open_client(self._endpoint, self._env, timeout_s) as client:
                response = await client.request("POST" if body else "GET", url, json=body)
            return shape.model_validate(response.raise_for_status().json())
        except (httpx.HTTPError, TimeoutError, ValueError, RecursionError):
            return shape()
