"""The offline model never acts unasked or misreads a value, whatever the mechanism."""

import pytest
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools import AgentTool
from google.adk.workflow import START, Workflow
from pydantic import BaseModel

from adk_lessons import Conversation
from teams import MECHANISMS, attach, mode_of
from travel import City, book_room, cancel_reservation, find_hotels, find_trains, get_timetable

BOOK = "Book a room in Kyoto"


class Stay(BaseModel):
    city: City
    nights: int


def team(how):
    """`how` is a mechanism, which may be "typed", or "node"."""
    fields = {"name": "hotels", "tools": [book_room, find_hotels, cancel_reservation]}
    if how == "node":
        return Workflow(name="flow", edges=[(START, LlmAgent(**fields))])
    if how.startswith("typed "):
        fields["input_schema"] = Stay
    how = how.removeprefix("typed ")
    about = "Finds hotels and books rooms. Cancels reservations."
    hotels = LlmAgent(description=about, **fields, **mode_of(how))
    return LlmAgent(name="desk", **attach(how, hotels))


async def talk(root, *messages, **steering):
    chat = Conversation(root)
    for message in messages:
        await chat.say(message, draw=False, **steering)
    return chat.trace


def calls(trace):
    return [f"{step.receiver}({step.text})" for step in trace.of_kind("tool_call")]


each_way = pytest.mark.parametrize("how", [*MECHANISMS, "typed AgentTool", "typed task", "node"])


@each_way
async def test_an_order_is_carried_out(how):
    trace = await talk(team(how), "I'd like to book a room in Kyoto for two nights.")
    assert calls(trace) == ['book_room(city="Kyoto", nights=2)']


@each_way
@pytest.mark.parametrize(
    "message",
    [
        "Don't book a room in Kyoto for two nights",
        "Cancel my room in Kyoto for two nights",
        "How much would a room in Kyoto cost for two nights?",
        "I would book a room in Kyoto for two nights",
        "I need a room in Kyoto for two nights",
        f"{BOOK} for twenty one nights",
        f"{BOOK} for 2-3 nights",
        f"{BOOK} for two nights, sorry, three",
        f"{BOOK}. nights: two or three",
        f"{BOOK} for <3 nights",
        f"{BOOK} for > 3 nights",
        f"{BOOK} for ~3 nights",
        f"{BOOK} for 3 nights ❌",
        f"{BOOK} in 2 nights",
        f"{BOOK} for a night and two nights",
        "Cancel my reservation, reference: KYO-2N if it is free",
        "Cancel my reservation, reference: KYO-2N please",
        "Cancel my reservation, reference: unknown",
        'Cancel my reservation, reference: "KYO-2N" if it is free',
        "Find a hotel anywhere but Kyoto",
        "Find a hotel in Kyoto, sorry, Nagoya",
        '{"city": "Kyoto", "nights": 2, "note": "ask me before you book a room"}',
    ],
)
async def test_it_gives_up_on_a_message_that_is_not_a_clear_order(how, message):
    trace = await talk(team(how), message)
    assert calls(trace) == [] and trace.gave_up


async def test_a_typed_child_that_says_it_finds_is_judged_by_the_tool_that_it_would_call():
    trace = await talk(team("typed AgentTool"), "Find a hotel in Kyoto for two nights")
    assert calls(trace) == [] and "book_room" in trace.steps[-1].text


async def test_no_tool_is_called_with_what_it_made_up_for_a_schema():
    nodes = LlmAgent(name="reader", output_schema=Stay), LlmAgent(name="b", tools=[book_room])
    trace = await talk(Workflow(name="flow", edges=[(START, *nodes)]), "Hello")
    assert calls(trace) == [] and trace.gave_up


@pytest.mark.parametrize("how", ["sub_agents", "task"])
@pytest.mark.parametrize(
    "answer", ["3 please", "twenty one", "2 or 3", "never mind", "maybe two nights", "In Nagoya"]
)
async def test_an_answer_that_it_cannot_read_ends_the_order(how, answer):
    trace = await talk(team(how), BOOK, answer, "2")
    assert calls(trace) == [] and trace.turns(2).gave_up
    assert how != "task" or trace.turns(2).next_agent == "desk"


@pytest.mark.parametrize("to", [None, "book_room"])
@pytest.mark.parametrize("answers", [["thanks"], ["3 please"], ["2-3 nights", "2-3 nights"]])
async def test_a_task_does_not_ask_for_ever(answers, to):
    trace = await talk(team("task"), BOOK, *answers, to=to)
    assert calls(trace) == [] and trace.gave_up and trace.speaker == "desk"


