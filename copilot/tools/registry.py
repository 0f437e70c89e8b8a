"""Every tool by name, in the order in which they are offered."""

from importlib import import_module
from importlib.util import find_spec

from copilot.tools.tool import Tool

_SHELL = "copilot.tools.workbench.shell"
_WORKBENCH: list[Tool] = [import_module(_SHELL).run_shell] if find_spec(_SHELL) else []

TOOLS: dict[str, Tool] = {tool.name: tool for tool in _WORKBENCH}
