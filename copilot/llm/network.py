"""HTTP settings from the caller's environment, since the daemon's own says nothing about them."""

import os
import ssl
from collections.abc import Mapping
from functools import lru_cache

import httpx

from copilot.core.errors import CopilotError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def checked_url(address: str, setting: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 65536:
        raise CopilotError(
            f"{setting} is not a web address.", hint="Write it like http://localhost:8080/v1", code="bad_settings"
        )
    return url


def proxy_for(url: httpx.URL, env: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    exempt = [host.strip().lstrip(".") for host in variable("no_proxy").split(",") if host.strip()]
    if url.host in _LOOPBACK or any(host in ("*", url.host) or url.host.endswith(f".{host}") for host in exempt):
        return None
    proxy = variable(f"{url.scheme}_proxy") or variable("all_proxy")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def verification_for(url: httpx.URL, env: Mapping[str, str]) -> ssl.SSLContext:
    if url.scheme != "https":
        # Still verifies, so a redirect to https fails safely, but loads no certificates: that takes 30 ms.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    bundle = env.get("SSL_CERT_FILE", "")
    return _context(bundle if os.path.isfile(bundle) else "")


@lru_cache(maxsize=4)
def _context(bundle: str) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=bundle) if bundle else httpx.create_ssl_context(trust_env=False)
