"""side_by_side: diagrams next to each other, as one output that survives in a saved notebook."""

from collections.abc import Mapping
from typing import Any

from ..errors import briefly
from .markup import View, escaped
from .render import image_html
from .sequence import HALF_ROOM, ROOM, lanes_of

_MOST_LANES = 6  # In one row. With more, the pictures are stacked.


def side_by_side(traces: Mapping[str, Any]) -> View:
    """Traces under their headings. To fit a row, they leave tools' results to their full text."""
    drawable = isinstance(traces, Mapping) and all(hasattr(t, "drawn") for t in traces.values())
    if not (drawable and traces):
        raise briefly(TypeError('side_by_side needs traces by heading: {"before": chat.trace}.'))
    lanes = max(len(lanes_of(trace.steps)) for trace in traces.values())
    across = len(traces) if lanes * len(traces) <= _MOST_LANES else 1
    hide = ["tool_result"] if across > 1 else []
    room = HALF_ROOM if across > 1 else ROOM
    texts = {name: trace.drawn(hide=hide, room=room) for name, trace in traces.items()}
    column = f"flex:1 1 {'300px' if across > 1 else '100%'};min-width:0;padding-right:8px"
    columns = "".join(
        f'<div style="{column}"><b>{escaped(heading)}</b><br>{image_html(texts[heading])}'
        f"{trace.full_text().html}</div>"
        for heading, trace in traces.items()
    )
    plain = "\n".join(f"{heading}\n{text}" for heading, text in texts.items())
    return View(f'<div class="pair" style="display:flex;flex-wrap:wrap">{columns}</div>', plain)
