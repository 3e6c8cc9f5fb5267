"""Tracer: an ADK plugin that turns a run into a list of arrows.

ADK calls a plugin's callbacks as things happen. Ours return nothing, so they never change the run.

One rule keeps the picture true: an arrow to an agent is added only when that agent really starts.
If something happens that the tracer cannot explain, it stops and says so. It does not guess.

A "call" is a parent using an AgentTool, or a child with mode="single_turn" or mode="task". A "task"
is a call of that last kind. Only a task can talk to the user, and stay open for several messages.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, RunConfig
from google.adk.agents.callback_context import CallbackContext
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, BaseTool, ToolContext
from google.genai import types

from . import notebook, picture
from .picture import USER, Arrow

# ADK adds these tools itself. The picture shows what they lead to instead.
ADK_TOOLS = ("transfer_to_agent", "finish_task", "set_model_response")
MAX_MODEL_CALLS = 25  # For each message in talk(). With ADK's default of 500, a loop is expensive.


@dataclass(eq=False)
class Call:
    """A parent has called a child, and waits for the result."""

    key: tuple[str | None, str | None]  # The id and name of the function call, and of its response.
    parent: str
    child: str  # If the child transfers, this becomes the agent that it transferred to.
    args: dict[str, Any] | None
    is_task: bool
    outer: "Call | None"  # The call that the parent itself is working on, if there is one.
    has_started: bool = False


class Tracer(BasePlugin):
    """Records one conversation. To use it on your own runner, list it in `App(plugins=[...])`."""

    def __init__(self, show_model_calls: bool = False) -> None:
        super().__init__(name="tracer")
        self.show_model_calls = show_model_calls
        self.arrows: list[Arrow] = []
        self.roles: dict[str, str] = {}  # For each agent, such as "sub-agent" or "AgentTool".
        self.not_understood = ""  # Why the tracer stopped, if it did.
        self._watchers: list[Callable[[], None]] = []  # Each is called after a new arrow.
        self._session: tuple[str, str] | None = None
        self._message: str | None = None  # The user's message, until an agent receives it.
        # For each agent that is about to start: the agents that have transferred to it.
        self._transfers: defaultdict[str, list[str]] = defaultdict(list)
        self._tasks: dict[str, str] = {}  # Child with mode="task" -> its parent.
        self._calls: list[Call] = []
        self._errors: list[Exception] = []
        self._last_author = USER
        # ADK runs each tool call in its own asyncio.Task, and each of those has its own value of a
        # ContextVar. So this is the call that the running code belongs to, also in parallel calls.
        self._current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
        self._model_is_asked = ContextVar("model_is_asked", default=False)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        if self._current_call.get():
            return  # An AgentTool starts a run of its own. That message is not from the user.
        session = invocation_context.user_id, invocation_context.session.id
        if self._session not in (None, session):
            self._stop("a second session")
        if not isinstance(invocation_context.agent, LlmAgent):
            self._stop("a root that is not an LlmAgent, such as a Workflow")
        self._session = session
        self._message = text_of(invocation_context.user_content)
        self._transfers.clear()
        self._errors.clear()
        # Only a task goes on in the next turn. Any other open call was ended by an error.
        self._calls = [call for call in self._calls if call.is_task and not call.outer]

    async def before_agent_callback(self, *, agent: BaseAgent, **_: Any) -> None:
        if not isinstance(agent, LlmAgent):
            return self._stop(f"{agent.name}, which is a {type(agent).__name__}")
        # Only the current call can concern this agent, or a task that was asked for inside it.
        current = self._current_call.get()
        calls = [c for c in self._calls if c is current or (c.is_task and c.outer is current)]
        own_call = next((c for c in calls if c.child == agent.name), None)
        new_call = own_call if own_call and not own_call.has_started else None
        self.roles.setdefault(agent.name, role_of(agent, is_called=new_call is not None))
        for child in agent.sub_agents:
            if isinstance(child, LlmAgent) and child.mode == "task":
                self._tasks[child.name] = agent.name

        # An agent starts because of a transfer, a call or a message.
        if self._transfers[agent.name]:
            sender = self._transfers[agent.name].pop()
            for call in calls:
                if call.has_started and call.child == sender:
                    call.child = agent.name
            self._add("transfer", sender, agent.name)
        elif new_call:
            new_call.has_started = True
            self._add("delegate", new_call.parent, agent.name, unwrap(new_call.args))
        elif self._message is not None:
            message, self._message = self._message, None
            self._add("message", USER, agent.name, message)
        elif agent.name not in self._tasks.values():  # After a task, ADK starts its parent again.
            self._stop(f"why {agent.name} started")

    async def on_event_callback(self, *, event: Event, **_: Any) -> None:
        if event.partial:
            return  # A piece of a streamed reply. The whole reply follows in another event.
        if event.long_running_tool_ids:
            self._stop("a pause for a confirmation or a long-running tool")
        if event.author not in (USER, *self.roles):
            self._stop(f"events from {event.author}")
        if event.content:
            self._last_author = event.author
        for response in event.get_function_responses():
            self._close_call(response)
        # While a parent waits for an AgentTool or a single_turn child, nobody talks to the user.
        is_waiting = any(not call.is_task and not call.outer for call in self._calls)
        if (text := text_of(event.content)) and not is_waiting:
            self._add("reply", event.author, USER, text)
        for asked in event.get_function_calls():  # ADK starts a task with no tool callback.
            if asked.name and self._tasks.get(asked.name) == event.author:
                self._open_call((asked.id, asked.name), event.author, asked.name, asked.args)
        if (target := event.actions.transfer_to_agent) and target != event.author:
            self._transfers[str(target)].append(event.author)
            if any(call.parent == target for call in self._calls):
                self._stop(f"a transfer to {target}, which is waiting for a result")

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        name = tool_context.agent_name
        if tool.name in ADK_TOOLS or self._tasks.get(tool.name) == name:
            return
        if isinstance(tool, AgentTool):  # ADK wraps a single_turn child in an AgentTool too.
            key = tool_context.function_call_id, tool.name
            self._current_call.set(self._open_call(key, name, tool.agent.name, tool_args))
        else:
            self._add("tool_call", name, name, tool.name)

    async def before_model_callback(self, **_: Any) -> None:
        self._model_is_asked.set(True)  # No arrow yet: a callback may answer in the model's place.

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        name = callback_context.agent_name
        self._add_model_call(name)
        if llm_response.error_code:  # A blocked reply, for example. ADK raises nothing for it.
            self._add("error", name, name, llm_response.error_message or llm_response.error_code)

    async def on_model_error_callback(self, *, callback_context: CallbackContext, **_: Any) -> None:
        self._add_model_call(callback_context.agent_name)

    async def on_tool_error_callback(
        self, *, tool_context: ToolContext, error: Exception, **_: Any
    ) -> None:
        call = self._current_call.get()  # If the tool is a child agent, the error is the child's.
        self._add_error(call.child if call and call.has_started else tool_context.agent_name, error)

    async def on_agent_error_callback(
        self, *, agent: BaseAgent, error: Exception, **_: Any
    ) -> None:
        self._add_error(agent.name, error)

    async def on_run_error_callback(self, *, error: Exception, **_: Any) -> None:
        call = self._current_call.get()
        self._add_error(call.child if call else self._last_author, error)

    def _open_call(self, key: Any, parent: str, child: str, args: Any) -> Call:
        is_task = self._tasks.get(child) == parent
        call = Call(key, parent, child, args, is_task, outer=self._current_call.get())
        self._calls.append(call)
        return call

    def _close_call(self, response: types.FunctionResponse) -> None:
        call = next((c for c in self._calls if c.key == (response.id, response.name)), None)
        if call is None:
            return  # The result of an ordinary tool.
        self._calls.remove(call)
        if not call.has_started:
            self._stop(f"a result from {call.child}, which it did not see start")
        tasks = [c for c in self._calls if c.is_task and c.parent == call.child]
        if any(task.outer is call or not task.has_started for task in tasks):
            self._stop(f"a result from {call.child}, whose task has not finished")
        self._add("result", call.child, call.parent, unwrap(response.response))

    def _add_model_call(self, name: str) -> None:
        if self._model_is_asked.get():  # A streamed answer comes in pieces, but is one call.
            self._model_is_asked.set(False)
            self._add("model_call", name, name)

    def _add_error(self, name: str, error: Exception) -> None:
        if error not in self._errors:  # ADK reports an error again in each parent that it reaches.
            self._errors.append(error)
            self._add("error", name, name, f"{type(error).__name__}: {error}")

    def _add(self, kind: str, sender: str, receiver: str, text: str = "") -> None:
        if self._message is not None:
            self._stop("a message that no agent received")
        if not self.not_understood:
            self.arrows.append(Arrow(kind, sender, receiver, text))
            for watcher in self._watchers:
                watcher()

    def _stop(self, reason: str) -> None:
        self.not_understood = self.not_understood or reason

    def to_mermaid(self) -> str:
        arrows = [a for a in self.arrows if a.kind != "model_call" or self.show_model_calls]
        return picture.to_mermaid(arrows, self.roles, self.not_understood)

    def save(self, path: str | Path) -> None:
        """Writes the picture as an SVG file."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"Cannot save {path}: the name must end with .svg.")
        Path(path).write_text(picture.to_svg(self.to_mermaid()), encoding="utf-8")

    def live(self) -> AbstractContextManager[None]:
        """In a notebook, draws the picture while the code in the `with` block runs."""
        return notebook.live(self.to_mermaid, self._watchers)

    def _ipython_display_(self) -> None:
        """Jupyter calls this when a tracer is the last line of a cell."""
        notebook.show(self.to_mermaid())


