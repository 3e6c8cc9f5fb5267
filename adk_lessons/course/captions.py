"""What a lesson keeps when it is saved. Without its kernel, a widget is only an error message."""

from typing import Any

_WIDGET = "application/vnd.jupyter.widget-view+json"


def keep_only_captions(notebook: dict[str, Any]) -> None:
    """Leaves each of the course's widgets as its line of text."""
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if "".join(data.get("text/plain", "")).startswith(("[", "Predict:")):
                data.pop(_WIDGET, None)


def before_save(model: dict[str, Any], **_: object) -> None:
    """A `pre_save_hook` for Jupyter."""
    if model.get("type") == "notebook" and model.get("content"):
        keep_only_captions(model["content"])
