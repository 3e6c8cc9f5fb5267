"""Any text -> a Mermaid label that shows that text and does nothing else."""

import re
from bisect import bisect
from itertools import accumulate

import wcwidth

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SPECIAL = re.compile(r"[#;%<>&$\\`°¶ﬂ]")
_GAP = re.compile(r" |(?<=\w)\(")  # After which a line may end.
_INVISIBLE = "\u200b"
_ELLIPSIS = 14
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
    """Wraps to lines of a width, ending in … if text is left out. The first `keep` letters stay."""
    most = (pixels // 4 + 1) * lines + keep
    rest, wrapped = " ".join(printable(text[: 8 * most]).split()), list[str]()
    while rest and (len(wrapped) < lines or len(" ".join(wrapped)) < keep):
        widths = list(accumulate(map(pixels_of, rest[: pixels // 4 + 1])))
        end = max(1, bisect(widths, pixels))
        before_dots = max(1, bisect(widths, pixels - _ELLIPSIS))
        is_last = len(wrapped) + 1 >= lines and len(" ".join(wrapped)) + before_dots >= keep
        if is_last and end < len(rest):
            end = before_dots
        if end < len(rest) and not is_last and (gaps := list(_GAP.finditer(rest, 1, end))):
            end = end if rest[end] == " " else gaps[-1].end()
        wrapped.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return "\n".join(wrapped) + ("…" if rest or len(text) > 8 * most else "")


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
