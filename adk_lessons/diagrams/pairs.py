"""side_by_side: diagrams next to each other, as one output that survives in a saved notebook."""

from collections.abc import Mapping
from typing import Any

from ..errors import briefly
from .markup import View, escaped
from .render import image_html
from .sequence import HALF_ROOM, ROOM

_MOST_LANES = 6  # In one row. With more, the pictures are stacked.


def side_by_side(traces: Mapping[str, Any]) -> View:
    """Pictures under their headings. Each is a Trace, or the Tracer that `helpers.talk` returns."""
    is_a_dict = isinstance(traces, Mapping) and traces
    if not is_a_dict or not all(hasattr(trace, "to_mermaid") for trace in traces.values()):
        raise briefly(TypeError('side_by_side needs traces by heading: {"before": chat.trace}.'))
    lanes = max(trace.to_mermaid().count("\tparticipant ") for trace in traces.values())
    is_a_row = len(traces) > 1 and lanes * len(traces) <= _MOST_LANES
    style = f"flex:1 1 {'300px' if is_a_row else '100%'};min-width:0;padding-right:8px"
    columns, plain = "", []
    for heading, trace in traces.items():
        mermaid, full_text = _drawn(trace, is_a_row)
        picture = image_html(mermaid)
        columns += f'<div style="{style}"><b>{escaped(heading)}</b><br>{picture}{full_text}</div>'
        plain += [str(heading), mermaid]
    row = f'<div class="pair" style="display:flex;flex-wrap:wrap">{columns}</div>'
    return View(row, "\n".join(plain))


def _drawn(trace: Any, is_narrow: bool) -> tuple[str, str]:
    """The Mermaid text, and the HTML under it. A narrow Trace leaves tools' results to the HTML."""
    if not hasattr(trace, "drawn"):
        return trace.to_mermaid(), ""
    hide = ["tool_result"] if is_narrow else []
    mermaid = trace.drawn(hide=hide, room=HALF_ROOM if is_narrow else ROOM)
    return mermaid, trace.labels(hide=hide).full_text(trace.steps).html
