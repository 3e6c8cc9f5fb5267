"""The offline model, on subjects that no lesson uses."""

import inspect
import json
import random
import re
from pathlib import Path
from typing import Literal

import pytest
from google.adk.agents import LlmAgent
from pydantic import BaseModel

from adk_lessons import Conversation, OfflineModel
from teams import AWKWARD, MECHANISMS, attach, mode_of

Plant = Literal["fern", "cactus", "orchid"]


def water_plant(plant: Plant, litres: float):
    """Water a plant in the greenhouse."""
    return {"watered": plant, "litres": litres}


def order_seeds(packets: int, customer: str, express: bool = False):
    """Order packets of seeds for a customer."""
    return {"order_number": 7, "items": [{"name": "mix", "packets": packets}]}


def move_pot(origin: Literal["shed", "porch"], destination: Literal["shed", "porch"]):
    """Move a pot."""


def 天気を調べる(city: Literal["札幌", "那覇"]):
    """都市の天気予報を調べます。"""
    return {"天気": "雪" if city == "札幌" else "晴れ"}


def search_recipe(ingredient: str, people: int):
    """材料から料理のレシピを検索します。"""
    return {"レシピ": f"{ingredient}の煮物"}


def nursery(how="sub_agents", care="Waters plants."):
    gardener = LlmAgent(name="gardener", description=care, tools=[water_plant], **mode_of(how))
    shop = LlmAgent(name="shop", description="Sells seeds.", tools=[order_seeds], **mode_of(how))
    return LlmAgent(name="reception", **attach(how, gardener, shop))


def kitchen(how="sub_agents"):
    weather = LlmAgent(name="天気", description="天気予報", tools=[天気を調べる], **mode_of(how))
    recipes = LlmAgent(
        name="検索", description="料理のレシピ", tools=[search_recipe], **mode_of(how)
    )
    return LlmAgent(name="受付", **attach(how, weather, recipes))


async def talk(team, *messages):
    chat = Conversation(team)
    for message in messages:
        await chat.say(message)
    return chat.trace


def calls(trace):
    return [f"{step.receiver}({step.text})" for step in trace.of_kind("tool_call")]


def replies(trace):
    return [step.text for step in trace.of_kind("reply")]


@pytest.mark.parametrize("how", MECHANISMS)
async def test_routes_fills_and_words_the_result(how):
    trace = await talk(nursery(how), "Please water my FERNS with 1.5 litres")
    assert calls(trace) == ['water_plant(plant="fern", litres=1.5)']
    assert replies(trace) == ["Watered: fern and the litres is 1.5."]


@pytest.mark.parametrize("how", MECHANISMS)
async def test_japanese(how):
    trace = await talk(kitchen(how), "札幌の天気を教えて", "レシピを ingredient: 大根, people: 4")
    assert calls(trace) == [
        '天気を調べる(city="札幌")',
        'search_recipe(ingredient="大根", people=4)',
    ]
    assert replies(trace) == ["天気は雪です。", "レシピは大根の煮物です。"]


async def test_a_japanese_answer_to_its_question():
    trace = await talk(kitchen(), "天気はどうですか", "那覇です")
    assert replies(trace) == ["Which city: 札幌 or 那覇?", "天気は晴れです。"]


async def test_the_description_decides_the_route():
    message = "Something is wilting"
    assert (await talk(nursery(), message)).speaker == "reception"
    assert (await talk(nursery(care="Rescues whatever is wilting."), message)).speaker == "gardener"


@pytest.mark.parametrize("how", MECHANISMS)
async def test_with_no_match_it_gives_up_in_one_line_and_the_trace_knows(how):
    trace = await talk(nursery(how), "Hello!", "Sing a song")
    assert replies(trace) == [
        "I can help with: gardener, shop.",
        "The offline model gives up: no word matches the name or description of gardener or shop.",
    ]
    assert [trace.turns(1).gave_up, trace.turns(2).gave_up, trace.gave_up] == [False, True, True]


async def test_a_change_of_subject_goes_sideways_or_through_the_parent():
    for closed, route in [(False, ["shop"]), (True, ["reception", "shop"])]:
        team = nursery()
        team.sub_agents[0].disallow_transfer_to_peers = closed
        trace = await talk(team, "Water the fern", "Now I want seeds")
        assert [step.receiver for step in trace.turns(2).of_kind("transfer")] == route


@pytest.mark.parametrize(
    ("how", "knows"), [("sub_agents", True), ("AgentTool", False), ("single_turn", False)]
)
async def test_a_child_knows_only_what_it_was_shown(how, knows):
    def find_soil(plant: Plant):
        """Find the soil for a plant."""

    child = LlmAgent(name="b", description="Knows soil.", tools=[find_soil], **mode_of(how))
    trace = await talk(LlmAgent(name="a", **attach(how, child)), "I own an orchid.", "Find soil.")
    assert calls(trace) == (['find_soil(plant="orchid")'] if knows else [])
    assert knows or replies(trace)[-1] == "Which plant: fern, cactus or orchid?"


@pytest.mark.parametrize("how", ["sub_agents", "task"])
async def test_it_asks_for_each_missing_argument(how):
    trace = await talk(nursery(how), "Order seeds", "three", '"ada lovelace"')
    assert replies(trace)[:2] == ["How many packets?", "What is the customer?"]
    assert calls(trace) == ['order_seeds(packets=3, customer="ada lovelace")']


def cancel_order(order_id: str):
    """Cancel an order."""


def checkout_cart():
    """Check out the cart and pay."""


