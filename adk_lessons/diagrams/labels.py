"""What a step says: shortened in a picture, and whole in the list under it."""

import re
from collections.abc import Sequence

from ..masking import Mask
from ..steps import Step
from ..wording import counted, size_text
from .kinds import style_of
from .markup import View, code, details, escaped
from .mermaid_text import fit, pixels_of

LEAST_KEPT = 40  # Characters of a step's text, however little room there is.
_READ = 4000  # Characters of a step. A picture shows far fewer.
_STATE_LINES = 3
_OVERHANG = 50  # Pixels by which a model call may outgrow its lane, to stay on one line.


class Labels:
    """Words and numbers a picture's steps. With no `text`, no word of the conversation is used."""

    def __init__(self, steps: Sequence[Step], mask: Mask, text: bool = True) -> None:
        self._numbers = {id(step): number for number, step in enumerate(steps, 1)}
        self._mask, self._text = mask, text
        mask.learn(*(step.text for step in steps))

    def number(self, step: Step) -> int:
        return self._numbers[id(step)]

    def span(self, steps: Sequence[Step]) -> str:
        first, last = (end(map(self.number, steps)) for end in (min, max))
        return f"{first}–{last}."

    def words(self, step: Step, most: int | None = _READ) -> str:
        if step.model_call:
            return size_text(step.model_call.chars, step.model_call.tokens)
        is_an_answer = step.kind in ("result", "tool_result", "output")
        if is_an_answer and step.text.strip() in ("", "null"):
            return f"{step.text.strip()} (empty)".lstrip()
        return self._mask(step.text[:most]) if self._text else step.gist

    def of(self, step: Step, pixels: int, lines: int | None = None) -> str:
        style, words, number = style_of(step), self.words(step), f"{self.number(step)}."
        heading = style.heading
        if step.model_call:  # Its agent is named, for a reader who has scrolled past the lanes'.
            forms = [f"{heading} by {step.sender}: {words}", f"{heading}: {words}"]
            rooms = zip(forms, (pixels, pixels + _OVERHANG), strict=True)
            fitting = (form for form, room in rooms if pixels_of(f"{number} {form}") <= room)
            return f"{number} {next(fitting, forms[-1].replace(', ', chr(10)))}"
        if step.kind == "delegate":
            heading = f"{heading} ({step.via})"
        elif step.kind == "start":
            heading = f"{heading} {step.receiver}"
        elif step.via == "transfer":
            heading = f"TRANSFER {heading}"
        elif step.kind == "tool_call":
            heading, words = f"{heading} {step.receiver}(", f"{words})"
        elif step.kind == "node" and not step.text:
            heading = "no output"
        elif not (heading or words):
            heading = step.kind.replace("_", " ")
        is_bare = len(heading) < 2 or step.kind == "state" or words.startswith("by ")
        joint = "" if step.kind == "tool_call" else " " if is_bare else ": "
        start = f"{number} {heading}{joint if words else ''}"
        return fit(start + words, pixels, lines or style.lines, len(start) + LEAST_KEPT)

    def of_box(self, steps: Sequence[Step], pixels: int) -> str:
        """One box may hold a tool's call and its result, or several changes to the state."""
        if len(steps) <= _STATE_LINES:
            label = "\n".join(self.of(step, pixels) for step in steps)
            is_apart = steps[0].kind == "tool_result"  # From its call, so it must name its tool.
            return label.replace("→", f"⚙ tool {steps[0].sender} →", is_apart)
        keys = ", ".join(re.sub("=.*", "", self.words(step), flags=re.S) for step in steps)
        heading = f"{self.span(steps)} {style_of(steps[0]).heading}"
        listed = f": {keys}" if self._text else ""
        return fit(f"{heading}, {counted(len(steps), 'change')}{listed}", pixels, _STATE_LINES)

    def whole(self, step: Step) -> str:
        """A step as HTML, with nothing left out."""
        style = style_of(step)
        what = style.heading.removeprefix("⚑").strip() or step.kind.replace("_", " ")
        towards = f" to {step.receiver}" if style.arrow and step.receiver != step.sender else ""
        action = f"{step.sender}: {'TRANSFER ' * (step.via == 'transfer')}{what}{towards}"
        if style.verb:
            action = f"{step.sender} {style.verb} {step.receiver}"
        words = self.words(step, None)
        return f"<b>{self.number(step)}. {escaped(action)}</b>{code(words) if words else '<br>'}"

    def full_text(self, steps: Sequence[Step], most: int | None = 1000) -> View:
        """A closed list of the steps, or of the `most` latest."""
        listed = steps[-most:] if most else steps
        cut = "<i>Earlier steps are left out. A page saved as .html has them all.</i><br>"
        body = cut * (len(listed) < len(steps)) + "".join(map(self.whole, listed))
        markup = details("Full text", f'<div style="margin:2px 0 6px 16px">{body}</div>')
        return View(markup, f"[Full text of {counted(len(steps), 'step')}]")
