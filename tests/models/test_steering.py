"""say(message, to=..., values=...): the caller decides, whatever the wording."""

import pytest
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools import AgentTool
from google.adk.tools.base_toolset import BaseToolset
from pydantic import create_model

from adk_lessons import Conversation
from teams import MECHANISMS, agent, attach, mode_of, story
from travel import book_room, find_hotels, find_trains, get_timetable


def vague(name, *tools, **options):
    return LlmAgent(name=name, description="Does things.", tools=list(tools), **options)


def office(how):
    rail = vague("a", find_trains, get_timetable, **mode_of(how))
    return LlmAgent(name="top", **attach(how, rail, vague("b", book_room, **mode_of(how))))


def called(trace):
    return [f"{step.sender}.{step.receiver}({step.text})" for step in trace.of_kind("tool_call")]


@pytest.mark.parametrize("how", MECHANISMS)
@pytest.mark.parametrize(("message", "to"), [("Kyoto!", "find_trains"), ("A train to Kyoto", "a")])
async def test_a_message_reaches_its_target_and_adk_decides_the_rest(how, message, to):
    chat = Conversation(office(how))
    await chat.say(message, to=to)
    assert called(chat.trace) == ['a.find_trains(city="Kyoto")']
    assert chat.trace.speaker == chat.trace.next_agent == ("a" if how == "sub_agents" else "top")
    await (chat := Conversation(office(how))).say(message)
    assert called(chat.trace) == []


@pytest.mark.parametrize("outer", MECHANISMS[:3])
@pytest.mark.parametrize("inner", MECHANISMS[:3])
async def test_two_levels_down(outer, inner):
    leaf = vague("leaf", find_hotels, **mode_of(inner))
    middle = LlmAgent(name="middle", **attach(inner, leaf), **mode_of(outer))
    chat = Conversation(LlmAgent(name="top", **attach(outer, middle)))
    await chat.say("Somewhere in Osaka", to="find_hotels")
    assert called(chat.trace) == ['leaf.find_hotels(city="Osaka")']
    assert "Canal House" in chat.trace.of_kind("reply")[-1].text


async def test_it_goes_sideways_or_up_as_adk_allows():
    team = office("sub_agents")
    team.sub_agents[0].disallow_transfer_to_peers = True
    chat = Conversation(team)
    await chat.say("Kyoto", to="find_trains")
    await chat.say("2 nights", to="book_room")
    await chat.say("Hello", to="top")
    routes = [[step.receiver for step in chat.trace.turns(n).of_kind("transfer")] for n in (2, 3)]
    assert routes == [["top", "b"], ["top"]] and chat.trace.speaker == "top"


async def test_it_says_when_there_is_no_way():
    class NoTools(BaseToolset):  # It could have any tool, so no name is refused beforehand.
        async def get_tools(self, readonly_context=None):
            return []

    chat = Conversation(vague("top", NoTools()))
    await chat.say("Kyoto", to="find_trains")
    assert "told to use find_trains, which top cannot reach" in story(chat.trace)[1]
    assert chat.trace.gave_up


async def test_a_child_still_knows_only_what_it_was_sent():
    chat = Conversation(office("AgentTool"))
    await chat.say("I am going to Kyoto")
    await chat.say("A train", to="find_trains")
    assert called(chat.trace) == [] and "Which city" in chat.trace.steps[-1].text


async def test_a_city_that_it_cannot_read_is_asked_for_and_not_taken_from_earlier():
    chat = Conversation(office("sub_agents"))
    await chat.say("Osaka", to="get_timetable")
    await chat.say("京都への電車を探して", to="find_trains")
    await chat.say("Kyoto", to="find_trains")
    assert called(chat.trace.turns(2, 3)) == ['a.find_trains(city="Kyoto")']


async def test_pipelines_and_agent_tools_without_plugins():
    steps = [vague("first"), vague("second", find_trains)]
    tool = AgentTool(SequentialAgent(name="flow", sub_agents=steps), include_plugins=False)
    chat = Conversation(LlmAgent(name="top", tools=[tool]))
    await chat.say("Kyoto", to="find_trains")
    assert "Nozomi" in chat.trace.steps[-1].text


async def test_another_model_is_not_steered():
    chat = Conversation(agent("top", "I stay", sub_agents=[vague("a")]))
    await chat.say("hi", to="a")
    assert chat.trace.speaker == "top"


@pytest.mark.parametrize(("to", "words"), [("find_train", "mean find_trains"), (3, "the name of")])
async def test_a_wrong_target_sends_nothing(to, words):
    chat = Conversation(office("task"))
    with pytest.raises((ValueError, TypeError), match=words):
        await chat.say("hi", to=to)
    assert chat.trace.steps == []


