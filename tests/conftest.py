import pytest

from tests.support.model_server import FakeModel
from tests.support.terminal import Machine


@pytest.fixture
def machine():
    with Machine() as scratch:
        yield scratch


@pytest.fixture
def fake_model(machine):
    """A scripted model that the machine's shells use. List it before `shell`."""
    with FakeModel() as model:
        machine.env |= {"SHCO_MODEL": "compatible:scripted", "SHCO_BASE_URL": model.url}
        yield model


@pytest.fixture(params=["zsh", "bash"])
def shell_name(request):
    return request.param


@pytest.fixture
def shell(machine, shell_name):
    return machine.shell(shell_name)
