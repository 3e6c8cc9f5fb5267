"""Mermaid text -> what a notebook or a file shows. mmdr makes the SVG, with no browser."""

import base64
import re
from dataclasses import dataclass

from ..errors import briefly
from .markup import BAD, callout, code

_PLAIN_THEME = '%%{init: {"theme": "default", "look": "classic"}}%%'  # As JupyterLab has it.
_TOO_LARGE = (
    "This diagram is too large to draw as SVG. Save it as Mermaid text, with a name that ends in "
    ".mmd, or draw a part of it: one child's map, or a few turns."
)


class TooLarge(ValueError):
    pass


def to_svg(mermaid: str) -> str | None:
    """A picture on white, or None where mmdr is not installed."""
    try:
        import mmdr
    except ImportError:
        return None
    try:
        svg = mmdr.render(f"{mermaid}\n{_PLAIN_THEME}").svg()
    except ValueError as error:
        if re.search(r"\bmax_\w+", str(error)):  # How mmdr names each of its limits.
            raise briefly(TooLarge(_TOO_LARGE)) from None
        raise
    # mmdr makes its boxes too narrow for their type.
    svg = re.sub(r'(class="noteText"[^>]*font-size:)14px', r"\g<1>13px", svg)
    svg = svg.replace('"messageText" dy="1em"', '"messageText" dy="0.7em"')  # Off its arrow.
    if 'aria-roledescription="flowchart' in svg:
        svg = svg.replace(";font-size:16px;", ";font-size:14px;")
    box = re.search(r'viewBox="(\S+) (\S+) (\S+) (\S+)"', svg)
    assert box is not None
    x, y, width, height = box.groups()
    paper = f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="white"/>'
    sized = svg.replace('width="100%"', f'width="{width}" height="{height}"', 1)
    return sized.replace(">", f">{paper}", 1)


def image_html(mermaid: str) -> str:
    """A diagram for use inside HTML. Without mmdr, it is the Mermaid text."""
    if (svg := to_svg(mermaid)) is None:
        return f'<div class="undrawn">{code(mermaid)}</div>'  # The browser edition draws it.
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f'<img alt="Sequence diagram" style="max-width:100%" src="{source}">'


@dataclass(frozen=True)
class Diagram:
    """Shows Mermaid text as a picture."""

    mermaid: str

    def __post_init__(self) -> None:
        if not isinstance(self.mermaid, str):
            got = type(self.mermaid).__name__
            raise briefly(TypeError(f"Diagram needs Mermaid text, as one string, not a {got}."))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        # JupyterLab draws the Mermaid text in its own theme; other viewers need the SVG.
        bundle = {"text/vnd.mermaid": self.mermaid, "text/plain": self.mermaid}
        try:
            svg = to_svg(self.mermaid)
        except TooLarge:
            svg = None
        except ValueError as error:
            advice = "Check its first line, and look for a ; or an unfinished arrow in the others."
            problem = callout(f"Mermaid cannot read this text. {error}\n{advice}", BAD)
            return {"text/html": problem._repr_html_(), "text/plain": problem.text}
        if svg:
            bundle["image/svg+xml"] = svg
        return bundle