@pytest.mark.parametrize("sibling", ["sub_agents", "single_turn", "task"])
@pytest.mark.parametrize("to", ["find_trains", "a", "top"])
async def test_a_waiting_task_declines_a_message_for_another_and_goes_on_waiting(sibling, to):
    team = [vague("a", find_trains, **mode_of(sibling)), vague("b", book_room, mode="task")]
    chat = Conversation(LlmAgent(name="top", sub_agents=team, rerun_on_resume=True))
    await chat.say("Book a room in Kyoto", to="book_room")
    await chat.say("Find me a train to Osaka", to=to)
    held = "reply b>user I cannot help with that. How many nights?"
    assert story(chat.trace.turns(2))[1:] == [held]
    await chat.say("2")
    assert called(chat.trace) == ['b.book_room(city="Kyoto", nights=2)']


async def test_an_agent_that_is_sent_no_message_says_something():
    kid = vague("a", book_room, mode="task", include_contents="none")
    await (chat := Conversation(LlmAgent(name="top", sub_agents=[kid]))).say("hi", to="a")
    assert chat.trace.speaker and not chat.trace.of_kind("error")


def send_mail(to: str, copies: int):
    return "sent"


MAIL = {"to": "Bob Lee", "copies": 2}


@pytest.mark.parametrize("how", MECHANISMS)
@pytest.mark.parametrize(
    "message", ["Could bob lee get two?", "Don't forget Bob Lee (2)", "Bob Leeに2通"]
)
async def test_given_values_are_used_whatever_the_wording(how, message):
    chat = Conversation(LlmAgent(name="top", **attach(how, vague("a", send_mail, **mode_of(how)))))
    await chat.say(message, to="send_mail", values=MAIL)
    assert called(chat.trace) == ['a.send_mail(to="Bob Lee", copies=2)']


@pytest.mark.parametrize("how", MECHANISMS)
async def test_only_an_agent_that_was_sent_a_value_can_use_it(how):
    chat = Conversation(LlmAgent(name="top", **attach(how, vague("a", send_mail, **mode_of(how)))))
    await chat.say("My friend is Bob Lee.")
    await chat.say("Send him 2.", to="send_mail", values=MAIL)
    assert bool(called(chat.trace)) == (how == "sub_agents")
    assert how == "sub_agents" or chat.trace.steps[-1].text == "What is the to?"


@pytest.mark.parametrize("message", ["Bob Leeds, 2", "Bob Lee, 12", "Bob Lee 2:30", "Bob Lee 2.5"])
async def test_a_part_of_a_word_or_a_number_is_not_that_value(message):
    await (chat := Conversation(vague("top", send_mail))).say(message, to="send_mail", values=MAIL)
    assert called(chat.trace) == []


async def test_a_value_may_come_in_the_instruction():
    chat = Conversation(vague("top", send_mail, instruction="For {who}."), state={"who": "Bob Lee"})
    await chat.say("2", to="send_mail", values=MAIL)
    assert called(chat.trace) == ['top.send_mail(to="Bob Lee", copies=2)']


async def test_a_required_text_field_gets_the_values_that_the_caller_was_sent():
    child = vague("a", send_mail, input_schema=create_model("Job", brief=str))
    chat = Conversation(vague("top", AgentTool(child)))
    await chat.say("My friend is Bob Lee.")
    await chat.say("Send him 2.", to="send_mail", values=MAIL | {"secret": "unsaid"})
    assert chat.trace.of_kind("delegate")[0].text == '{"brief": "Bob Lee, 2"}'
    assert called(chat.trace) == ['a.send_mail(to="Bob Lee", copies=2)']


async def test_without_values_a_steered_tool_does_not_guess():
    await (chat := Conversation(vague("top", send_mail))).say("Mail Bob 2", to="send_mail")
    assert called(chat.trace) == []
    with pytest.raises(TypeError, match="Give values= a dict"):
        await chat.say("Bob", values=["Bob"])


@pytest.mark.parametrize(
    "message",
    [
        'Pay me. amount: 20, order: "A 7"',
        'Pay order="A 7" amount=20',
        'My parcel broke. Order: "A 7". Amount: 20. Please pay.',
    ],
)
async def test_a_steered_tool_takes_labelled_values_from_anywhere_in_the_message(message):
    def pay(order: str, amount: float):
        return "paid"

    chat = Conversation(vague("top", pay))
    await chat.say(message, to="pay")
    assert called(chat.trace) == ['top.pay(order="A 7", amount=20)']
