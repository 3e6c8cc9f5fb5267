"""An offline run stops every other model call. All clients point at a loopback server."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Thread

import openai
import pytest
from google import genai
from google.adk.agents import BaseAgent, LlmAgent, RunConfig, SequentialAgent
from google.adk.agents.run_config import ToolThreadPoolConfig
from google.adk.integrations.openai import OpenAILlm
from google.adk.labs.classifiers import Choice, ClassifierNode, LlmClassifier
from google.adk.models import BaseLlm, Gemini, LlmRequest
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool
from google.adk.tools.environment_simulation import EnvironmentSimulationFactory
from google.adk.tools.environment_simulation.environment_simulation_config import (
    EnvironmentSimulationConfig,
    MockStrategy,
    ToolSimulationConfig,
)
from google.adk.workflow import START, Workflow

from adk_lessons import Conversation, OfflineModel, OfflinePlugin, ScriptedModel
from adk_lessons.adk_internals import ModelClient
from adk_lessons.errors import ModelError
from adk_lessons.models import guard
from adk_lessons.models.choose import chosen_model
from servers import model_server
from teams import PlainRunner, content, lookup

NAME = "gemini-2.5-flash"
STOPPED = "This run is offline, so a call to .* was stopped"


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A test that expects a request takes it out of `seen`."""
    with model_server("gemini", monkeypatch) as server:
        yield server
    assert server.seen == []


def hosted(name, **fields):
    return LlmAgent(name=name, model=NAME, **fields)


async def ask(model):
    request = LlmRequest(model=model.model, contents=[content("Hello")])
    return [response async for response in model.generate_content_async(request)]


def ask_genai():
    with genai.Client() as client:
        return client.models.generate_content(model=NAME, contents="Hello").text


async def ask_genai_async():
    async with genai.Client().aio as client:
        await client.models.generate_content(model=NAME, contents="Hello")


def ask_openai(client):
    return client.chat.completions.create(model="x", messages=[{"role": "user", "content": "Hi"}])


async def ask_in_a_thread():
    with ThreadPoolExecutor() as pool:
        pool.submit(ask_genai).result()


async def say_offline(root, **options):
    await Conversation(root, offline=True).say("Hello", **options)


CALLS = {
    "Gemini": lambda: ask(Gemini(model=NAME)),
    "OpenAILlm": lambda: ask(OpenAILlm(model="x")),
    "the model of setup()": lambda: ask(chosen_model()),
    "a runner": lambda: PlainRunner(hosted("judge")).say("Hello"),
    "genai": ask_genai_async,
    "genai in to_thread": lambda: asyncio.to_thread(ask_genai),
    "genai in an executor": lambda: asyncio.get_running_loop().run_in_executor(None, ask_genai),
    "genai in a pool": ask_in_a_thread,
    "openai": lambda: ask_openai(openai.AsyncOpenAI()),
    "openai, sync": lambda: asyncio.to_thread(ask_openai, openai.OpenAI()),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
async def test_a_callbacks_call_is_stopped_in_an_offline_run_only(server, call):
    async def check(callback_context):
        await call()

    with pytest.raises(ModelError, match=STOPPED):
        await say_offline(hosted("boss", before_agent_callback=check))
    assert server.seen == []
    await Conversation(LlmAgent(name="boss", before_agent_callback=check)).say("Hello")
    assert server.seen.pop()


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.interactions.create(model=NAME, input="Hello"),
        lambda client: client.models.embed_content(model=NAME, contents="Hello"),
        lambda client: next(client.models.generate_content_stream(model=NAME, contents="Hello")),
        lambda client: client.chats.create(model=NAME).send_message("Hello"),
    ],
)
async def test_other_calls_of_genai(call):
    client = genai.Client()
    root = hosted("boss", before_agent_callback=lambda callback_context: call(client))
    with pytest.raises(ModelError, match=STOPPED):
        await say_offline(root)


@pytest.mark.parametrize("hook", ["on_user_message", "before_run", "on_event", "after_run"])
@pytest.mark.parametrize("is_a_pipeline", [False, True])
async def test_an_earlier_plugins_own_runner_under_a_plain_runner(hook, is_a_pipeline):
    async def judge(**_):
        await PlainRunner(hosted("judge")).say("Hello")

    setattr(plugin := BasePlugin("judge"), f"{hook}_callback", judge)
    root = hosted("boss")
    if is_a_pipeline:
        root = SequentialAgent(name="flow", sub_agents=[root])
    with pytest.raises(RuntimeError, match=STOPPED):
        await PlainRunner(root, plugins=[plugin, OfflinePlugin()]).say("Hello")


