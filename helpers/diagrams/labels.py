"""What a step says in a picture, and in how many lines."""

import re
from collections.abc import Iterable, Sequence

from ..masking import masker
from ..steps import Step
from ..wording import counted, size_text
from .kinds import style_of
from .mermaid_text import fit, pixels_of

_READ = 4000  # Characters of a step. A picture shows far fewer.
_STATE_LINES = 3
_OVERHANG = 110  # Pixels by which a model call may outgrow its lane, to stay on one line.


class Labels:
    """Words steps for one picture. With no `text`, none of the conversation's words are used."""

    def __init__(self, conversation: Iterable[Step], text: bool = True) -> None:
        self._text = text
        self._mask = masker(step.text[:_READ] for step in conversation)

    def words(self, step: Step) -> str:
        return self._mask(step.text[:_READ]) if self._text else step.gist

    def of(self, step: Step, pixels: int) -> str:
        style, words = style_of(step), self.words(step)
        heading = style.heading
        if step.model_call:
            size = size_text(step.model_call.chars, step.model_call.tokens)
            whole = f"{heading}: {size}"
            return whole if pixels_of(whole) <= pixels + _OVERHANG else whole.replace(", ", "\n")
        if step.kind == "delegate":
            heading = f"{heading} ({step.via})"
        elif step.kind == "start":
            heading = f"{heading} {step.receiver}"
        elif step.kind == "refused" and step.via:
            heading = f"{step.via.upper()} {heading}"
        elif step.kind == "tool_result":
            return fit(f"{heading} {step.sender} → {words}", pixels, style.lines)
        elif step.kind == "node" and not step.text:
            heading = "no output"
        elif not (heading or words):
            heading = step.kind.replace("_", " ")
        joint = " " if step.kind == "refused" and words.startswith("by ") else ": "
        return fit(joint.join(filter(None, [heading, words])), pixels, style.lines, keep=heading)

    def of_tool(self, call: Step, result: Step | None, pixels: int) -> str:
        name = f"{style_of(call).heading} {call.receiver}"
        asked = f"{name}({self.words(call)})"
        if pixels_of(asked) > pixels and self.words(call):
            asked = f"{fit(name, pixels, 1, keep=name)}\n{fit(self.words(call), pixels, 1)}"
        else:
            asked = fit(asked, pixels, 1, keep=name)
        if result is None or not self._text:
            return asked
        return f"{asked}\n{fit(f'→ {self.words(result)}', pixels, 1)}"

    def of_state(self, changes: Sequence[Step], pixels: int) -> str:
        heading = style_of(changes[0]).heading
        if self._text and len(changes) <= _STATE_LINES:
            return "\n".join(fit(f"{heading} {self.words(step)}", pixels, 1) for step in changes)
        keys = ", ".join(re.sub("=.*", "", self.words(step), flags=re.S) for step in changes)
        listed = f": {keys}" if self._text else ""
        return fit(f"{heading}, {counted(len(changes), 'change')}{listed}", pixels, _STATE_LINES)
