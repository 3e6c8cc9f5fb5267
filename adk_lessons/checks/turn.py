"""What happened after one message, and the expectations that lessons share.

Each expectation raises NotYet. Its text says what was expected and what happened, and gives a
cause only if the check saw it.
"""

import textwrap
from dataclasses import dataclass
from typing import NoReturn

from ..steps import TASK, Step
from ..tracing.trace import Trace
from ..wording import counted, listed
from .facts import times_in
from .fields import headline, leaves
from .player import Errand
from .toolbox import Toolbox
from .travel_log import Use, travel_tools


class NotYet(Exception):
    """An exercise is not solved. `trace` is the run that shows it."""

    def __init__(self, why: str, trace: Trace | None = None) -> None:
        super().__init__(why)
        self.trace = trace


def _quoted(reply: Step) -> str:
    return f'{reply.sender} replied: "{textwrap.shorten(reply.text, 200, placeholder="…")}"'


def _signs_of(use: Use) -> list[str]:
    """Any of these tells a result. A reply may have "Nozomi" for "Nozomi 1", or "rainy"."""
    first_word = headline(use.result).removeprefix("the ").partition(" ")[0]
    signs = [first_word, f"{first_word}y", *leaves(use.result)]
    return [sign for sign in signs if sign != use.args.get("city")]


def describe_state(state: dict[str, object]) -> str:
    return f"The state was {state}. A model receives only the keys that its instruction names."


