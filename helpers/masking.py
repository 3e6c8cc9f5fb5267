"""Keeps secrets out of traces and errors."""

import os
from collections.abc import Callable

KEY_NAMES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
# Local servers take placeholder keys such as "none", which are also ordinary words.
_SHORTEST_KEY = 8


def key_hider() -> Callable[[str], str]:
    """A function that masks the API keys which are in the environment now."""
    values = (os.environ.get(name, "").strip() for name in KEY_NAMES)
    keys = [value for value in values if len(value) >= _SHORTEST_KEY]

    def hide(text: str) -> str:
        for key in keys:
            text = text.replace(key, "[key hidden]")
        return text

    return hide
