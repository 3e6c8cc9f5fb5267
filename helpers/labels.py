"""Any text -> a Mermaid label that shows that text and does nothing else."""

import re

import wcwidth

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SPECIAL = re.compile(r"[#;%<>&$\\`°¶]")
_INVISIBLE = "\u200b"


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def shorten(text: str, width: int, lines: int) -> str:
    """Wraps to a few lines, ending in … if text is left out. Mermaid's own wrap splits names."""
    most = 2 * width * lines
    flat = " ".join(printable(text[: 8 * most]).split())
    wrapped = wcwidth.wrap(flat[:most], width, break_on_hyphens=False)
    is_cut = len(wrapped) > lines or len(flat) > most or len(text) > 8 * most
    return "\n".join(wrapped[:lines]) + ("…" if is_cut else "")


def _entity(match: re.Match[str]) -> str:
    # mmdr decodes twice, so a decoded # or & must not touch the text after it.
    return f"#{ord(match[0])};" + (_INVISIBLE if match[0] in "#&" else "")


def escape(text: str) -> str:
    plain = printable(text).strip()
    label = _SPECIAL.sub(_entity, plain)
    # Mermaid reads `wrap:` as an option, and `style…:…#…;` as a colour.
    if label != plain or re.match(r":?(no)?wrap:", plain, re.IGNORECASE):
        label = label.replace(":", "#58;")
    return label.replace("\n", "<br/>") or _INVISIBLE
