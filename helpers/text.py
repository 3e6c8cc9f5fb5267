"""Text on its way in: decoding a user's file, and keeping keys out."""

import codecs
import os
from collections.abc import Callable

KEY_NAMES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
# Local servers take placeholder keys such as "none", which are also ordinary words.
_SHORTEST_KEY = 8


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark, as Windows tools write them."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    if b"\0" in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be")
    return data.decode("utf-8-sig")


def key_hider() -> Callable[[str], str]:
    """A function that masks the API keys which are in the environment now."""
    values = (os.environ.get(name, "").strip() for name in KEY_NAMES)
    keys = [value for value in values if len(value) >= _SHORTEST_KEY]

    def hide(text: str) -> str:
        for key in keys:
            text = text.replace(key, "[key hidden]")
        return text

    return hide
