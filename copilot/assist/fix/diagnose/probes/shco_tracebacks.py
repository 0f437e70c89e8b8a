"""A pytest plugin. A `--tb=no` on the command line wins over PYTEST_ADDOPTS, but not over this."""

from typing import Any


def pytest_configure(config: Any) -> None:
    config.option.tbstyle = "short"
    config.option.no_summary = False
