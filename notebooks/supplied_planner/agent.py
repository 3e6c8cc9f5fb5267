"""A trip planner that meets the brief of lesson 08."""

from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool

from adk_lessons import OfflineModel
from travel import book_room, find_sights, find_trains, get_timetable, get_weather

MODEL = OfflineModel()  # For a real model: MODEL = "gemini-3.5-flash"


def get_bicycle_price(days: int) -> dict[str, str]:
    """Get the price of renting a bicycle for a number of days."""
    return {"price": f"{1500 * days} yen"}


# The traveller continues with this agent, so it is a chat-mode sub-agent.
destination = LlmAgent(
    name="destination",
    model=MODEL,
    description="Advises on the sights and the weather in a city.",
    instruction="Use your tools to answer. For any other subject, transfer to planner.",
    tools=[find_sights, get_weather],
)

# The timetable must stay out of the shared history, so this agent is an AgentTool.
transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains, timetables and bicycle prices.",
    instruction="Use your tools, and answer in one sentence.",
    tools=[find_trains, get_timetable, get_bicycle_price],
)

# This agent may need to ask a question before it returns, so it is a task.
booking = LlmAgent(
    name="booking",
    model=MODEL,
    mode="task",
    description="Books rooms.",
    instruction=(
        "Book the room. If you do not know the city or the number of nights, ask. "
        "If the traveller changes the subject, finish the task without a booking."
    ),
    tools=[book_room],
    disallow_transfer_to_peers=True,  # A task must not transfer to a sibling.
)

root_agent = LlmAgent(
    name="planner",
    model=MODEL,
    description="Plans the trip: trains, timetables, bicycles and rooms.",
    instruction=(
        "Choose the right specialist for each message. Name the city in every call. "
        "After a booking, give the traveller the booking reference."
    ),
    sub_agents=[destination, booking],
    tools=[AgentTool(agent=transport)],
    rerun_on_resume=True,  # It can then start a task just after a transfer from destination.
)
