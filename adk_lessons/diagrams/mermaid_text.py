"""Any text -> a Mermaid label that shows that text and does nothing else."""

import re
from bisect import bisect
from itertools import accumulate

import wcwidth

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SPECIAL = re.compile(r"[#;%<>&$\\`°¶ﬂ]")
_INVISIBLE = "\u200b"
_ELLIPSIS = 14  # Pixels.
_NARROWEST = 4  # Pixels of the narrowest character.
_WIDTHS = {
    4: " ijl.,:;'I",
    6: 'frt()[]/-"!|',
    9: "abcdeghknopqsuvxyz0123456789_?${}",
    11: "wABCDEFGHJKLNOPQRSTUVXYZ&=+<>#~^",
    14: "mMW%@→↻…—⚙✎⚑✖⇒",
}
_PIXELS = {letter: width for width, letters in _WIDTHS.items() for letter in letters}


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def pixels_of(text: str) -> int:
    """No less than a line's width in Mermaid's 14-pixel type, in the usual sans-serif fonts."""
    return sum(
        _PIXELS.get(letter) or (10 if wcwidth.wcwidth(letter) < 2 else 16) for letter in text
    )


def fit(text: str, pixels: int, lines: int, keep: int = 0) -> str:
    """Wraps text to a width and a number of lines. It ends in … if some text is left out.

    More lines are used if that is needed to show the first `keep` characters.
    """
    read = 8 * ((pixels // _NARROWEST + 1) * lines + keep)  # Far more than can be shown.
    rest = " ".join(printable(text[:read]).split())
    wrapped: list[str] = []
    while rest:
        end = _characters_in(pixels, rest)
        if end < len(rest):
            before_dots = _characters_in(pixels - _ELLIPSIS, rest)
            has_kept_enough = len(" ".join(wrapped)) + before_dots >= keep
            if len(wrapped) + 1 >= lines and has_kept_enough:
                return "\n".join([*wrapped, rest[:before_dots].rstrip()]) + "…"
            end = _line_end(rest, end)
        wrapped.append(rest[:end])
        rest = rest[end:].lstrip()
    return "\n".join(wrapped) + ("…" if len(text) > read else "")


def _line_end(text: str, room: int) -> int:
    """Ends a line at its last space, or else after an argument's `=`, or else when it is full."""
    if (space := text.rfind(" ", 1, room + 1)) > 0:
        return space
    return text.rfind("=", 1, room) + 1 or room


def _characters_in(pixels: int, text: str) -> int:
    """How many characters from the start of a text fit in a width. At least one."""
    widths = accumulate(map(pixels_of, text[: pixels // _NARROWEST + 1]))
    return max(1, bisect(list(widths), pixels))


def _entity(match: re.Match[str]) -> str:
    # mmdr decodes twice, so what could start an entity must not touch the text after it.
    return f"#{ord(match[0])};" + (_INVISIBLE if match[0] in "#&¶ﬂ" else "")


def escape(text: str) -> str:
    plain = printable(text).strip()
    label = _SPECIAL.sub(_entity, plain)
    # Mermaid reads `wrap:` as an option, and `style…:…#…;` as a colour.
    if label != plain or re.match(r":?(no)?wrap:", plain, re.IGNORECASE):
        label = label.replace(":", "#58;")
    return label.replace("\n", "<br/>") or _INVISIBLE
