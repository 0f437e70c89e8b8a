"""The model's own process, serving a tiny converted model. Its weights are noise, so a grammar fixes the answer."""

import asyncio
import os
import stat

import pytest

from copilot.core.errors import ModelError
from copilot.core.events import Working
from copilot.llm.model import Prompt

PROMPT = Prompt("Be brief.", "Well?", grammar='root ::= "yes"')


@pytest.fixture(autouse=True)
def runtime(paths):
    paths.prepare_runtime()


def test_it_starts_on_demand_recovers_from_a_kill_and_ends_when_idle(make_model, converted, paths, events):
    file = converted()
    model = make_model(model=f"local:{file}")

    async def use():
        try:
            assert await asyncio.gather(model.complete(PROMPT), model.complete(PROMPT)) == ["yes", "yes"]
            assert events.count(Working("Loading the model")) == 1
            assert stat.S_ISSOCK(os.stat(f"{paths.runtime}/model.sock").st_mode)

            killed = model.server._process
            killed.kill()
            await killed.wait()
            async with model.server.serving(file, 0.01, events.append):
                restarted = model.server._process

            assert restarted.pid != killed.pid
            await restarted.wait()
            assert model.server.pid is None
        finally:
            model.server.stop()

    asyncio.run(use())


def test_a_damaged_file_is_reported(make_model, tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"not a model")
    model = make_model(model="local:bad.gguf")

    with pytest.raises(ModelError, match="could not be loaded") as raised:
        asyncio.run(model.complete(PROMPT))

    assert "model.log" in raised.value.hint
    assert model.server.pid is None
