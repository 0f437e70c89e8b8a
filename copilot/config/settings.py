"""Settings, from config.toml, then a trusted .shco.toml, then the caller's environment."""

import codecs
import difflib
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from copilot.config.paths import Paths
from copilot.config.trust import find_project_file, is_trusted
from copilot.core.errors import CopilotError
from copilot.core.files import write_atomically

FORMAT = 1
MAX_SETTINGS_BYTES = 256_000
_FROM_ENVIRONMENT = {"SHCO_MODEL": "model", "SHCO_BASE_URL": "base_url"}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    format: int = Field(default=FORMAT, ge=1)
    model: str = Field(default="local", min_length=1)
    base_url: str | None = None
    model_idle_s: float = Field(default=600, gt=0, le=7 * 86400)
    model_timeout_s: float = Field(default=300, gt=0, le=86400)
    repair_attempts: int = Field(default=4, ge=1, le=20)


@dataclass(frozen=True)
class LoadedSettings:
    settings: Settings
    untrusted: Path | None


def load_settings(paths: Paths, env: Mapping[str, str], cwd: Path) -> LoadedSettings:
    user_file = Path(paths.settings_file)
    values = parse_settings(user_file, read_settings_file(user_file))
    untrusted = None
    if project_file := find_project_file(cwd):
        with project_file.open("rb") as handle:
            content = handle.read(MAX_SETTINGS_BYTES + 1)
        if is_trusted(paths, project_file, content):
            values |= parse_settings(project_file, content)
        else:
            untrusted = project_file
    values |= {name: env[variable] for variable, name in _FROM_ENVIRONMENT.items() if env.get(variable, "").strip()}
    return LoadedSettings(Settings(**values), untrusted)


def _bad_settings(path: Path, problem: str, hint: str = "Correct the file, or remove it.") -> CopilotError:
    return CopilotError(f"{path}: {problem}", hint=hint, code="bad_settings")


def read_settings_file(path: Path) -> bytes:
    if not path.exists():
        return b""
    if not path.is_file() or path.stat().st_size > MAX_SETTINGS_BYTES:
        raise _bad_settings(path, f"settings must be a file of at most {MAX_SETTINGS_BYTES // 1000} kB.")
    return path.read_bytes()


def _decode(content: bytes) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.sub(r"\r\n?", "\n", content.decode("utf-16" if wide else "utf-8-sig", errors="replace"))


def parse_settings(path: Path, content: bytes) -> dict[str, Any]:
    try:
        table = tomllib.loads(_decode(content))
    except tomllib.TOMLDecodeError as error:
        raise _bad_settings(path, f"{error}.", 'Each line should look like: model = "local"') from error
    except RecursionError as error:
        raise _bad_settings(path, "values are nested too deeply.") from error
    values = {name.lower().replace("-", "_"): value for name, value in table.items()}
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise _bad_settings(path, "it was written for a newer version.", "Upgrade shell-copilot.")
    for name in values.keys() - Settings.model_fields.keys():
        near = difflib.get_close_matches(name, Settings.model_fields, n=1)
        hint = f"Did you mean `{near[0]}`?" if near else f"The settings are: {', '.join(Settings.model_fields)}."
        raise _bad_settings(path, f"there is no setting `{name}`.", hint)
    try:
        Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise _bad_settings(path, f"`{first['loc'][0]}`: {first['msg']}.") from error
    return values


def save_model_choice(paths: Paths, model: str) -> None:
    """Change the one line, so that the user's comments and other settings stay."""
    path = Path(paths.settings_file).resolve()
    content = read_settings_file(path)
    parse_settings(path, content)
    line = f"model = {json.dumps(model, ensure_ascii=False)}"
    text = _decode(content) or f"format = {FORMAT}\n"
    text, found = re.subn(
        r"""(?im)^[ \t]*["']?model["']?[ \t]*=[ \t]*(".*?"|'.*?')(?=\s*(#|$))""", lambda _: line, text
    )
    if not found:
        text = f"{text.rstrip()}\n{line}\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
