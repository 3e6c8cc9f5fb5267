"""The exercises' checks. Each talks to a learner's team, and judges what happened.

lesson_NN.py      what each exercise of that lesson expects
capstone.py       judges the agent.py that a learner writes in lesson 08
agent_file.py     loads that file
engine.py         runs one exercise, and shows the verdict
visit.py          one traveller's conversation with the team
turn.py           what happened after one message, and the expectations that lessons share
travel_log.py     which travel tools really ran, and with what values
toolbox.py        what the learner's own tools do, found by calling each with sample values

player.py         decides for the offline model during a check
inbox.py          what one LLM request holds
facts.py          the traveller's city, nights and diet, and whether an agent received them
fields.py         puts those facts in a tool's arguments, and results in a reply
"""

from ..errors import briefly, nearest
from . import (
    capstone,
    lesson_01,
    lesson_02,
    lesson_03,
    lesson_04,
    lesson_05,
    lesson_06,
    lesson_07,
    lesson_08,
    lesson_09,
    lesson_10,
    lesson_11,
)
from .engine import Exercise, run_exercise
from .lesson_08 import TRIP, score_planner

__all__ = ["EXERCISES", "TRIP", "check", "score_planner"]

EXERCISES = {
    exercise.name: exercise
    for exercise in [
        Exercise(lesson_01.hotel_specialist),
        Exercise(lesson_02.change_desks, new_name="add_hotels"),
        Exercise(lesson_03.one_voice, new_name="train_and_hotel"),
        Exercise(lesson_04.count_calls, new_name="count_model_calls"),
        Exercise(lesson_05.share_a_fact, new_name="pass_a_fact"),
        Exercise(lesson_06.room_then_train),
        Exercise(lesson_07.half_an_answer, new_name="case_1", hides_reason=True),
        Exercise(lesson_07.wrong_desk, new_name="case_2", hides_reason=True),
        Exercise(lesson_07.answer_astray, new_name="case_3", hides_reason=True),
        Exercise(lesson_07.forgetful, new_name="case_4", hides_reason=True),
        Exercise(lesson_07.missing_output, new_name="case_5", hides_reason=True),
        Exercise(lesson_07.not_stored, new_name="case_6", hides_reason=True),
        Exercise(
            capstone.build_planner, expects_errors=True, solution_file="supplied_planner/agent.py"
        ),
        Exercise(lesson_09.weather_then_sights),
        Exercise(lesson_09.route_by_weather),
        Exercise(lesson_10.catch_a_guess),
        Exercise(lesson_11.bad_day, expects_errors=True, new_name="failing_service"),
        Exercise(lesson_11.call_each_once, expects_errors=True),
        # Only learners' older copies of the lessons have these.
        Exercise(lesson_01.one_more_specialist),
        Exercise(lesson_02.change_desks),
        Exercise(lesson_02.desk_first),
        Exercise(lesson_03.one_voice),
        Exercise(lesson_03.light_desk),
        Exercise(lesson_04.count_calls),
        Exercise(lesson_05.share_a_fact),
        Exercise(lesson_05.save_a_call),
        Exercise(lesson_06.ask_then_return),
        Exercise(lesson_07.half_an_answer, folds_picture=False),
        Exercise(lesson_07.wrong_desk, folds_picture=False),
        Exercise(lesson_07.answer_astray, folds_picture=False),
        Exercise(lesson_07.forgetful, folds_picture=False),
        Exercise(lesson_07.missing_output, folds_picture=False),
        Exercise(lesson_07.not_stored, folds_picture=False),
        Exercise(lesson_08.trip_planner),
        Exercise(lesson_09.in_order),
        Exercise(lesson_09.rainy_day),
        Exercise(lesson_11.bad_day, expects_errors=True),
        Exercise(lesson_11.end_the_loop, expects_errors=True),
    ]
}


async def check(name: str, make_team: object, **demands: bool) -> None:
    """Judges an agent, a Workflow or an App, or a function that builds one.

    `demands` are what a lesson asks for that its older copies did not.
    """
    if name not in EXERCISES:
        raise briefly(ValueError(f"No exercise is named {name!r}. {nearest(name, EXERCISES)}"))
    await run_exercise(EXERCISES[name], make_team, demands)
