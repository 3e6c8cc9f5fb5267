"""What lesson 06 says, and its sections of the reference page."""

import re
import threading

import pytest

from adk_lessons import Conversation
from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    each_of,
    reference_code,
    revealed_answers,
    route,
    run_with,
)
from lesson_runs import notebook_shell, printed, source_of
from teams import MECHANISMS, agent, ask, finish, transfer

ONE_CALL = ["user message desk", "desk delegate hotels", "hotels result desk", "desk reply user"]
QUESTION = ["hotels reply user", "user message hotels"]
TABLE = """ | sub_agents | AgentTool | single_turn | task
who asks for the number of nights | hotels | desk | desk | hotels
who receives the user's answer | hotels | desk | desk | hotels
who confirms the booking | hotels | desk | desk | desk
who receives the message after the booking | hotels | desk | desk | desk
the child receives messages from before the call | yes | no | no | no
the parent receives the child's tool results | yes | no | no | no
the child's events are in the parent's session | yes | no | yes | yes
model calls for a booking in one message | 3 | 4 | 4 | 4
model calls for a second booking | 2 | 4 | 4 | 4"""


def tools_used(tracer):
    return [arrow.text for arrow in tracer.arrows if arrow.kind == "tool_call"]


CLAIMS = [
    Claim(
        6,
        "a call, a result, and a reply from the parent",
        "single-turn-team",
        lambda v: route(v.complete_run) == ONE_CALL,
        ('mode="single_turn",', ""),
    ),
    Claim(
        6,
        "Its question goes to `desk` as the result",
        "missing-nights",
        lambda v: route(v.single_turn_run) == ONE_CALL * 2,
        ('mode="single_turn",', 'mode="task",'),
    ),
    Claim(
        6,
        "it now asks for the city, and nothing is booked",
        "missing-nights",
        lambda v: (
            "Which city" in v.single_turn_run.arrows[-1].text and not tools_used(v.single_turn_run)
        ),
        ('mode="single_turn",', 'mode="single_turn", include_contents="default",'),
    ),
    Claim(
        6,
        "`hotels` asks you its question directly, and it receives your answer",
        "task-picture",
        lambda v: route(v.task_run) == [*ONE_CALL[:2], *QUESTION, *ONE_CALL[2:]],
        ('mode="task",', ""),
    ),
    Claim(
        6,
        "It still knows the city, so it books the room",
        "task-picture",
        lambda v: "KYO-2N" in v.replies[-1].text,
        ('mode="task",', 'mode="single_turn",'),
    ),
    Claim(
        6,
        "While a task is open, ADK sends every message to the task child",
        "subject-picture",
        lambda v: (
            route(v.subject_run) == [*ONE_CALL[:2], *QUESTION * 2, *ONE_CALL[2:]]
            and not tools_used(v.subject_run)
        ),
        ('"I can only book rooms. How many nights?"', '("finish_task", {"result": "No."})'),
    ),
    Claim(
        6,
        "fills in a table from what happened",
        "table",
        lambda v: v.out == TABLE,
        ("tools=[book_room],\n        mode", 'tools=[book_room], include_contents="default", mode'),
    ),
]


