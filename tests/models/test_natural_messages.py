"""What people type to lesson 06's team, in all four ways. Asking is fine; guessing is not."""

import pytest
from google.adk.agents import LlmAgent

import travel
from helpers import Conversation
from helpers.steps import STAND_IN
from teams import MECHANISMS, attach, mode_of

TRAIN, HOTEL, ROOM = (
    "Find me a train to Kyoto.",
    "Find me a hotel in Kyoto.",
    "Book a room in Kyoto.",
)
BOOKED = "Book a room in Kyoto for 2 nights."
# The messages, and the calls that the last of them asks for.
CLEAR = {
    ("I'd like a train to Osaka tomorrow morning, please",): ["find_trains Osaka"],
    ("trains to kanazawa?",): ["find_trains Kanazawa"],
    ("Hi! Are there any trains to Hiroshima?",): ["find_trains Hiroshima"],
    ("When is the next train to Kyoto?",): ["find_trains Kyoto"],
    ("A train from Tokyo to Osaka at 9",): ["find_trains Osaka"],
    ("Could you find me a cheap hotel in Osaka?",): ["find_hotels Osaka"],
    ("I'm looking for a hotel in Kyoto",): ["find_hotels Kyoto"],
    ("Book me a hotel room in Osaka for 2 nights.",): ["book_room Osaka 2"],
    ("whats the timetable for hiroshima",): ["get_timetable Hiroshima"],
    ("Kyoto timetable",): ["get_timetable Kyoto"],
    ("Please book a room in Osaka for three nights",): ["book_room Osaka 3"],
    ("Can you book me a 4-night room in Kanazawa?",): ["book_room Kanazawa 4"],
    ("I want to book a room in Kyoto, 1 night",): ["book_room Kyoto 1"],
    (TRAIN, "Now a hotel in Osaka"): ["find_hotels Osaka"],
}
# The same, for a child that keeps the conversation.
FOLLOW_UPS = {
    (TRAIN, "What about Osaka?"): ["find_trains Osaka"],
    (TRAIN, "and hiroshima"): ["find_trains Hiroshima"],
    (TRAIN, "What about Nara?", "Osaka"): ["find_trains Osaka"],
    (TRAIN, "Show me the timetable"): ["get_timetable Kyoto"],
    (HOTEL, "Book it for 2 nights"): ["book_room Kyoto 2"],
    ("Book a room", "osaka", "3"): ["book_room Osaka 3"],
    ("Book a room", "Osaka for two nights"): ["book_room Osaka 2"],
    (ROOM, "For 2 people", "Three nights."): ["book_room Kyoto 3"],
    (ROOM, "just one, please"): ["book_room Kyoto 1"],
    (ROOM, "twelve"): ["book_room Kyoto 12"],
    (ROOM, "No, Osaka", "2"): ["book_room Osaka 2"],
    ("Book a room in Tokyo", "Kyoto", "2"): ["book_room Kyoto 2"],
    ("Book a room in Kyoto for 2 nights on 3 May", "yes"): ["book_room Kyoto 2"],
    (BOOKED, "What about Osaka?", "Yes please"): ["book_room Osaka 2"],
}
# Conversations whose last message must call nothing.
UNSURE = [
    *[(TRAIN, m) for m in ["What about Nara?", "what about nara", "Nara", "A train to Tokyo"]],
    *[(TRAIN, m) for m in ["Book a room in Tokyo for 2 nights", "hotels nara", "a nara hotel"]],
    *[(TRAIN, m) for m in ["What time is it?", "Is it raining in Osaka?", "Where is Osaka?"]],
    *[(TRAIN, m) for m in ["Cancel my train", "I missed my train", "I don't need a hotel"]],
    *[(TRAIN, m) for m in ["I already have a hotel", "Thanks for the trains", "a return train"]],
    *[(HOTEL, m) for m in ["Is it free?", "What's the price?", "The hotel was awful"]],
    *[(ROOM, m) for m in ["For 2 people", "on 3 May", "a train at 9 from Nara", "2 or 3 nights"]],
    *[(ROOM, m) for m in ["a week", "twenty two nights", "2.5 nights", "not 2 nights", "2 rooms"]],
    *[(ROOM, m) for m in ["maybe 2 nights", "I'm 30", "until the 5th", "2 nights in Nara"]],
    *[(BOOKED, m) for m in ["Cancel my booking", "don't book a room", "What about Osaka?"]],
    *[(BOOKED, m) for m in ["Thanks for booking the room", "Book a room in Osaka", "Kyoto"]],
    *[(BOOKED, m) for m in ["Change my booking to 3 nights", "Make it 3 nights", "yes"]],
    (ROOM, "never mind", "2"),
    (ROOM, "actually make it Nara", "2"),
    (TRAIN, "What about Nara?", "Find me a hotel"),
    ("I am not going to Kyoto", "Find me a train"),
    ("Cancel my booking in Kyoto for 2 nights", "no"),
    ("Dont book a room in Kyoto for 2 nights",),
    ("How much does it cost to book a room in Kyoto for 2 nights?",),
    ("How do I book a room in Kyoto for 2 nights?",),
    ("Should I book a room in Kyoto for 2 nights?",),
    ("I booked a room in Kyoto for 2 nights",),
    ("My booking is in Kyoto for 2 nights",),
    ("Is there a room in Kyoto for 2 nights?",),
    ("Book 2 rooms in Kyoto",),
    ("Book 2 rooms in Kyoto for 3 nights",),
    ("Book a room in Kyoto for 2 people",),
    ("Book a room in Kyoto or Osaka for 2 nights",),
    ("Book a room in Kyoto for 2 nights. Actually, never mind.",),
    ("Book a room in Kyoto for 2 nights if it is cheap",),
    ("Could I see the train schedule for Kyoto, please?",),
    ("Book Kanazawa, 2 nights. Wait, let me ask my wife first.",),
    ("Just kidding. Book a room in Kyoto for 2 nights.",),
    ("Book a room in Kyoto for 2 nights and hold off",),
    ("I'm in Osaka right now and need a train to Hiroshima",),
    ("We are in Kyoto. Any trains to Kanazawa?",),
    ("when's the last train to kanazawa",),
    ("Book a train to Kyoto",),
    ("A train from Kyoto",),
    ("A train from Osaka to Kyoto",),
    ("I'm in Kyoto, find me a train to Nara",),
    ("Find me a train to Nara and a bus to Kyoto",),
    ("Is the train to Kyoto late?",),
    ("京都への電車を探して",),
]


