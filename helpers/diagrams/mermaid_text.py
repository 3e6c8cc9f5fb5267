"""Any text -> a Mermaid label that shows that text and does nothing else."""

import re

import wcwidth

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SPECIAL = re.compile(r"[#;%<>&$\\`°¶ﬂ]")
_INVISIBLE = "\u200b"
_LONGEST_WORD = 28


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def _split(line: str, width: int) -> list[str]:
    return [line] if wcwidth.width(line) <= width else wcwidth.wrap(line, width)


def shorten(text: str, width: int, lines: int) -> str:
    """Wraps to a few lines, ending in … if text is left out. Mermaid's own wrap splits names."""
    most = 2 * width * lines
    flat = " ".join(printable(text[: 8 * most]).split())
    whole_words = wcwidth.wrap(flat[:most], width, break_long_words=False, break_on_hyphens=False)
    wrapped = [piece for line in whole_words for piece in _split(line, max(width, _LONGEST_WORD))]
    is_cut = len(wrapped) > lines or len(flat) > most or len(text) > 8 * most
    return "\n".join(wrapped[:lines]) + ("…" if is_cut else "")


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
