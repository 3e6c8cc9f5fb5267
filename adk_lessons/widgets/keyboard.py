"""Keeps what a learner types in a chat box away from Jupyter's one-letter shortcuts.

Python can move the focus only after a round trip to the kernel. Until then, a click leaves the
focus on a button, where "a" inserts a cell and "x" cuts one. So this part runs in the browser.
"""

import html

import ipywidgets as w

from .panel import GONE

# The script finds the widgets by these CSS classes.
_CHAT_CLASS = "adk-chat"
FORM_CLASS = "adk-form"

_SCRIPT = """
const FIELD = "input[type=text]";

function typeInField(event, chat) {
    event.stopPropagation();
    const fields = [...chat.querySelectorAll(FIELD)];
    fields.find(field => field.offsetParent && !field.disabled)?.focus();
}

// Jupyter ignores Shift+Enter in a field. On a button it runs the cell again, which ends the chat.
function selectNextCell(event, cell) {
    event.stopPropagation();
    event.preventDefault();
    cell.focus({preventScroll: true});
    const down = {key: "ArrowDown", keyCode: 40, bubbles: true, cancelable: true};
    cell.dispatchEvent(new KeyboardEvent("keydown", down));
}

function onKey(event) {
    const chat = event.target.closest?.(".adk-chat");
    if (!chat || event.ctrlKey || event.metaKey || event.altKey) return;
    const isInField = event.target.matches(FIELD);
    const cell = chat.closest(".jp-Cell");
    if (event.key == "Enter" && event.shiftKey) {
        const hasTextToSend = isInField && event.target.value;
        if (cell && !hasTextToSend) selectNextCell(event, cell);
    } else if (!isInField && event.key.length == 1 && event.key != " ") {
        typeInField(event, chat);
    }
}

// The browser scrolls only to the field. The request or the picture must be in view as well.
function onFocus(event) {
    const around = event.target.closest?.(".adk-form, .adk-chat");
    if (around && event.target.matches(FIELD)) {
        requestAnimationFrame(() => around.scrollIntoView({block: "nearest"}));
    }
}

// Now a click on the picture or on some text also leaves the focus inside the chat box.
this.closest(".adk-chat").tabIndex = -1;
if (!window.adkChatListens) {
    window.adkChatListens = true;
    window.addEventListener("keydown", onKey, {capture: true});  // Before Jupyter's listener.
    window.addEventListener("focusin", onFocus);
}
"""


def with_keyboard_guard(rows: list[w.Widget]) -> w.VBox:
    """The rows in a box, in which letters go to a field and Shift+Enter selects the next cell."""
    # A browser does not run a <script> in an HTML widget, but it does run an onload handler.
    loader = w.HTML(f'<style onload="{html.escape(_SCRIPT)}"></style>', layout={"display": GONE})
    box = w.VBox([*rows, loader])
    box.add_class(_CHAT_CLASS)
    return box
