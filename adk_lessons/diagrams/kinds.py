"""The kinds of step, and how each is shown. A new kind is one more row."""

from dataclasses import dataclass

from mermaid.sequence import ArrowTypes

from ..steps import OUTPUT, UNCONFIRMED, Step

# A colour lies behind an arrow or a box. It is transparent, to suit light and dark themes.
# The first four mean the same in helpers/picture.py.
GREEN = "rgba(40, 190, 90, 0.35)"  # A reply to the user.
ORANGE = "rgba(255, 150, 0, 0.18)"  # A transfer.
BLUE = "rgba(60, 140, 255, 0.15)"  # A call of an agent, and its result.
RED = "rgba(255, 60, 60, 0.25)"  # An error, or something that was refused.
YELLOW = "rgba(245, 200, 0, 0.3)"  # A remark or a warning.
PURPLE = "rgba(170, 110, 230, 0.35)"  # The step that a step-through view is at.
_SOLID, _DOTTED = ArrowTypes.SOLID_ARROW, ArrowTypes.DOTTED_ARROW


@dataclass(frozen=True)
class Style:
    heading: str = ""  # A box's begins with a sign, so that no reader needs the colours.
    arrow: ArrowTypes | None = None  # Without one, the step is a box on a lane.
    colour: str = ""
    verb: str = ""  # Between sender and receiver, in a sentence.
    hands_over: bool = False  # The receiver's bar starts.
    lets_go: bool = False  # The sender's bar ends.
    returns: bool = False  # It answers a call that the receiver made.
    backwards: bool = False  # It is drawn from its receiver, or on the receiver's lane.
    lines: int = 2  # Of its label, unless more are needed for the least that is kept of its text.


KINDS = {
    "message": Style("", _SOLID, verb="writes to", hands_over=True),
    "reply": Style("", _SOLID, GREEN, "replies to", lets_go=True, lines=6),
    "transfer": Style(
        "TRANSFER",
        ArrowTypes.SOLID_ASYNC,
        ORANGE,
        "hands the conversation to",
        hands_over=True,
        lets_go=True,
    ),
    "delegate": Style("CALL", _SOLID, BLUE, "calls", hands_over=True),
    "result": Style("RESULT", _DOTTED, BLUE, "returns a result to", lets_go=True, returns=True),
    "no_result": Style(
        "NO RESULT", ArrowTypes.DOTTED_CROSS, BLUE, "returns nothing to", lets_go=True
    ),
    "tool_call": Style("⚙ tool", verb="calls the tool", lines=1),
    "tool_result": Style("→", verb="returns to", returns=True, backwards=True, lines=1),
    "model_call": Style("↻ model call"),
    "error": Style("✖ ERROR", colour=RED, lines=4),
    "refused": Style("REFUSED", ArrowTypes.SOLID_CROSS, RED, lines=4),
    "start": Style("runs", _SOLID, verb="runs", hands_over=True),
    "output": Style("output", _DOTTED, verb="gives its output to", lets_go=True, lines=3),
    "node": Style(
        "output", _DOTTED, verb="gets the output of", lets_go=True, backwards=True, lines=3
    ),
    "route": Style("⇒ route"),
    "pause": Style("PAUSE", _DOTTED, verb="waits for", lets_go=True, lines=3),
    "state": Style("✎ state", lines=1),
    "thought": Style("thought"),
    "aside": Style("not said to the user"),
    "note": Style("⚑", colour=YELLOW, lines=3),
    "not_recorded": Style("⚑", colour=YELLOW, lines=3),
}
_BY_VIA = {
    OUTPUT: Style("⚑ output only, not a message", colour=YELLOW, lines=4),
    UNCONFIRMED: Style("TRANSFER UNCONFIRMED", _DOTTED, ORANGE, lets_go=True),
}


def style_of(step: Step) -> Style:
    return _BY_VIA.get(step.via) or KINDS.get(step.kind, KINDS["note"])
