"""One traveller's conversation with a team."""

import traceback
from collections.abc import Callable

from ..conversation import Conversation
from ..models.offline.model import reviewer
from ..steps import TASK
from ..team.links import members, root_of
from .facts import CITY, DIET, NIGHTS, NUMBER_WORDS
from .player import Errand, Player
from .toolbox import Toolbox
from .travel_log import Use, Values, watching
from .turn import NotYet, Turn


class Visit:
    def __init__(
        self, chat: Conversation, player: type[Player] = Player, is_first: bool = True
    ) -> None:
        self.chat = chat
        self.is_first = is_first
        self.team = members(root_of(chat.app, "The check"))
        self.root = self.team[0].name
        self.toolbox = Toolbox()
        # Changes a travel tool's result, to see whether a design really reads it.
        self.change_result: Callable[[Use], None] = lambda use: None
        self._player = player(self.team, self.toolbox)

    async def say(
        self,
        message: str,
        *tools: str,
        city: str | None = None,
        nights: int | None = None,
        diet: str | None = None,
        takes_notes: bool = False,
        may_transfer: bool = True,
    ) -> Turn:
        """Sends a message that is for these travel tools, and that gives these facts."""
        if not self.toolbox.held:
            await self.toolbox.learn(self.team)
        facts = {CITY: city, NIGHTS: nights, DIET: diet}
        self._player.said |= {kind: value for kind, value in facts.items() if value}
        self._player.errand = Errand(tools, takes_notes, may_transfer)
        # The offline model asks its reviewer, also inside an AgentTool. No agent is changed.
        playing = reviewer.set(self._player.answer)
        try:
            with watching(self._record):
                await self.chat.say(message, draw=False)
        finally:
            reviewer.reset(playing)
        return self.last_turn

    async def ask_for_a_room(self, city: str) -> Turn:
        return await self.say(f"Book a room in {city}.", "book_room", city=city, takes_notes=True)

    async def give_nights(self, nights: int, may_transfer: bool = True) -> Turn:
        message = f"{NUMBER_WORDS[nights].capitalize()} nights."
        return await self.say(
            message, "book_room", nights=nights, takes_notes=True, may_transfer=may_transfer
        )

    @property
    def last_turn(self) -> Turn:
        trace = self.chat.trace.turns(-1)
        place = f'turn {trace.last_turn} ("{trace.of_kind("message")[0].text}"),'
        if not self.is_first:
            place = f"a new conversation, in {place}"
        return Turn(
            place=f"In {place}",
            trace=trace,
            whole=self.chat.trace,
            errand=self._player.errand,
            toolbox=self.toolbox,
            root=self.root,
            tasks=[node.name for node in self.team if getattr(node, "mode", None) == TASK],
            state=dict(self.chat.state),
        )

    def expect_private(self, fact: str) -> None:
        """A second conversation cannot show this mistake, because it has an app of its own."""
        for key, value in self.chat.state.items():
            if key.startswith("app:") and fact.lower() in f"{key} {value}".lower():
                why = f"{key} holds this traveller's fact, but every user shares an app: key."
                raise NotYet(why, self.chat.trace)

    def _record(self, tool: str, args: Values, result: Values) -> None:
        callers = frozenset(frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
        use = Use(tool, args, result, self._running(tool), callers)
        self.change_result(use)
        self._player.errand.uses.append(use)

    def _running(self, tool: str) -> str:
        """The agent, or the node of a workflow, that is running a travel tool now."""
        turn = self.chat.trace.turns(-1)
        ended = {step.call for step in turn.of_kind("tool_result", "error", "refused")}
        calls = [step for step in turn.of_kind("tool_call") if step.call not in ended]
        likeliest = [step for step in calls if tool in self.toolbox.runs(step.receiver)] or calls
        if likeliest:
            return likeliest[-1].sender
        if tool in self._player.errand.taken_by:  # Inside an AgentTool that has no plugins.
            return self._player.errand.taken_by[tool]
        return turn.of_kind("message", "transfer", "delegate", "start")[-1].receiver