def desk(how):
    transport = LlmAgent(
        name="transport",
        description="Finds trains and timetables.",
        tools=[travel.find_trains, travel.get_timetable],
        **mode_of(how),
    )
    hotels = LlmAgent(
        name="hotels",
        description="Finds hotels and books rooms.",
        tools=[travel.find_hotels, travel.book_room],
        **mode_of(how),
    )
    return LlmAgent(name="desk", **attach(how, transport, hotels))


async def last_turn(how, messages):
    chat = Conversation(desk(how))
    for message in messages:
        await chat.say(message)
    return chat.trace.turns(-1)


def calls(turn):
    return [
        " ".join([step.receiver, *(p.split("=")[1].strip('"') for p in step.text.split(", "))])
        for step in turn.of_kind("tool_call")
    ]


@pytest.mark.parametrize("messages", CLEAR, ids=" / ".join)
async def test_a_clear_request_is_carried_out(messages):
    for how in MECHANISMS:
        assert calls(await last_turn(how, messages)) == CLEAR[messages], how


@pytest.mark.parametrize("messages", FOLLOW_UPS, ids=" / ".join)
async def test_a_follow_up_is_carried_out_or_asked_about(messages):
    assert calls(await last_turn("sub_agents", messages)) == FOLLOW_UPS[messages]
    for how in MECHANISMS[1:]:
        assert calls(await last_turn(how, messages)) in ([], FOLLOW_UPS[messages]), how


@pytest.mark.parametrize("messages", UNSURE, ids=" / ".join)
async def test_it_never_acts_on_a_guess(messages):
    for how in MECHANISMS:
        turn = await last_turn(how, messages)
        reply = turn.of_kind("reply")[-1].text
        assert calls(turn) == [], how
        assert reply.endswith("?") or STAND_IN in reply or "done nothing" in reply, how


async def test_it_owns_up_when_it_asks_for_what_it_was_told():
    turn = await last_turn("sub_agents", [TRAIN, "Show me the full timetable"])
    assert f'{STAND_IN} cannot tell whether "full" means another city' in turn.steps[-1].text
