import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool

from adk_lessons import Conversation, setup
from adk_lessons.models import choose, hosted
from servers import model_server
from travel import find_trains


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()  # Hides any .env further up.
    yield
    choose._unset_all()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each wait between tries, which are noted and not slept."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(hosted, "sleep", note)
    return noted


@pytest.fixture(params=["gemini", "openai"])
def server(request, monkeypatch):
    with model_server(request.param, monkeypatch) as server:
        yield server


@pytest.fixture
def desk():
    """Reads the settings, and starts a conversation on the model that they choose."""

    def start():
        setup()
        child = LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])
        return Conversation(LlmAgent(name="desk", tools=[AgentTool(child)]))

    return start