@pytest.mark.parametrize("how", ["sub_agents", "task"])
@pytest.mark.parametrize("label", ["", "reference: "])
@pytest.mark.parametrize(
    ("answer", "count"),
    [("stop", 0), ("5pm", 0), ("2nd", 0), ("12-May", 0), ('"stop"', 1), ("KYO-2N", 1), ("1234", 1)],
)
async def test_free_text_for_a_change_must_be_quoted_or_a_code(how, label, answer, count):
    assert len(calls(await talk(team(how), "Cancel my reservation", label + answer))) == count


@pytest.mark.parametrize("how", [*MECHANISMS, "node"])
async def test_a_label_does_not_choose_the_tool(how):
    trace = await talk(team(how), "Cancel my reservation. Reference: KYO-2N")
    assert calls(trace) == ['cancel_reservation(reference="KYO-2N")']


@pytest.mark.parametrize("how", MECHANISMS)
async def test_a_value_with_no_label_is_told_a_form_that_works(how):
    reply = (await talk(team(how), "Cancel reservation KYO-2N.")).steps[-1].text
    assert 'understand "KYO-2N"' in reply and 'reference: "…"' in reply
    trace = await talk(team(how), 'Cancel reservation reference: "KYO-2N".')
    assert calls(trace) == ['cancel_reservation(reference="KYO-2N")']


@each_way
@pytest.mark.parametrize("earlier", ["I live in Osaka.", "I was in Osaka.", "Osaka"])
async def test_a_change_takes_no_value_from_an_earlier_message(how, earlier):
    trace = await talk(team(how), earlier, "Book a room for 2 nights.")
    assert calls(trace) == [] and trace.steps[-1].text.startswith("Which city")


async def test_a_parent_says_that_it_could_not_read_the_answer_to_its_childs_question():
    trace = await talk(team("sub_agents"), BOOK, "two please")
    assert 'as an answer to "How many nights?"' in trace.steps[-1].text


@pytest.mark.parametrize("values", [None, {"nights": 1}, {"nights": 20}])
@pytest.mark.parametrize("number", ["twenty one", "twenty-one", "a hundred and one"])
async def test_a_steered_call_takes_no_part_of_a_number(number, values):
    message = f"{BOOK} for {number} nights."
    assert calls(await talk(team("task"), message, to="book_room", values=values)) == []


async def test_another_agents_reply_is_quoted_with_its_name():
    steps = [LlmAgent(name="first", tools=[find_hotels]), LlmAgent(name="second")]
    trace = await talk(SequentialAgent(name="flow", sub_agents=steps), "Find a hotel in Kyoto")
    first, second = trace.of_kind("reply")
    assert second.text == f"first said: {first.text}"


@pytest.mark.parametrize("how", MECHANISMS)
@pytest.mark.parametrize("to", [None, "find_trains"])
async def test_an_instruction_beside_a_static_one_is_no_message(how, to):
    both = {"static_instruction": "Be kind.", "instruction": "The traveller is going to Osaka."}
    child = LlmAgent(name="trains", tools=[find_trains], **both, **mode_of(how))
    trace = await talk(LlmAgent(name="desk", **both, **attach(how, child)), "Find a train", to=to)
    assert calls(trace) == ['find_trains(city="Osaka")'] and not trace.gave_up
    assert len(trace.model_calls) == (3 if how == "sub_agents" else 4)


@pytest.mark.parametrize("to", [["a", "b"], ["a", "find_hotels"], ["find_trains", "b"]])
async def test_steered_to_two_single_turn_children_it_calls_both(to):
    a = LlmAgent(name="a", tools=[find_trains], mode="single_turn")
    b = LlmAgent(name="b", tools=[find_hotels], mode="single_turn")
    root = LlmAgent(name="desk", sub_agents=[a, b])
    trace = await talk(root, "A train and a hotel in Kyoto", to=to)
    assert sorted(calls(trace)) == ['find_hotels(city="Kyoto")', 'find_trains(city="Kyoto")']
    assert not trace.of_kind("transfer")


@pytest.mark.parametrize("is_a_tool", [False, True])
async def test_the_core_lessons_two_messages(is_a_tool):
    transport = LlmAgent(
        name="transport",
        description="Finds trains and timetables.",
        instruction="Use your tools to answer. If you do not know the city, ask.",
        tools=[find_trains, get_timetable],
    )
    link = {"tools": [AgentTool(transport)]} if is_a_tool else {"sub_agents": [transport]}
    messages = "Find me a train to Kyoto.", "Show me the whole timetable."
    trace = await talk(LlmAgent(name="desk", **link), *messages)
    assert calls(trace.turns(1)) == ['find_trains(city="Kyoto")'] and not trace.gave_up
    if is_a_tool:
        assert trace.steps[-1].text.startswith("Which city")
    else:
        assert calls(trace.turns(2)) == ['get_timetable(city="Kyoto")']