@each_of(CLAIMS)
def test_a_claim_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_a_claim_fails_after_its_edit(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_revealed_answer():
    assert revealed_answers(6) == ["desk"]


def test_only_the_mode_changes_between_the_first_two_teams():
    first = source_of(6, "single-turn-team").partition("\n\ncomplete_run")[0]
    second = re.sub("  # .*", "", source_of(6, "task-team"))
    assert first.replace('"single_turn"', '"task"') == second


@pytest.mark.parametrize(
    ("changes", "last", "words"),
    [
        ({'"Two nights."': '"Until Friday, I think."'}, "reveal", "nothing is judged"),
        ({"[book_room],\n        mode": "[], mode"}, "table", "nothing is judged"),
        ({"tools=[find_trains], sub": "tools=[find_trains, book_room])  #"}, "table", "needs a"),
    ],
)
def test_a_learners_own_words_earn_no_false_verdict(changes, last, words):
    assert words in printed(run_with(6, changes, last)[-1]).lower()


@pytest.mark.parametrize("pattern", MECHANISMS)
def test_the_messages_that_are_suggested_for_the_playground(pattern):
    suggested = re.findall(r'^- "(.*)" and then "(.*)"', source_of(6, "playground-text"), re.M)
    traces = []
    with notebook_shell() as shell:
        shell.run(source_of(6, "setup", "make-team") + "\nfrom adk_lessons import Conversation")
        for messages in suggested:
            shell.run(f"chat = Conversation(make_team({pattern!r}))")
            for message in messages:
                shell.run(f"await chat.say({message!r}, draw=False)")
            traces.append(shell.user_ns["chat"].trace)
    booking, train = traces
    assert not booking.gave_up
    assert ("KYO-2N" in booking.steps[-1].text) == (pattern in ("sub_agents", "task"))
    if pattern == "task":  # The box asks the learner to be the model.
        assert [call.agent for call in train.model_calls if call.gave_up][0] == "hotels"
    else:
        assert "Hikari" in train.steps[-1].text


async def converse(root_agent, *messages, **options):
    chat = Conversation(root_agent, **options)
    for message in messages:
        await chat.say(message)
    return chat.trace


async def test_a_transfer_to_the_parent_does_not_end_a_task():
    kid = agent("kid", "How many?", transfer("boss"), "Still here.", mode="task")
    trace = await converse(agent("boss", ask("kid"), sub_agents=[kid]), "Book.", "Trains?")
    assert [call.agent for call in trace.turns(2).model_calls] == ["kid", "kid"]
    assert trace.next_agent == "kid" and not trace.of_kind("result")


async def test_a_transfer_to_a_sibling_ends_a_task():
    kids = [agent("kid", "How many?", transfer("other"), mode="task"), agent("other", "Trains.")]
    trace = await converse(agent("boss", ask("kid"), "ok", sub_agents=kids), "Book.", "Trains?")
    assert [reply.sender for reply in trace.turns(2).of_kind("reply")] == ["other", "boss"]
    assert [result.text for result in trace.of_kind("result")] == ["null"]


async def test_after_a_tasks_transfer_to_a_sibling_the_parent_misses_new_messages():
    kids = [agent("kid", "How many?", transfer("other"), mode="task"), agent("other", "Trains.")]
    boss = agent("boss", ask("kid"), "ok", "ok", sub_agents=kids)
    last = (await converse(boss, "Book.", "Trains?", "THIRD")).turns(3)
    assert last.sent_to("boss").chars and "THIRD" not in last.sent_to("boss").text


async def test_the_two_settings_remove_a_tasks_transfer_tool():
    settings = {"disallow_transfer_to_parent": True, "disallow_transfer_to_peers": True}
    kids = [agent("kid", "How many?", mode="task", **settings), agent("other")]
    trace = await converse(agent("boss", ask("kid"), sub_agents=kids), "Book.")
    assert trace.sent_to("kid").tool_names == ("finish_task",)


async def test_the_parent_does_not_receive_the_messages_of_a_task():
    kid = agent("kid", "How many?", "Really?", finish("Stopped."), mode="task")
    boss = agent("boss", ask("kid"), "ok", sub_agents=[kid])
    received = (await converse(boss, "Book.", "SECOND", "THIRD")).sent_to("boss").text
    assert "Stopped." in received and "SECOND" not in received and "THIRD" not in received


async def test_the_reference_pages_thread_pool_lets_plain_tools_overlap():
    exec(*reference_code("Children that run in parallel"), names := {})
    both_have_started = threading.Barrier(2, timeout=10)

    def work():
        both_have_started.wait()

    kids = [agent(name, ("work", {}), "ok", tools=[work], mode="single_turn") for name in "ab"]
    boss = agent("boss", [ask("a"), ask("b")], "ok", sub_agents=kids)
    trace = await converse(boss, "Go.", run_config=names["run_config"])
    assert [result.text for result in trace.of_kind("result")] == ["ok", "ok"]


def test_the_reference_pages_teams_before_and_after_draw_the_same_arrows():
    (code,) = reference_code("Change from AgentTool to single_turn")
    with notebook_shell() as shell:
        shell.run(source_of(6, "setup"))
        for team in code.split("# After"):
            shell.run(f"{team}\nrun = await talk(root_agent, 'Find a hotel.', draw=False)")
            assert route(shell.user_ns["run"]) == ONE_CALL
