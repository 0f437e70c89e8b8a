"""Records which of the project's lines each test runs. The project's own Python loads it as it starts.

pytest then takes it as a plugin, and would warn that it was imported before but for this word: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "settings.json")) as file:
    SETTINGS = json.load(file)
# After this only the tests that are known to fail are traced, so that the run ends in time.
HURRY_AT = time.time() + SETTINGS["limit_s"] / 3
tracers: dict[str, Any] = {}
ran: dict[str, set[int]] = {}
state: dict[str, Any] = {"depth": 0, "failed": False, "is_traced": False}


def tracer_for(filename: str) -> Any:
    path = os.path.realpath(filename)
    if not path.startswith(SETTINGS["root"] + os.sep) or path.startswith(HERE) or "-packages" in path:
        return None
    add = ran.setdefault(path, set()).add

    def on_line(frame: Any, event: str, argument: Any) -> Any:
        add(frame.f_lineno or 0)
        return on_line

    return on_line


def on_call(frame: Any, event: str, argument: Any) -> Any:
    filename = frame.f_code.co_filename
    if filename not in tracers:
        tracers[filename] = tracer_for(filename)
    return tracers[filename]


def begin(name: str) -> None:
    state["depth"] += 1
    if state["depth"] == 1:
        state["failed"] = False
        state["is_traced"] = time.time() < HURRY_AT or any(name in test for test in SETTINGS["failing"])
        if state["is_traced"]:
            threading.settrace(on_call)
            sys.settrace(on_call)


def end(failed: bool) -> None:
    state["depth"] -= 1
    state["failed"] = state["failed"] or failed
    if state["depth"] or not state["is_traced"]:
        return
    sys.settrace(None)
    threading.settrace(None)
    record = {"failed": state["failed"], "lines": {path: list(lines) for path, lines in list(ran.items()) if lines}}
    for lines in list(ran.values()):
        lines.clear()
    with open(os.path.join(HERE, f"{os.getpid()}.runs"), "a") as file:
        file.write(json.dumps(record) + "\n")


def pytest_runtest_logstart(nodeid: str) -> None:
    begin(nodeid.rpartition("::")[2])


def pytest_runtest_logreport(report: Any) -> None:
    state["failed"] = state["failed"] or report.failed


def pytest_runtest_logfinish() -> None:
    end(False)


def watch_unittest() -> None:
    import unittest

    run = unittest.TestCase.run

    def faults(result: Any) -> int:
        return len(getattr(result, "failures", ())) + len(getattr(result, "errors", ()))

    def traced_run(self: Any, result: Any = None) -> Any:
        before = faults(result)
        begin(self._testMethodName)
        try:
            return run(self, result)
        finally:
            end(faults(result) > before)

    unittest.TestCase.run = traced_run  # type: ignore[method-assign]


watch_unittest()
