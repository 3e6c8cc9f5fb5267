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

from helpers import Conversation, OfflineModel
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
    trace = await talk(nursery(how), "My FERNS need watering with 1.5 litres")
    assert calls(trace) == ['water_plant(plant="fern", litres=1.5)']
    assert replies(trace) == ["Watered: fern and the litres is 1.5."]


@pytest.mark.parametrize("how", MECHANISMS)
async def test_japanese(how):
    trace = await talk(kitchen(how), "札幌の天気を教えて", "大根のレシピを4人分お願いします")
    assert calls(trace) == [
        '天気を調べる(city="札幌")',
        'search_recipe(ingredient="大根", people=4)',
    ]
    assert replies(trace) == ["天気は雪です。", "レシピは大根の煮物です。"]


async def test_japanese_question_and_follow_up():
    trace = await talk(kitchen(), "天気はどうですか", "那覇です", "札幌は？")
    assert replies(trace) == [
        "cityを教えてください（札幌、那覇）？",
        "天気は晴れです。",
        "天気は雪です。",
    ]


async def test_the_description_decides_the_route():
    message = "Something is wilting"
    assert (await talk(nursery(), message)).speaker == "reception"
    assert (await talk(nursery(care="Rescues whatever wilts."), message)).speaker == "gardener"


async def test_with_no_match_it_says_what_it_can_do():
    hello, song = replies(await talk(nursery(), "Hello!", "Sing a song"))
    assert hello == "I can help with: gardener, shop."
    assert "offline stand-in can only match words" in song
    for word in song.removesuffix(".").partition("These would: ")[2].split(", "):
        assert (await talk(nursery(), word)).speaker in ("gardener", "shop")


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
    trace = await talk(nursery(how), "I own an orchid.", "Water it with two litres.")
    assert calls(trace) == ['water_plant(plant="orchid", litres=2)'] * knows
    assert knows or replies(trace)[-1] == "Which plant: fern, cactus or orchid?"


@pytest.mark.parametrize("how", ["sub_agents", "task"])
async def test_it_asks_for_each_missing_argument(how):
    trace = await talk(nursery(how), "I want seeds", "three", "ada lovelace")
    assert replies(trace)[:2] == ["How many packets?", "What is the customer?"]
    assert calls(trace) == ['order_seeds(packets=3, customer="ada lovelace")']


@pytest.mark.parametrize(
    ("messages", "last_calls"),
    [
        (
            ["Order 2 packets for Ada Byron, express"],
            ['packets=2, customer="Ada Byron", express=true'],
        ),
        (["My cactus is dry", "No, the fern", "Water it, 1 litre"], ['plant="fern", litres=1']),
        (
            ["Water the fern, 1 litre", "What about the cactus?", "yes"],
            ['plant="cactus", litres=1'],
        ),
        (
            ["Water the fern and the orchid, 2 litres"],
            ['plant="fern", litres=2', 'plant="orchid", litres=2'],
        ),
        (["Water the fern", "Water the cactus, 2 litres"], ['plant="cactus", litres=2']),
        (["Move the pot to the shed from the porch"], ['origin="porch", destination="shed"']),
    ],
)
async def test_arguments(messages, last_calls):
    trace = await talk(LlmAgent(name="a", tools=[water_plant, order_seeds, move_pot]), *messages)
    assert [step.text for step in trace.turns(len(messages)).of_kind("tool_call")] == last_calls


async def test_a_docstrings_parameters_do_not_attract_requests():
    def repot(size: int):
        """Repot.

        Args:
            size: Big enough for the seeds.
        """

    assert replies(await talk(LlmAgent(name="a", tools=[repot]), "seeds"))[0].endswith("repot.")


async def test_several_agents_get_the_request_word_for_word():
    message = "Water the fern with 1 litre and order 2 packets of seeds for Ada"
    trace = await talk(nursery("AgentTool"), message)
    assert [(s.receiver, s.text) for s in trace.of_kind("delegate")] == [
        ("gardener", message),
        ("shop", message),
    ]
    assert calls(trace) == [
        'water_plant(plant="fern", litres=1)',
        'order_seeds(packets=2, customer="Ada")',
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


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("Convert 3000 yen to dollars", 'convert(amount=3000, currency="dollars")'),
        ("I am vegan.", 'note_diet(diet="vegan")'),
        ("Track order AB-12 please", 'track(code="AB-12")'),
    ],
)
async def test_free_text_arguments(message, arguments):
    def convert(amount: float, currency: str):
        """Convert yen."""

    def note_diet(diet: str):
        """Remember a diet, such as vegan."""

    def track(code: str):
        """Track an order."""

    trace = await talk(LlmAgent(name="a", tools=[convert, note_diet, track]), message)
    assert calls(trace) == [arguments]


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
