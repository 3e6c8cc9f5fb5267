"""Conversation: a Runner, a session and a live diagram."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import Any

from google.adk.agents import Context, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import LlmRequest
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.sessions import Session
from google.adk.workflow import BaseNode
from google.genai import types

from .adk_internals import CONFIRMATION
from .diagrams.live import show, ticking
from .diagrams.markup import callout
from .errors import briefly, unwrap_plugin_error
from .models.built_ins import built_ins_allowed
from .models.choose import MAX_MODEL_CALLS
from .models.offline.override import OfflinePlugin
from .models.offline.steering import Steering, current_steering
from .team.links import root_of
from .tracing.as_text import as_json
from .tracing.plugin import TracePlugin
from .tracing.trace import Trace

_BE_THE_MODEL = (
    "To make the model's decisions yourself, run: "
    "from adk_lessons import be_the_model; be_the_model(your_agent)"
)


class _Budget(BasePlugin):
    """Limits a whole turn. ADK's own limit counts from zero again inside each AgentTool."""

    def __init__(self, limit: int) -> None:
        super().__init__("conversation_budget")
        self.limit = limit
        self.used = 0

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> None:
        self.used += 1
        if 0 < self.limit < self.used:
            # ADK's own words, so that a search for them finds ADK's documentation and issues.
            raise LlmCallsLimitExceededError(
                f"Max number of llm calls limit of `{self.limit}` exceeded"
            )


class Conversation:
    """A chat with an agent, a Workflow or an App. In a notebook, each turn draws itself.

    With `offline`, the offline model answers for every agent, and other model calls are stopped.
    Tools and remote agents still run.
    """

    def __init__(
        self,
        root_agent: BaseNode | App,
        *,
        run_config: RunConfig | None = None,
        state: Mapping[str, Any] | None = None,
        offline: bool = False,
    ) -> None:
        self._root = root_of(root_agent, "Conversation")
        if not isinstance(state or {}, Mapping):
            raise briefly(TypeError('state must be a dict, such as state={"tier": "gold"}.'))
        config = run_config or RunConfig()
        if "max_llm_calls" not in config.model_fields_set:
            config = config.model_copy(update={"max_llm_calls": MAX_MODEL_CALLS})
        self.plugin = TracePlugin("conversation_trace")
        self._config = config
        self._budget = _Budget(config.max_llm_calls)
        app = root_agent if isinstance(root_agent, App) else App(name="chat", root_agent=root_agent)
        self.app = app
        self.plugin.meet(self._root)
        plugins = [self.plugin, *app.plugins, self._budget]
        app = app.model_copy(update={"plugins": plugins})
        if offline:
            app = OfflinePlugin().added_to(app)
        self._runner = InMemoryRunner(app=app)
        self._session = Session(id="", app_name=app.name, user_id="user")
        self._state = dict(state or {})
        self._stored_state: dict[str, str] = {}
        self._one_at_a_time = asyncio.Lock()

    @property
    def trace(self) -> Trace:
        return self.plugin.trace

    @property
    def events(self) -> list[Event]:
        """What ADK has stored in the session."""
        return self._session.events

    @property
    def state(self) -> dict[str, Any]:
        """The session's state. What you change in it is stored with your next message."""
        return self._state

    async def say(
        self,
        message: str | types.Content,
        *,
        draw: bool = True,
        to: str | Sequence[str] | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        """Sends one message. A failed run is drawn, then raises; the chat can go on.

        `to` names agents or tools for the offline model to head for, however they are described.
        `values` gives it arguments by name. An agent uses one only if it received that value.
        """
        if not isinstance(message, str | types.Content):
            raise briefly(TypeError(f"A message must be text, not a {type(message).__name__}."))
        if not (message.strip() if isinstance(message, str) else message.parts):
            raise briefly(ValueError('The message is empty. Try: await chat.say("Hello")'))
        if isinstance(message, str):
            message = types.Content(role="user", parts=[types.Part(text=message)])
        steering = Steering(self._root, to, values)
        async with self._one_at_a_time:
            watching = self.plugin.live() if draw else ticking()
            with built_ins_allowed(self._root), watching:
                await self._run(message, steering)
            if draw and self.trace.steps and self.trace.turns(-1).gave_up:
                show(callout(f"The offline model gave up. {_BE_THE_MODEL}"))

    async def confirm(self, approved: bool = True, *, draw: bool = True) -> None:
        """Answers the confirmations that the run has paused for."""
        answers = [
            types.FunctionResponse(id=call.id, name=call.name, response={"confirmed": approved})
            for call in self._open_confirmations()
        ]
        if not answers:
            raise briefly(ValueError("Nothing is waiting for confirmation. Use say() instead."))
        parts = [types.Part(function_response=answer) for answer in answers]
        await self.say(types.Content(role="user", parts=parts), draw=draw)

    @property
    def awaits_confirmation(self) -> bool:
        return bool(self._open_confirmations())

    def _open_confirmations(self) -> list[types.FunctionCall]:
        answered = {r.id for event in self.events for r in event.get_function_responses()}
        calls = [call for event in self.events for call in event.get_function_calls()]
        return [call for call in calls if call.name == CONFIRMATION and call.id not in answered]

    async def _run(self, message: types.Content, steering: Steering) -> None:
        sessions = self._runner.session_service
        owner: dict[str, Any] = {"app_name": self._runner.app_name, "user_id": "user"}
        wanted = dict(self._state)
        if not self._session.id:
            self._keep(await sessions.create_session(**owner, state=dict(wanted)))
        # ADK cannot delete a key, so one that was deleted becomes None.
        changes = dict.fromkeys(self._stored_state.keys() - wanted.keys())
        changes |= {k: v for k, v in wanted.items() if as_json(v) != self._stored_state.get(k)}
        self._budget.used = 0
        session_id = self._session.id
        events = self._runner.run_async(
            user_id="user",
            session_id=session_id,
            new_message=message,
            state_delta=changes or None,
            run_config=self._config,
        )
        steered = current_steering.set(steering)
        try:
            async with aclosing(events):
                async for _ in events:
                    pass
        except BaseException as error:
            self.plugin.stopped(self._session, error)
            what = "The run failed" if isinstance(error, Exception) else "The run was interrupted"
            advice = f"{what}. The steps so far are kept in .trace, and the chat can go on."
            cause = unwrap_plugin_error(error)
            raise briefly(cause, advice, self.trace.mask) from cause.__cause__
        finally:
            current_steering.reset(steered)
            if stored := await sessions.get_session(**owner, session_id=session_id):
                self._keep(stored)

    def _keep(self, session: Session) -> None:
        self._session = session
        self._state.clear()  # The same dict stays in use, because a caller may hold on to it.
        self._state.update(session.state)
        self._stored_state = {key: as_json(value) for key, value in session.state.items()}
