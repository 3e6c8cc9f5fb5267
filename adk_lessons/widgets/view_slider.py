"""slider: one of several views at a time."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as w

from ..errors import briefly
from ..steps import ModelCall
from .panel import Panel, RequestPane, rendered


def slider(label: str, views: Mapping[Any, Any]) -> Panel:
    """Slides through views (charts, tables or model calls), given by the value to show."""
    if not (isinstance(views, Mapping) and views):
        raise briefly(ValueError("slider needs at least one view, as {value: view}."))
    control = w.SelectionSlider(description=label, options=list(views))
    pane = RequestPane()

    def update(_: object = None) -> None:
        view = views[control.value]
        if isinstance(view, ModelCall):
            pane.show("", view)
        else:
            pane.show(rendered(lambda: view._repr_html_()))

    control.observe(update, "value")
    update()
    return Panel(w.VBox([control, pane.widget]), f"[Slider for {label}: run this cell to use it.]")