async def talk(
    root_agent: BaseAgent, *messages: str, show_model_calls: bool = False, draw: bool = True
) -> Tracer:
    """Sends the messages to the agent in a new session. In a notebook, it draws the run live."""
    if not messages or not all(isinstance(text, str) and text.strip() for text in messages):
        raise ValueError('Give each message as text: await talk(root_agent, "Hello", "Thanks")')
    tracer = Tracer(show_model_calls)
    app = App(name="talk", root_agent=root_agent, plugins=[tracer])
    limit = RunConfig(max_llm_calls=MAX_MODEL_CALLS)
    with tracer.live() if draw else nullcontext():
        async with InMemoryRunner(app=app) as runner:
            await runner.run_debug(list(messages), run_config=limit, quiet=True)
    return tracer


def text_of(content: types.Content | None) -> str:
    parts = (content and content.parts) or []
    return "".join(part.text for part in parts if part.text and not part.thought).strip()


def unwrap(value: dict[str, Any] | None) -> str:
    """ADK passes text between agents as {"request": text}, {"result": text} or {"output": text}."""
    match list((value or {}).items()):
        case [("request" | "result" | "output", text)]:
            return str(text)
    return str(value)


def role_of(agent: LlmAgent, is_called: bool) -> str:
    if agent.parent_agent and agent.mode in ("single_turn", "task"):
        return agent.mode
    if is_called:
        return "AgentTool"
    if agent.parent_agent:
        return "sub-agent"
    has_children = agent.sub_agents or any(isinstance(tool, AgentTool) for tool in agent.tools)
    return "parent" if has_children else "agent"
