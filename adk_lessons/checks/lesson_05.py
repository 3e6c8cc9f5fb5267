"""Lesson 05: context and cost."""

from ..steps import ModelCall
from .engine import Attempt
from .facts import DIET, VEGETARIAN, written_in
from .turn import Turn, describe_state

_FACT = "I am vegetarian."
_DINNER = "Find me a restaurant in Kyoto."


async def share_a_fact(attempt: Attempt) -> None:
    """The fact may travel in any words, so this compares what arrives for two travellers."""
    visit = attempt.new_visit()
    telling = await visit.say(_FACT, diet=VEGETARIAN, takes_notes=True)
    dinner = await visit.say(_DINNER, "find_restaurants", city="Kyoto")
    request = _finders_request(dinner)
    telling.expect_only_the_root_replies()
    dinner.expect_only_the_root_replies()
    if any(_FACT in row.text for row in request.history[:-1]):
        dinner.fail(f"{request.agent} received the whole history. Keep it an agent tool.")
    visit.expect_private(VEGETARIAN)

    other = attempt.new_visit()
    await other.say("Hello.")
    other_dinner = await other.say(_DINNER, "find_restaurants", city="Kyoto")
    has_asked = any(reply.text.endswith("?") for reply in other_dinner.replies)
    if has_asked and not other_dinner.trace.of_kind("delegate"):
        return  # The agent tool needs a diet, and a real model asks for it.
    other_request = _finders_request(other_dinner)
    if DIET in written_in(other_request.instruction):
        other_dinner.fail(
            f'the instruction of {request.agent} said "vegetarian", although this traveller '
            "never said it."
        )
    if _received(request) == _received(other_request):
        dinner.fail(
            f"{request.agent} should have received the fact, but it received the same as for a "
            f"traveller who only said hello. {_state_after(telling)}"
        )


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
    visit = attempt.new_visit()
    turn = await visit.say("Find me a train to Kyoto.", "find_trains", city="Kyoto")
    trains = turn.expect_delegated("find_trains", "Kyoto")
    turn.expect_only_the_root_replies()
    calls = [call.agent for call in turn.trace.model_calls]
    if calls.count(visit.root) > 1:
        turn.fail(f"{visit.root} should make one model call, but the model calls were {calls}.")
    turn.expect_told(trains)