def refund(amount: float):
    """Refund an amount."""


def search_docs(query: str):
    """Search the docs."""


def shop():
    tools = [cancel_order, checkout_cart, refund, search_docs, water_plant, move_pot]
    return LlmAgent(name="a", instruction="Cancel orders. Example: order_id: ORD-001", tools=tools)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("Cancel my order. order_id: ORD-7", 'cancel_order(order_id="ORD-7")'),
        ("Refund me. amount: 20", "refund(amount=20)"),
        ("Refund me. amount=1,200.50", "refund(amount=1200.5)"),
        ("Search the docs. query: binary search", 'search_docs(query="binary search")'),
        ('Search the docs. query: "a. b? c"', 'search_docs(query="a. b? c")'),
        ("Please checkout my cart", "checkout_cart()"),
        ("Water the fern with twelve litres", 'water_plant(plant="fern", litres=12)'),
        (
            "Move the pot. origin: porch, destination: shed",
            'move_pot(origin="porch", destination="shed")',
        ),
    ],
)
async def test_a_plain_order_is_carried_out(message, call):
    assert calls(await talk(shop(), message)) == [call]


@pytest.mark.parametrize(
    "messages",
    [
        ["Cancel my order"],
        ["Cancel my order", "never mind"],
        ["Cancel my order", "which ones do I have?"],
        ["What is in my cart?"],
        ["Show my cart"],
        ["my cart"],
        ["Should I checkout my cart?"],
        ["Don't checkout my cart"],
        ["Checkout my cart later"],
        ["How do I get a refund? amount: 20"],
        ["Refund me. amount: 20 or 30"],
        ["Water the fern and the orchid, 2 litres"],
        ["Water the fern with 2 litres if it is dry"],
        ["Water the fern", "for 2 days"],
        ["I watered the fern with 2 litres"],
        ["Move the pot to the shed from the porch"],
    ],
    ids=" / ".join,
)
async def test_it_changes_nothing_on_a_question_a_negation_or_a_guess(messages):
    trace = await talk(shop(), *messages)
    assert calls(trace) == [] and (replies(trace)[-1].endswith("?") or trace.turns(-1).gave_up)
    assert "\n" not in replies(trace)[-1]


async def test_an_example_in_the_instruction_is_no_value():
    assert replies(await talk(shop(), "Cancel my order")) == ["What is the order id?"]


async def test_a_child_that_is_attached_in_two_ways_is_called():
    child = nursery("AgentTool").tools[0].agent
    root = LlmAgent(name="a", sub_agents=[child], **attach("AgentTool", child))
    trace = await talk(root, "Water the fern with 2 litres")
    assert len(trace.of_kind("delegate")) == len(calls(trace)) == 1 and not trace.gave_up


async def test_a_docstrings_parameters_do_not_attract_requests():
    def repot(size: int):
        """Repot.

        Args:
            size: Big enough for the seeds.
        """

    assert "no word matches" in replies(await talk(LlmAgent(name="a", tools=[repot]), "seeds"))[0]


async def test_several_agents_get_the_request_word_for_word():
    message = "Water the fern and order seeds"
    trace = await talk(nursery("AgentTool"), message)
    assert [(s.receiver, s.text) for s in trace.of_kind("delegate")] == [
        ("gardener", message),
        ("shop", message),
    ]


class Receipt(BaseModel):
    watered: str
    litres: float


@pytest.mark.parametrize("how", ["AgentTool", "single_turn", "task"])
async def test_output_schema(how):
    fields = {"description": "Waters.", "output_schema": Receipt, **mode_of(how)}
    team = LlmAgent(name="a", **attach(how, LlmAgent(name="b", tools=[water_plant], **fields)))
    trace = await talk(team, "Water the fern with 2 litres")
    assert json.loads(trace.of_kind("result")[0].text) == {"watered": "fern", "litres": 2}


@pytest.mark.parametrize("how", MECHANISMS)
@pytest.mark.parametrize("seed", range(3))
async def test_it_never_loops_or_raises_and_repeats_itself(how, seed):
    rng = random.Random(seed)
    pieces = [*AWKWARD, "water", "seeds", "fern", "and", "2", "reception", "Ada", "?", "{", "yes"]
    messages = ["".join(f"{w} " for w in rng.choices(pieces, k=4)) + "." for _ in range(6)]
    first, second = await talk(nursery(how), *messages), await talk(nursery(how), *messages)
    assert first.to_mermaid() == second.to_mermaid()
    assert all(first.turns(turn).speaker for turn in range(1, 7))
    assert max(len(first.turns(turn).model_calls) for turn in range(1, 7)) <= 6


def test_it_knows_nothing_of_the_lessons():
    paths = list(Path(inspect.getfile(OfflineModel)).parent.glob("*.py"))
    assert len(paths) > 3
    for path in paths:
        source = path.read_text(encoding="utf-8")
        assert not re.search(r"\b(kyoto|train|hotel|travel|desk|night|city)", source, re.I)


class Job(BaseModel):
    plant: Plant
    litres: float


async def test_a_typed_agent_tool_is_asked_for_like_any_tool():
    def team():
        child = LlmAgent(
            name="b", description="Waters plants.", tools=[water_plant], input_schema=Job
        )
        return LlmAgent(name="a", **attach("AgentTool", child))

    assert calls(await talk(team(), "Water the fern", "2")) == [
        'water_plant(plant="fern", litres=2)'
    ]
    assert calls(await talk(team(), "Stop watering the fern with 2 litres")) == []