@pytest.mark.parametrize("threads", [None, ToolThreadPoolConfig()])
async def test_a_sync_tool(threads):
    config = RunConfig(tool_thread_pool_config=threads)
    chat = Conversation(hosted("boss", tools=[ask_genai]), offline=True, run_config=config)
    with pytest.raises(ModelError, match=STOPPED):
        await chat.say("Go.", to="ask_genai")


def test_a_sync_runner():
    root = hosted("boss", before_agent_callback=lambda callback_context: ask_genai())
    runner = PlainRunner(root, plugins=[OfflinePlugin()]).runner
    with pytest.raises(ModelError, match=STOPPED):
        list(runner.run(user_id="u", session_id="s", new_message=content("Hello")))


async def test_a_call_in_a_thread_that_catches_the_error_is_noted():
    def careless():
        with suppress(Exception):
            ask_genai()

    def check(callback_context):
        thread = Thread(target=careless)
        thread.start()
        thread.join()

    chat = Conversation(hosted("boss", after_agent_callback=check), offline=True)
    await chat.say("Hello")
    assert "a call to a model of google-genai was stopped" in chat.trace.notes[-1]


async def test_a_run_at_the_same_time_and_in_the_same_pool_is_not_stopped(server):
    async def wait(callback_context):
        await asyncio.wrap_future(pool.submit(int))  # This starts the pool's one thread.
        has_started.set()
        await may_end.wait()

    has_started, may_end = asyncio.Event(), asyncio.Event()
    with ThreadPoolExecutor(1) as pool:
        offline = asyncio.create_task(say_offline(hosted("boss", before_agent_callback=wait)))
        await has_started.wait()
        await Conversation(hosted("other")).say("Hello")
        await asyncio.wrap_future(pool.submit(ask_genai))
        may_end.set()
        await offline
    assert server.seen.pop() and server.seen.pop()


async def test_the_caller_of_an_offline_run_is_not_stopped(server):
    runner = PlainRunner(hosted("boss"), plugins=[OfflinePlugin()]).runner
    async for _ in runner.run_async(user_id="u", session_id="s", new_message=content("Hello")):
        await ask(Gemini(model=NAME))
    assert server.seen.pop()


@pytest.mark.parametrize("build", [OfflineModel, lambda: ScriptedModel(["Fine."])])
async def test_the_mocks_may_be_called(build):
    async def check(callback_context):
        responses.extend(await ask(build()))

    responses = []
    await say_offline(hosted("boss", before_agent_callback=check))
    assert responses


async def test_a_client_that_is_imported_during_the_run(tmp_path, monkeypatch):
    def check(callback_context):
        import late_client

        late_client.Client().send()

    (tmp_path / "late_client.py").write_text("class Client:\n def send(self): pass", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        guard, "MODEL_CLIENTS", [ModelClient("it", "late_client", "Client", "send")]
    )
    with pytest.raises(ModelError, match=STOPPED):
        await say_offline(hosted("boss", before_agent_callback=check))
    del sys.modules["late_client"]


class OwnRunner(AgentTool):
    async def run_async(self, *, args, tool_context):
        await PlainRunner(self.agent).say("Hello")


class OwnModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        raise AssertionError("It was called.")
        yield


class Holder(BaseAgent):
    async def _run_async_impl(self, ctx):
        await ask(OwnModel(model="mine"))
        yield


def classifying():
    question = Choice(instructions="Which?", criteria={"a": "A.", "b": "B."})
    sorter = ClassifierNode(name="kid", classifier=LlmClassifier(model=NAME), question=question)
    return Workflow(name="flow", edges=[(START, sorter)])


def simulating():
    strategy = {"mock_strategy_type": MockStrategy.MOCK_STRATEGY_TOOL_SPEC}
    tools = [ToolSimulationConfig(tool_name="lookup", **strategy)]
    config = EnvironmentSimulationConfig(tool_simulation_configs=tools)
    callback = EnvironmentSimulationFactory.create_callback(config)
    return hosted("kid", tools=[lookup], before_tool_callback=callback)


@pytest.mark.parametrize(
    ("build", "to"),
    [
        (lambda: hosted("boss", tools=[AgentTool(hosted("kid"), include_plugins=False)]), "kid"),
        (lambda: hosted("boss", tools=[OwnRunner(hosted("kid"))]), "kid"),
        (lambda: hosted("boss", sub_agents=[Holder(name="kid")]), "kid"),
        (classifying, None),
        (simulating, "lookup"),
    ],
)
async def test_parts_of_a_team_that_call_a_model_themselves(build, to):
    with pytest.raises(ModelError, match=STOPPED):
        await say_offline(build(), to=to)
