"""Turns arrows into a Mermaid sequence diagram, and that into SVG. Nothing here knows about ADK."""

import re
import textwrap
from collections import Counter
from typing import Any, NamedTuple

from mermaid.sequence import ArrowTypes, Link, Note, Participant, SequenceDiagram

USER = "user"
NOTHING = "\u200b"  # A space of no width.
MAX_ARROWS = 250  # Mermaid refuses a very long diagram.


class Arrow(NamedTuple):
    kind: str  # A key of STYLES.
    sender: str
    receiver: str  # For a tool call, a model call or an error, this is the sender again.
    text: str = ""


class Style(NamedTuple):
    label: str
    line: ArrowTypes
    colour: str = ""  # Behind the arrow. It is transparent, so that it also suits a dark theme.
    lines: int = 2


class Bar(NamedTuple):
    """An activation bar. It shows that an agent is at work."""

    agent: str
    works_for: str


STYLES = {
    "message": Style("{text}", ArrowTypes.SOLID_ARROW),
    "reply": Style("{text}", ArrowTypes.SOLID_ARROW, "rgba(40, 190, 90, 0.35)"),
    "transfer": Style("transfer", ArrowTypes.SOLID_ASYNC, "rgba(255, 150, 0, 0.18)"),
    "delegate": Style("call: {text}", ArrowTypes.SOLID_ARROW, "rgba(60, 140, 255, 0.15)"),
    "result": Style("result: {text}", ArrowTypes.DOTTED_ARROW, "rgba(60, 140, 255, 0.15)"),
    "tool_call": Style("{text}", ArrowTypes.SOLID_ARROW),
    "model_call": Style("model call", ArrowTypes.DOTTED_ARROW),
    "error": Style("{text}", ArrowTypes.SOLID_CROSS, "rgba(255, 60, 60, 0.25)", lines=4),
}
SETTINGS = """---
config:
  fontSize: 14
  themeVariables:
    actorLineColor: "#88888855"
  sequence:
    messageAlign: left
    width: 70
    height: 28
    actorMargin: 8
    boxMargin: 7
    diagramMarginX: {margin}
---
"""


def to_mermaid(arrows: list[Arrow], roles: dict[str, str], not_understood: str) -> str:
    if len(arrows) > MAX_ARROWS:
        arrows, not_understood = arrows[:MAX_ARROWS], f"more than {MAX_ARROWS} arrows"
    lanes: dict[str, Participant] = {}
    for name in [USER, *(arrow.receiver for arrow in arrows)]:
        if name not in lanes:
            lanes[name] = Participant(escape(f"{name} ({roles[name]})" if name in roles else name))
            lanes[name].id_ = f"p{len(lanes)}"  # A name such as "end" is a keyword in Mermaid.

    elements: list[Any] = list(lanes.values())
    bars: list[Bar] = []

    def change_bars(new_bars: list[Bar]) -> None:
        """Ends the bars that are gone, and starts the new ones. A lane can have several bars."""
        old, new = Counter(bar.agent for bar in bars), Counter(bar.agent for bar in new_bars)
        elements.extend(f"\tdeactivate {lanes[name].id_}\n" for name in (old - new).elements())
        elements.extend(f"\tactivate {lanes[name].id_}\n" for name in (new - old).elements())
        bars[:] = new_bars

    for arrow in arrows:
        if arrow.kind == "message":
            change_bars([])
        style = STYLES[arrow.kind]
        label = escape(shorten(style.label.format(text=arrow.text), style.lines))
        link = Link(lanes[arrow.sender], lanes[arrow.receiver], style.line, label)
        elements += [f"\trect {style.colour}\n", link, "\tend\n"] if style.colour else [link]
        change_bars(bars_after(arrow, bars))
    change_bars([])
    if not_understood:
        note = shorten(f"The picture stops here. This tracer cannot draw {not_understood}.", 5)
        note += "\nUse adk_lessons.TracePlugin."
        elements.append(Note(escape(note), lanes[USER], "right of"))
    script: str = SequenceDiagram("", elements).script
    last = list(lanes)[-1]
    settings = SETTINGS.format(margin=margin_for(arrows, last, lanes[last].name))
    return settings + script[script.index("sequenceDiagram") :]


def margin_for(arrows: list[Arrow], last_lane: str, title: str) -> int:
    """Mermaid would cut off a long label on a loop of the last lane, so leave room for it."""
    loops = [a.text for a in arrows if a.sender == a.receiver == last_lane]
    lines = [line for text in loops for line in shorten(text, 4).splitlines()]
    longest = max((len(line.encode(errors="replace")) for line in lines), default=0)
    label_width = 20 + 9 * min(longest, 45)  # Pixels. A byte is at most about 9 pixels wide.
    half_a_lane = min(max(35, 4 * len(title)), 80)
    return max(30, label_width - half_a_lane)


def bars_after(arrow: Arrow, bars: list[Bar]) -> list[Bar]:
    """Who is at work after this arrow. This is where a transfer and a call differ."""
    if arrow.kind in ("message", "delegate"):  # The sender waits, and the receiver starts.
        return [*bars, Bar(arrow.receiver, works_for=arrow.sender)]
    if arrow.kind not in ("transfer", "result"):
        return bars
    ended = next((bar for bar in bars if bar.agent == arrow.sender), None)
    remaining: list[Bar] = []
    for bar in bars:  # The sender stops. So does a child that was still working for it.
        caller_is_working = bar.works_for in (USER, *(outer.agent for outer in remaining))
        if caller_is_working and bar is not ended:
            remaining.append(bar)
    if arrow.kind == "transfer":
        return [*remaining, Bar(arrow.receiver, ended.works_for if ended else USER)]
    return remaining or [Bar(arrow.receiver, USER)]  # A task can end in a later turn.


def shorten(text: str, max_lines: int) -> str:
    lines = textwrap.wrap(" ".join(text.split())[:500], width=26)
    return "\n".join(lines[:max_lines]) + ("…" if len(lines) > max_lines else "")


def escape(text: str) -> str:
    """Keeps text as text. In Mermaid, `;` ends a line, `%%` starts a comment and `<br>` is HTML."""
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text).strip()
    # Each special character becomes a code, such as #59;. Mermaid uses ¶, ﬂ and ° for such codes
    # itself. The space of no width keeps text such as &lt; from being read as a code too.
    label = re.sub(r"[#&¶ﬂ]", f"\\g<0>{NOTHING}", text)
    label = re.sub(r"[#&¶ﬂ;%<>$\\`°]", lambda match: f"#{ord(match[0])};", label)
    if label != text or "wrap:" in text.lower():  # Mermaid could read these colons as options.
        label = label.replace(":", "#58;")
    return label.replace("\n", "<br/>") or NOTHING


def to_svg(mermaid: str) -> str:
    """Draws on white. It needs the package mmdr, which renders Mermaid without a browser."""
    import mmdr

    svg: str = mmdr.render(mermaid + '%%{init: {"theme": "default", "look": "classic"}}%%').svg()
    width, height = re.findall(r'viewBox="\S+ \S+ (\S+) (\S+)"', svg)[0]
    svg = svg.replace('width="100%"', f'width="{width}" height="{height}"', 1)
    svg = svg.replace('"messageText" dy="1em"', '"messageText" dy="0.7em"')  # Off its arrow.
    return svg.replace('style="', 'style="background:white;', 1)