@dataclass
class Turn:
    place: str  # How a verdict begins: In turn 2 ("Two nights."),
    trace: Trace  # Of this turn alone.
    whole: Trace
    errand: Errand
    toolbox: Toolbox
    root: str
    tasks: list[str]  # The agents with mode="task".
    state: dict[str, object]  # After the turn.

    @property
    def receiver(self) -> str:
        return self.trace.of_kind("message")[0].receiver

    @property
    def replies(self) -> list[Step]:
        return self.trace.of_kind("reply")

    @property
    def speaker(self) -> str:
        return self.trace.speaker or "nobody"

    def uses(self, tool: str) -> list[Use]:
        return [use for use in self.errand.uses if use.tool == tool]

    def fail(self, what: str) -> NoReturn:
        raise NotYet(f"{self.place} {what}".strip(), self.whole)

    def expect_run(self, tool: str, city: str) -> Use:
        """The travel tool ran for the traveller's city, and for no other."""
        if not (uses := self.uses(tool)):
            self.fail(f"{tool} should have run, but it did not. {self._instead_of(tool)}")
        cities = list(dict.fromkeys(str(use.args.get("city")) for use in uses))
        if cities != [city]:
            self.fail(
                f"{tool} should have run only for {city}, but it ran for {listed(cities)}. "
                f"{self.remarks}"
            )
        return uses[0]

    def expect_delegated(self, tool: str, city: str) -> Use:
        """The travel tool ran, and not in the root agent."""
        use = self.expect_run(tool, city)
        if use.agent == self.root:
            self.fail(f"{self.root} ran {tool} itself. A specialist should run it.")
        return use

    def expect_speaker(self, agent: str) -> None:
        if self.speaker != agent:
            self.fail(f"{agent} should have given the last reply, but {self.speaker} did.")

    def expect_only_the_root_replies(self) -> None:
        for reply in self.replies:
            if reply.sender != self.root:
                self.fail(f"{reply.sender} replied to the user, but only {self.root} should.")

    def expect_told(self, *uses: Use, replies: list[Step] | None = None) -> None:
        """The traveller was told what these tools found, in these replies or else in any."""
        replies = replies or self.replies
        if not replies:
            self.fail(f"nobody replied to the user. {self._notes}")
        told = " ".join(reply.text for reply in replies)
        for use in uses:
            if not any(times_in(told, sign) for sign in _signs_of(use)):
                self.fail(
                    f"the reply should tell what {use.tool} found ({headline(use.result)}), but "
                    f"{_quoted(replies[-1])} {self._notes}"
                )

    def expect_no_booking(self) -> None:
        if self.uses("book_room"):
            self.fail(f"a room was booked before the traveller gave the nights. {self.remarks}")

    def expect_booking(self, city: str, nights: int) -> Use:
        booking = self.expect_run("book_room", city)
        if (count := len(self.uses("book_room"))) > 1:
            self.fail(f"book_room should have run once, but it ran {count} times.")
        if (booked := booking.args["nights"]) != nights:
            self.fail(
                f"the room should be booked for {nights} nights, but it was booked for "
                f"{counted(booked, 'night')}. {self.remarks}"
            )
        return booking

    def expect_the_root_confirms(self, booking: Use) -> None:
        self.expect_speaker(self.root)
        own = [reply for reply in self.replies if reply.sender == self.root]
        self.expect_told(booking, replies=own)

    @property
    def remarks(self) -> str:
        return " ".join(dict.fromkeys(self.errand.remarks))

    @property
    def _notes(self) -> str:
        return " ".join(f"The diagram says: {step.text}." for step in self.trace.of_kind("note"))

    def _instead_of(self, tool: str) -> str:
        """What happened in a turn in which a tool did not run."""
        if self.trace.of_kind("pause"):
            return "The run paused for a confirmation or an input, which the check does not give."
        if self.errand.remarks:
            return f"{self.remarks} {self._what_a_child_receives}"
        for name, effects in self.toolbox.effects.items():
            if effects.returns_an_agent:
                return f"{name} builds an agent. In tools, write AgentTool(agent={name}())."
        # ADK writes such an output as JSON, with every field of the agent.
        if any('"rerun_on_resume"' in step.text for step in self.replies):
            return "A function in edges returned an agent. Call it there, as in weather()."
        holders = self.toolbox.holders(tool)
        if not holders:
            missing = f"No agent in the team of {self.root} has {tool}."
            if set(self.toolbox.effects) - set(travel_tools()):  # The learner wrote a tool.
                missing += " None of your own tools called it."
            return f"{missing} {self._course}" if self.trace.of_kind("tool_call") else missing
        is_held = self.receiver in self.tasks and not self.trace.of_kind("result", "transfer")
        if is_held and self.receiver not in holders:
            return (
                f"The message went to {self.receiver}, a task that has not finished. (The offline "
                "model does not call finish_task early, even if the instruction asks for that. "
                "A real model might.)"
            )
        return f"{self._course} {self._notes}"

    @property
    def _what_a_child_receives(self) -> str:
        if not self.errand.uninformed:
            return ""
        if self.state:
            return describe_state(self.state)
        called = {s.receiver for s in self.trace.of_kind("delegate") if s.via != TASK}
        if called & self.errand.uninformed:
            return (
                "(In the request argument, the offline model passes on only the latest message. "
                "A real model might add more.)"
            )
        return ""

    @property
    def _has_left_the_root(self) -> bool:
        """Whether a transfer was the last thing that the root agent did."""
        steps = self.trace.of_kind("model_call", "transfer")
        kinds = [step.kind for step in steps if step.sender == self.root]
        return kinds[-1:] == ["transfer"]

    @property
    def _course(self) -> str:
        """Who had the message, which tools they called, and the last reply."""
        events = [f"The message went to {self.receiver or 'no agent'}."]
        for step in self.trace.of_kind("transfer"):
            events.append(f"{step.sender} transferred to {step.receiver}.")
        if self._has_left_the_root:
            events.append(f"After the transfer, the model of {self.root} was not called again.")
        if called := dict.fromkeys(s.receiver for s in self.trace.of_kind("tool_call", "delegate")):
            verb = "was" if len(called) == 1 else "were"
            events.append(f"Only {listed(called)} {verb} called.")
        if self.replies:
            events.append(_quoted(self.replies[-1]))
        else:
            events.append("Nobody replied.")
        return " ".join(events)
