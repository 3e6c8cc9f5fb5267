"""What a step says: shortened in a picture, and whole in the list under it."""

import re
from collections.abc import Container, Sequence

from ..masking import Mask
from ..steps import Step
from ..wording import counted, size_text
from .forks import from_top_to_bottom
from .kinds import KINDS, style_of
from .markup import View, code, details, escaped
from .mermaid_text import fit, pixels_of

LEAST_KEPT = 40  # Characters of a step's text, however little room there is.
_MOST_READ = 4000  # Characters of a step's text that a label is made from. It shows far fewer.
_STATE_LINES = 3
# A box grows, up to a point, so that a tool's name stays with the start of its arguments.
_AFTER_A_NAME = 55  # Pixels.
_WIDEST_NAME = 400


class Labels:
    """Gives each step a number and a label. Without `text`, no label quotes the conversation."""

    def __init__(
        self, steps: Sequence[Step], mask: Mask, text: bool = True, hide: Container[str] = ()
    ) -> None:
        shown = from_top_to_bottom(step for step in steps if step.kind not in hide)
        self._numbers = {id(step): number for number, step in enumerate(shown, 1)}
        self._mask = mask
        self._shows_text = text
        mask.learn(*(step.text for step in steps))

    def number(self, step: Step) -> int:
        return self._numbers[id(step)]

    def span(self, steps: Sequence[Step]) -> str:
        numbers = [self.number(step) for step in steps]
        return f"{min(numbers)}–{max(numbers)}."

    def words(self, step: Step, most: int | None = _MOST_READ) -> str:
        """A step's text with its secrets hidden, or the size of a model call's request."""
        if step.model_call:
            return size_text(step.model_call.chars, step.model_call.tokens)
        is_an_answer = step.kind in ("result", "tool_result", "output")
        if is_an_answer and step.text.strip() in ("", "null"):
            return f"{step.text.strip()} (empty)".lstrip()
        return self._mask(step.text[:most]) if self._shows_text else step.gist

    def of(self, step: Step, pixels: int, lines: int | None = None) -> str:
        """A step's label: its number, a heading, and as much of its text as fits."""
        number = f"{self.number(step)}."
        words = self.words(step)
        if step.model_call:
            return _model_call_label(number, step.sender, words, pixels)
        heading = _heading(step, words)
        if step.kind == "tool_call":
            name = f"{step.receiver}("
            pixels = max(pixels, min(pixels_of(name) + _AFTER_A_NAME, _WIDEST_NAME))
            start = f"{number} {heading} {name}"
            words += ")"
        elif words and _takes_a_colon(step, heading, words):
            start = f"{number} {heading}: "
        else:
            start = f"{number} {heading} "
        least_kept = len(start) + LEAST_KEPT
        return fit(start + words, pixels, lines or style_of(step).lines, least_kept)

    def of_box(self, steps: Sequence[Step], pixels: int) -> str:
        """One box may hold a tool's call and its result, or several changes to the state."""
        first = steps[0]
        if first.kind == "tool_result":  # Its call is in another box, so it names its tool.
            start = f"{self.number(first)}. ⚙ tool {first.sender} → "
            return fit(start + self.words(first), pixels, 1, len(start) + LEAST_KEPT)
        if len(steps) <= _STATE_LINES:
            return "\n".join(self.of(step, pixels) for step in steps)
        keys = ", ".join(re.sub("=.*", "", self.words(step), flags=re.S) for step in steps)
        heading = f"{self.span(steps)} {style_of(first).heading}"
        listed = f": {keys}" if self._shows_text else ""
        return fit(f"{heading}, {counted(len(steps), 'change')}{listed}", pixels, _STATE_LINES)

    def whole(self, step: Step) -> str:
        """A step as HTML, with nothing left out."""
        style = style_of(step)
        what = style.heading.removeprefix("⚑").strip() or step.kind.replace("_", " ")
        towards = f" to {step.receiver}" if style.arrow and step.receiver != step.sender else ""
        if step.via == "transfer":
            what = f"TRANSFER {what}"
        action = f"{step.sender}: {what}{towards}"
        if style.verb:
            action = f"{step.sender} {style.verb} {step.receiver}"
        if id(step) in self._numbers:  # A step that the picture hides has no number.
            action = f"{self.number(step)}. {action}"
        words = self.words(step, None)
        return f"<b>{escaped(action)}</b>{code(words) if words else '<br>'}"

    def full_text(self, steps: Sequence[Step], most: int | None = 1000) -> View:
        """A closed list of the steps, or of the `most` latest."""
        listed = list(from_top_to_bottom(steps[-most:] if most else steps))
        body = "".join(map(self.whole, listed))
        if len(listed) < len(steps):
            body = (
                f"<i>Earlier steps are left out. A page saved as .html has them all.</i><br>{body}"
            )
        markup = details("Full text", f'<div style="margin:2px 0 6px 16px">{body}</div>')
        return View(markup, f"[Full text of {counted(len(steps), 'step')}]")


def _model_call_label(number: str, agent: str, size: str, pixels: int) -> str:
    """The longest form that fits. Naming the agent helps a reader who has scrolled down."""
    start = f"{number} {KINDS['model_call'].heading}"
    one_measure_a_line = size.replace(", ", "\n")
    forms = [f"{start} by {agent}: {size}", f"{start}: {size}", f"{start}: {one_measure_a_line}"]
    for label in forms:
        if all(pixels_of(line) <= pixels for line in label.splitlines()):
            return label
    return f"{start}\n{one_measure_a_line}"


def _heading(step: Step, words: str) -> str:
    heading = style_of(step).heading
    if step.kind == "delegate":
        return f"{heading} ({step.via})"
    if step.kind == "start":
        return f"{heading} {step.receiver}"
    if step.via == "transfer":
        return f"TRANSFER {heading}"
    if step.kind == "node" and not step.text:
        return "no output"
    if not heading and not words:
        return step.kind.replace("_", " ")
    return heading


def _takes_a_colon(step: Step, heading: str, words: str) -> bool:
    """No colon follows a lone sign, nor comes in "state key=1" or "REFUSED by ADK"."""
    return len(heading) > 1 and step.kind != "state" and not words.startswith("by ")
