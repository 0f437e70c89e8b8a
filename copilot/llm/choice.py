"""What a model setting such as `ollama:qwen3` means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from copilot.config.paths import Paths
from copilot.config.settings import Settings
from copilot.core.errors import ModelError, UsageError
from copilot.llm.embedded.catalog import CATALOG, DEFAULT_MODEL
from copilot.llm.endpoint import Endpoint
from copilot.llm.network import checked_url

FORMS = "local, local:PATH.gguf, none, ollama:MODEL or compatible:MODEL"
_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class ModelChoice:
    provider: str
    name: str = ""

    @classmethod
    def parse(cls, setting: str) -> "ModelChoice":
        provider, _, name = (part.strip() for part in setting.partition(":"))
        provider = provider.lower()
        if provider in CATALOG and not name:
            return cls("local", provider)
        if provider in ("local", "none") or (provider in ("ollama", "compatible") and name):
            return cls(provider, name)
        raise UsageError(f"`{setting}` is not a model that this version can use.", hint=f"Use {FORMS}.")

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.name else self.provider

    def model_file(self, paths: Paths, cwd: Path) -> Path:
        if self.name and self.name.lower() not in CATALOG:
            file = Path(paths.home, self.name[2:]) if self.name.startswith("~/") else cwd / self.name
            if not file.is_file():
                raise ModelError(f"There is no model file at {file}.", hint="Correct the path after `local:`.")
            return file
        # A plain `local` takes whichever has been pulled, the default first.
        wanted = [CATALOG[self.name.lower()]] if self.name else [DEFAULT_MODEL, *CATALOG.values()]
        for model in wanted:
            if found := model.installed(paths):
                return found
        pull = f"shco model pull {self.name}".strip()
        raise ModelError("The embedded model has not been downloaded.", hint=f"Run `{pull}`.", code="model_missing")

    def remote_endpoint(self, settings: Settings, env: Mapping[str, str]) -> Endpoint:
        if settings.base_url:
            url = checked_url(settings.base_url.rstrip("/").removesuffix("/chat/completions"), "SHCO_BASE_URL")
        elif self.provider == "ollama":
            host = env.get("OLLAMA_HOST") or "127.0.0.1"
            host = f"127.0.0.1{host}" if host.startswith(":") else host
            url = checked_url(host if "://" in host else f"http://{host}", "OLLAMA_HOST")
            url = url if re.search(r"://|:\d+(/|$)", host) else url.copy_with(port=_OLLAMA_PORT)
        else:
            raise ModelError(
                "A `compatible:` model needs its server's address.",
                hint="Set SHCO_BASE_URL, for example to http://localhost:8080/v1",
            )
        if self.provider == "ollama" and url.path == "/":
            url = url.copy_with(path="/v1")
        start = "Run `ollama serve`" if self.provider == "ollama" else "Start the model server"
        return Endpoint(
            url,
            self.name,
            label=url.netloc.decode(),
            when_unreachable=f"{start}, or check SHCO_BASE_URL.",
            provider=self.provider,
            api_key=env.get("SHCO_API_KEY", "").strip(),
        )
