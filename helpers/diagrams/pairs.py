"""side_by_side: diagrams next to each other, as one output that survives in a saved notebook."""

from collections.abc import Mapping
from typing import Any

from ..errors import briefly
from .markup import View, escaped
from .render import image_html

_ROOM = 900  # Pixels for an output in a window 1366 wide, beside JupyterLab's file browser.
_NARROWEST = 440


def side_by_side(traces: Mapping[str, Any]) -> View:
    """Traces under their headings, drawn narrow enough to be compared."""
    drawable = isinstance(traces, Mapping) and all(hasattr(t, "drawn") for t in traces.values())
    if not (drawable and traces):
        raise briefly(TypeError('side_by_side needs traces by heading: {"before": chat.trace}.'))
    room = max(_NARROWEST, _ROOM // len(traces))
    texts = {heading: trace.drawn(room=room) for heading, trace in traces.items()}
    column = f"flex:1 1 {_NARROWEST - 40}px;min-width:0;padding-right:8px"
    columns = "".join(
        f'<div style="{column}"><b>{escaped(heading)}</b><br>{image_html(text)}</div>'
        for heading, text in texts.items()
    )
    plain = "\n".join(f"{heading}\n{text}" for heading, text in texts.items())
    return View(f'<div style="display:flex;flex-wrap:wrap">{columns}</div>', plain)
