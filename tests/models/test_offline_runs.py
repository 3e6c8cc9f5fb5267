"""Conversation(offline=True), beside a loopback server that must hear nothing."""

import pytest
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.apps import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.live import LiveRequestQueue
from google.adk.models import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, google_search, url_context
from google.adk.tools.google_search_tool import GoogleSearchTool
from google.adk.workflow import START, Workflow
from google.genai import types
from pydantic import BaseModel

from adk_lessons import Conversation, OfflineModel, OfflinePlugin
from servers import model_server
from teams import MECHANISMS, attach, lookup, mode_of, story


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with model_server("gemini", monkeypatch) as server:
        yield server
    assert server.seen == []


def hosted(name, **fields):
    return LlmAgent(name=name, model="gemini-2.5-flash", **fields)


async def test_without_the_option_the_server_does_hear(server):
    await Conversation(hosted("boss")).say("Hello")
    assert server.seen.pop()


@pytest.mark.parametrize("mechanism", MECHANISMS)
async def test_a_team_is_steered_and_left_unchanged(mechanism):
    kid = hosted("kid", tools=[lookup], **mode_of(mechanism))
    root = hosted("boss", **attach(mechanism, kid))
    before = repr(root), repr(kid)
    chat = Conversation(root, offline=True)
    await chat.say("Do it.", to="lookup")
    assert [step.receiver for step in chat.trace.of_kind("tool_result")] == ["kid"]
    assert chat.trace.speaker == ("kid" if mechanism == "sub_agents" else "boss")
    assert chat.trace.complete and not chat.trace.of_kind("error")
    assert chat.trace.notes == [
        "The offline model answered each model call that is drawn. Tools ran for real."
    ]
    assert (repr(root), repr(kid)) == before


@pytest.mark.parametrize(
    "build",
    [
        lambda: SequentialAgent(name="flow", sub_agents=[hosted("one"), hosted("kid")]),
        lambda: Workflow(name="flow", edges=[(START, hosted("one"), hosted("kid"))]),
        lambda: hosted("kid", tools=[google_search]),
        lambda: hosted("kid", tools=[url_context, lookup]),
        lambda: hosted("boss", tools=[AgentTool(hosted("kid", tools=[google_search]))]),
        lambda: hosted("boss", tools=[AgentTool(LlmAgent(name="kid", tools=[google_search]))]),
        lambda: hosted("kid", tools=[GoogleSearchTool(bypass_multi_tools_limit=True), lookup]),
    ],
)
async def test_other_shapes_of_team(build):
    chat = Conversation(build(), offline=True)
    await chat.say("Use the google search agent.", to="kid")
    assert chat.trace.sent_to("kid") and chat.trace.speaker and not chat.trace.of_kind("error")


async def test_a_search_on_the_default_offline_model_owns_up():
    await (chat := Conversation(LlmAgent(name="kid", tools=[google_search]))).say("Who won?")
    assert "cannot use google_search" in story(chat.trace)[-1]


async def test_the_agents_own_model_callbacks_still_run():
    def guard(callback_context, llm_request):
        if "secret" in llm_request.contents[-1].parts[0].text:
            return LlmResponse(content=types.ModelContent("No."))

    async def shout(context, response):
        return LlmResponse(content=types.ModelContent(response.content.parts[0].text.upper()))

    root = hosted("boss", before_model_callback=guard, after_model_callback=[shout])
    chat = Conversation(root, offline=True)
    await chat.say("Hello")
    await chat.say("Tell me a secret.")
    first, second = chat.trace.of_kind("reply")
    assert first.text.isupper() and second.text == "No." and len(chat.trace.model_calls) == 1


async def test_a_summary_is_not_asked_of_a_real_model():
    config = EventsCompactionConfig(compaction_interval=1, overlap_size=0)
    app = App(name="app", root_agent=hosted("boss"), events_compaction_config=config)
    chat = Conversation(app, offline=True)
    for message in ("Hello", "Hi"):
        await chat.say(message)
    assert "cannot write a summary" in chat.trace.sent_to("boss").text
    assert config.summarizer is None


async def test_blanks_in_a_schema_are_owned_up_to():
    class Flights(BaseModel):
        flights: list[str]

    root = hosted("boss", tools=[AgentTool(hosted("kid", output_schema=Flights))])
    await (chat := Conversation(root, offline=True)).say("Fly.", to="kid")
    assert "left blank" in chat.trace.notes[-1]


async def test_a_child_that_escapes_the_plugin_may_be_on_the_offline_model_already():
    tool = AgentTool(LlmAgent(name="kid", model=OfflineModel()), include_plugins=False)
    await (chat := Conversation(hosted("boss", tools=[tool]), offline=True)).say("Go.", to="kid")
    assert chat.trace.of_kind("result")


async def test_a_live_run_is_refused():
    app = App(name="app", root_agent=hosted("boss"), plugins=[OfflinePlugin()])
    runner = InMemoryRunner(app=app)
    session = await runner.session_service.create_session(app_name="app", user_id="u")
    live = runner.run_live(
        user_id="u", session_id=session.id, live_request_queue=LiveRequestQueue()
    )
    with pytest.raises(RuntimeError, match="a live run connects"):
        await anext(live)


@pytest.mark.parametrize("name", ["openai/gpt-4o", "claude-sonnet-4-5", "no (such) model"])
async def test_a_model_with_no_client_is_played_and_still_fails_if_called(name):
    root = LlmAgent(name="boss", model=name, sub_agents=[LlmAgent(name="kid", tools=[lookup])])
    await (chat := Conversation(root, offline=True)).say("Do it.", to="lookup")
    assert chat.trace.speaker == "kid"
    with pytest.raises(ValueError, match="not found"):
        await Conversation(root).say("Hello")
