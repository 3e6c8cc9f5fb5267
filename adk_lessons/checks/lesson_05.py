"""Lesson 05: context and cost."""

from ..steps import ModelCall
from .engine import Attempt
from .facts import DIET, VEGETARIAN, written_in
from .turn import Turn, describe_state
from .visit import Visit

_FACT = "I am vegetarian."
_DINNER = "Find me a restaurant in Kyoto."
_OTHER_TRAVELLERS = {"Hello.": None, "I use a wheelchair.": "wheelchair"}  # With their needs.


async def share_a_fact(attempt: Attempt) -> None:
    """The fact may travel in any words, so this compares what arrives for several travellers."""
    visit = attempt.new_visit()
    telling, dinner = await _tell_and_ask(visit, _FACT, VEGETARIAN)
    request = _finders_request(dinner)
    telling.expect_only_the_root_replies()
    dinner.expect_only_the_root_replies()
    if any(_FACT in row.text for row in request.history[:-1]):
        dinner.fail(f"{request.agent} received the whole history. Keep it in an AgentTool.")
    visit.expect_private(VEGETARIAN)

    for message, need in _OTHER_TRAVELLERS.items():
        other_telling, other_dinner = await _tell_and_ask(attempt.new_visit(), message, need)
        has_asked = any(reply.text.endswith("?") for reply in other_dinner.replies)
        if has_asked and not other_dinner.trace.of_kind("delegate"):
            continue  # The child needs a diet, and a real model asks for it.
        other_request = _finders_request(other_dinner)
        if DIET in written_in(other_request.instruction):
            other_dinner.fail(
                f'the instruction of {request.agent} said "vegetarian", although this traveller '
                "never said it."
            )
        if need and other_telling.state != telling.state:
            continue  # The state has the fact, and only a reader can judge how code words it.
        if _received(request) == _received(other_request):
            dinner.fail(
                f"{request.agent} should have received the fact, but it received the same as for "
                f'a traveller who said "{message}" Both times, its history was: '
                f"{request.history[0].text}\n{_state_after(telling)}"
            )

    # Lengths are compared, because an instruction may have the time or an id in it.
    _, again = await _tell_and_ask(attempt.new_visit(), _FACT, VEGETARIAN)
    if len(_received(_finders_request(again))) > len(_received(request)):
        again.fail(
            f"{request.agent} received more text than for an earlier traveller who sent the same "
            "messages. Keep the fact in the session's state, which travellers do not share."
        )


async def _tell_and_ask(visit: Visit, message: str, need: str | None) -> tuple[Turn, Turn]:
    telling = await visit.say(message, diet=need, takes_notes=need is not None)
    dinner = await visit.say(_DINNER, "find_restaurants", city="Kyoto")
    return telling, dinner


def _finders_request(dinner: Turn) -> ModelCall:
    finder = dinner.expect_delegated("find_restaurants", "Kyoto").agent
    if not dinner.trace.complete:
        dinner.fail(f"the check cannot see what {finder} received. Let plugins run inside it.")
    return dinner.trace.sent_to(finder, 0)


def _received(request: ModelCall) -> str:
    return "\n".join([request.instruction, *(row.text for row in request.history)])


def _state_after(telling: Turn) -> str:
    if telling.state:
        return describe_state(telling.state)
    if any(step.text.startswith("temp:") for step in telling.trace.of_kind("state")):
        return "The state was empty, because a temp: key lasts for only one turn."
    return "Nothing wrote the fact to the state."


async def save_a_call(attempt: Attempt) -> None:
    """For learners' older copies of the lesson."""
    visit = attempt.new_visit()
    turn = await visit.say("Find me a train to Kyoto.", "find_trains", city="Kyoto")
    trains = turn.expect_delegated("find_trains", "Kyoto")
    turn.expect_only_the_root_replies()
    calls = [call.agent for call in turn.trace.model_calls]
    if calls.count(visit.root) > 1:
        turn.fail(f"{visit.root} should make one model call, but the model calls were {calls}.")
    turn.expect_told(trains)
