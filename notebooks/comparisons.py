"""The comparisons in lessons 01, 03, 05 and 06. Each one runs agents on the offline model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session

from adk_lessons import Conversation, Trace, chart, table
from adk_lessons.diagrams.kinds import BLUE, GREEN, ORANGE
from adk_lessons.diagrams.markup import View, callout, escaped, not_judged
from adk_lessons.tracing.as_text import response_text
from catalogue import CATALOGUE

BOX = "border:1px solid #888;border-radius:6px;padding:6px;margin:6px 0"
PATTERNS = ("sub_agents", "AgentTool", "single_turn", "task")


class SessionCollector(BasePlugin):
    """Keeps every session of a run. The user's session comes first."""

    def __init__(self) -> None:
        super().__init__(name="session_collector")
        self.sessions: list[Session] = []

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        self.sessions.append(invocation_context.session)


async def run(root_agent: LlmAgent, *messages: str) -> tuple[Trace, list[Session]]:
    collector = SessionCollector()
    app = App(name="travel", root_agent=root_agent, plugins=[collector])
    chat = Conversation(app, offline=True)
    for message in messages:
        await chat.say(message, draw=False)
    return chat.trace, collector.sessions


async def request_size_by_number_of_tools(message: str) -> dict[int, View]:
    """For each number of tools, a chart of the agent's first LLM request."""
    requests = {}
    for count in (1, 4, 12, 24, 48, 72, len(CATALOGUE)):
        tools: list[Any] = CATALOGUE[:count]
        desk = LlmAgent(name="desk", instruction="Help the traveller.", tools=tools)
        trace, _ = await run(desk, message)
        requests[count] = trace.sent_to("desk", 0)
    largest = requests[len(CATALOGUE)]
    return {
        count: chart({f"tools: {count}": request, "all the tools": largest})
        for count, request in requests.items()
    }


async def show_sessions(teams: Mapping[str, LlmAgent], message: str) -> View:
    """For each team, its sessions as boxes. Each line in a box is one event."""
    columns = ""
    plain = []
    for heading, root_agent in teams.items():
        trace, sessions = await run(root_agent, message)
        if trace.gave_up:
            return not_judged(f"The sessions of {heading}")
        boxes = ""
        for session in sessions:
            is_the_users = session is sessions[0]
            title = "The user's session" if is_the_users else "A separate session"
            children = {step.receiver for step in trace.of_kind("delegate")}
            rows = [row for e in session.events for row in describe(e, is_the_users, children)]
            lines = "".join(
                f'<div style="background-color:{colour};padding:2px 4px">{escaped(text)}</div>'
                for text, colour in rows
            )
            boxes += f'<div style="{BOX}"><b>{title}</b>{lines}</div>'
            plain += [f"{heading}: {title}", *(f"  {text}" for text, _ in rows)]
        style = "flex:1 1 300px;min-width:0;padding-right:16px"
        columns += f'<div style="{style}"><b>{escaped(heading)}</b>{boxes}</div>'
    return View(f'<div style="display:flex;flex-wrap:wrap">{columns}</div>', "\n".join(plain))


def describe(event: Event, is_the_users: bool, children: set[str]) -> list[tuple[str, str]]:
    """Each part of an event as a line of text and a colour. The colours are those of a diagram."""
    rows = []
    for part in (event.content and event.content.parts) or []:
        if call := part.function_call:
            colour = BLUE if call.name in children else "transparent"
            rows.append((f"{event.author} calls {call.name}", colour))
        elif target := event.actions.transfer_to_agent:
            rows.append((f"{event.author} transfers to {target}", ORANGE))
        elif response := part.function_response:
            colour = BLUE if response.name in children else "transparent"
            size = f"{len(response_text(response)):,} characters"
            rows.append((f"result of {response.name}: {size}", colour))
        elif event.author == "user":
            sender = "user" if is_the_users else "the request argument"
            rows.append((f"{sender}: {part.text}", "transparent"))
        else:
            rows.append((f"{event.author}: {part.text}", GREEN if is_the_users else "transparent"))
    return rows


