"""The kinds of step, and how each is shown. A new kind is one more row."""

from dataclasses import dataclass

from mermaid.sequence import ArrowTypes

from ..steps import Step

# Translucent, so that the text stays readable in light and dark themes.
ORANGE, BLUE, RED, GREEN = (
    f"rgba({rgb}, 0.25)" for rgb in ("255, 150, 0", "60, 140, 255", "255, 60, 60", "40, 190, 90")
)
_SOLID, _DOTTED = ArrowTypes.SOLID_ARROW, ArrowTypes.DOTTED_ARROW


@dataclass(frozen=True)
class Style:
    heading: str = ""
    arrow: ArrowTypes | None = None  # Without one, the step is a box on a lane.
    colour: str = ""
    verb: str = ""  # Between sender and receiver, in a sentence.
    hands_over: bool = False  # The receiver's bar starts.
    lets_go: bool = False  # The sender's bar ends.
    returns: bool = False  # It answers a call that the receiver made.
    backwards: bool = False  # It is drawn from its receiver, or on the receiver's lane.
    lines: int = 1  # At most, of its label.


KINDS = {
    "message": Style("", _SOLID, verb="writes to", hands_over=True, lines=2),
    "reply": Style("", _SOLID, verb="replies to", lets_go=True, lines=3),
    "transfer": Style(
        "TRANSFER",
        ArrowTypes.SOLID_ASYNC,
        ORANGE,
        "hands the conversation to",
        hands_over=True,
        lets_go=True,
    ),
    "delegate": Style("CALL", _SOLID, BLUE, "calls", hands_over=True, lines=2),
    "result": Style(
        "RESULT", _DOTTED, BLUE, "returns a result to", lines=2, lets_go=True, returns=True
    ),
    "no_result": Style("NO RESULT", ArrowTypes.DOTTED_CROSS, BLUE, lets_go=True),
    "tool_call": Style("tool", verb="calls the tool"),
    "tool_result": Style("tool", verb="returns to", returns=True, backwards=True, lines=2),
    "model_call": Style("↻ model call"),
    "error": Style("ERROR", colour=RED, lines=4),
    "refused": Style("REFUSED", ArrowTypes.SOLID_CROSS, RED, lines=4),
    "start": Style("runs", _SOLID, verb="runs", hands_over=True),
    "output": Style("output", _DOTTED, lines=2, lets_go=True),
    "node": Style("output", _DOTTED, lines=2, lets_go=True, backwards=True),
    "route": Style("route"),
    "pause": Style("PAUSE", _DOTTED, lets_go=True, lines=3),
    "state": Style("state"),
    "thought": Style("thought", lines=2),
    "aside": Style("not said to the user", lines=2),
    "note": Style(lines=3),
    "not_recorded": Style(lines=3),
}


def style_of(step: Step) -> Style:
    return KINDS.get(step.kind, KINDS["note"])
