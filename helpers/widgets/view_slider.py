"""slider: one of several views at a time."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as w

from .panel import Panel, rendered


def slider(label: str, views: Mapping[Any, Any]) -> Panel:
    """Slides through views (charts, tables or model calls), given by the value to show."""
    if not views:
        raise ValueError("slider needs at least one view, as {value: view}.")
    control = w.SelectionSlider(description=label, options=list(views))
    body = w.HTML()

    def update(_: object = None) -> None:
        body.value = rendered(lambda: views[control.value]._repr_html_())

    control.observe(update, "value")
    update()
    return Panel(w.VBox([control, body]), f"[Slider for {label}: run this cell to use it.]")