async def summary(teams: Mapping[str, LlmAgent], message: str) -> View:
    """Four rows for each team, chosen by what its run did."""
    columns = {}
    for heading, root_agent in teams.items():
        trace, sessions = await run(root_agent, message)
        if trace.gave_up:
            return not_judged(f"The summary of {heading}")
        column = {"who replies to the user": trace.speaker or "nobody"}
        column["session"] = "shared" if len(sessions) == 1 else "separate for each call"
        if trace.of_kind("result"):
            column["role of the child"] = "does a job and returns a result"
            column["good for"] = "a job whose result the parent needs"
        elif trace.of_kind("transfer"):
            column["role of the child"] = "takes over the conversation"
            column["good for"] = "a change of subject"
        else:
            column = {"role of the child": "no child ran for this message"}
        columns[heading] = column
    return table(columns)


async def compare_costs(
    teams: Mapping[str, LlmAgent], conversations: Mapping[str, Sequence[str]]
) -> View:
    """The model calls and the characters of each conversation, and which team needed fewer."""
    rows: dict[str, dict[str, int]] = {}
    for title, messages in conversations.items():
        calls = rows[f"{title}: model calls"] = {}
        characters = rows[f"{title}: characters"] = {}
        tools_used = set()
        for heading, root_agent in teams.items():
            trace, _ = await run(root_agent, *messages)
            if trace.gave_up:
                return not_judged(f'The cost of "{title}" with {heading}')
            calls[heading] = len(trace.model_calls)
            characters[heading] = sum(call.chars for call in trace.model_calls)
            tools_used.add(tuple(step.receiver for step in trace.of_kind("tool_call")))
        if len(tools_used) > 1:
            return callout(
                f'Nothing is judged, because the teams did different work in "{title}". '
                "They did not call the same tools. Try other messages."
            )
    columns: dict[str, Mapping[str, object]] = {
        heading: {title: costs[heading] for title, costs in rows.items()} for heading in teams
    }
    columns["cheaper"] = {title: cheapest(costs) for title, costs in rows.items()}
    return table(columns)


def cheapest(costs: Mapping[str, int]) -> str:
    names = [name for name, cost in costs.items() if cost == min(costs.values())]
    return names[0] if len(names) == 1 else "the same"


async def compare_patterns(make_team: Callable[[str], LlmAgent]) -> View:
    """Books rooms with the team of each pattern, and shows what the runs did."""
    train = "Find me a train to Osaka."
    booking = "Book a room in Kyoto for two nights."
    columns = {}
    for pattern in PATTERNS:
        root_agent = make_team(pattern)
        question, _ = await run(root_agent, "Book a room in Kyoto.")
        twice, _ = await run(root_agent, booking, "Book a room in Osaka for three nights.")
        # The messages about a train give the child an earlier message, and the parent a later one.
        trace, sessions = await run(root_agent, train, booking, train)
        if question.gave_up or twice.gave_up or trace.gave_up:
            return not_judged(f"The table for {pattern}")
        bookers = [s.sender for s in trace.of_kind("tool_call") if s.receiver == "book_room"]
        if not bookers or root_agent.name in bookers:
            return callout(f"This table needs a child that calls book_room. {pattern} has none.")
        child = bookers[0]
        childs_request = trace.turns(2).sent_to(child)
        parents_history = [row.text for row in trace.sent_to(root_agent.name).history]
        parents_sessions = [each for each in sessions if each.id == sessions[0].id]
        authors = {event.author for event in parents_sessions[-1].events}
        columns[pattern] = {
            "who asks for the number of nights": question.speaker,
            "who receives the user's answer": question.next_agent,
            "who confirms the booking": trace.turns(2).speaker,
            "who receives the message after the booking": trace.turns(2).next_agent,
            "the child receives messages from before the call": train in childs_request.text,
            "the parent receives the child's tool results": any(
                "book_room" in text for text in parents_history
            ),
            "the child's events are in the parent's session": child in authors,
            "model calls for a booking in one message": len(twice.turns(1).model_calls),
            "model calls for a second booking": len(twice.turns(2).model_calls),
        }
    return table(columns)
