"""Keeps secrets out. docs/helpers.md says what is masked, and what is not."""

import json
import os
import re
from collections.abc import Iterable, Iterator

KEY_NAMES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
HIDDEN = "[hidden]"
# Local servers take placeholder keys such as "none", which are also ordinary words.
_SHORTEST_KEY = 8
_SHORTEST_VALUE = 4

_SECRET_WORD = r"pass(?:word|wd|phrase|code)s?|secrets?|credentials?|authorization|cookies?"
_ENDS_AS_SECRET = re.compile(
    rf"(?:^|_)(?:{_SECRET_WORD}|pwd|pin|cvv|jwt|card_?number|(?:api|private|access|secret)_?keys?)$"
    r"|token$|password$"
)
_MENTIONS_A_SECRET = re.compile(rf"(?:^|_)(?:{_SECRET_WORD})_")  # As in password_reset.
_LOOKS_RANDOM = re.compile(r"(?=\S*\d)(?=(?:[^A-Za-z]*[A-Za-z]){3})\S{8,}")
_ORDINARY_WORDS = re.compile(r"(?!.{16})(?!.*[a-z][A-Z])(?:[^\W\d]|[ '.,-])*")
_SIGN = re.compile(
    r"pass|secret|credential|authoriz|cookie|pwd|pin|cvv|jwt|card|key|token|bearer|://"
)
# `name=`, `name:`, `"name":`, the same inside a JSON string or in bold, and `--name `.
_LABEL = re.compile(
    r"""(?<!\w)((?i:(?:api|private|access|secret) )?[A-Za-z_][\w-]{0,60})"""
    r"""(?:\\*["']|\*\*)?\s*[:=](?:\*\*(?= ))?\s*(?:b(?=\\*["']))?"""
    r"|--([\w-]{1,60}) +(?!-)"
)
_SCHEME = r"(?i:bearer|basic|token|digest|bot|api-?key) "
_PLAIN_VALUE = re.compile(
    r"""(\\+["']).*?(?:(?<!\\)\1|$)"""  # Quoted, inside a JSON string.
    r"""|(["'])(?:\\.|(?!\2).)*\2?"""  # Quoted.
    r"|-----BEGIN.*?(?:-----END[A-Z ]*-----|$)"
    r"|\d+(?: \d+)+\b"  # A card's number.
    r"""|[\w.-]+=[^\s;"'\\]*(?:; ?[\w.-]+=[^\s;"'\\]*)+"""  # Cookies.
    rf"""|(?:{_SCHEME})?[^\s,;&"'}})\\]+""",
    re.S,
)
_UNNAMED = re.compile(r"""(?<=\bBearer )([\w.~+/=-]{8,})|(?<=://)[^\s:/@]*:([^\s/"']+)(?=@)""")
_NO_VALUE = re.compile(r"\W*(?:null|none|true|false|hidden|key)?\W*", re.I)
_PIECE = re.compile(r'"(?:\\.|[^"\\])*"|[\[\]{}]')  # Of a list or an object.
_ESCAPED_PIECE = re.compile(r'\\".*?(?<!\\)\\"|[\[\]{}]')


class Secrets:
    """Values that may appear nowhere in a trace: the model keys, and credentials seen so far."""

    def __init__(self) -> None:
        keys = (os.environ.get(name, "").strip() for name in KEY_NAMES)
        self._masks = {key: "[key hidden]" for key in keys if len(key) >= _SHORTEST_KEY}

    def learn(self, values: Iterable[str]) -> None:
        for value in values:
            if len(value) >= _SHORTEST_VALUE:
                for form in (value, json.dumps(value, ensure_ascii=False)[1:-1]):
                    self._masks.setdefault(form, HIDDEN)

    def hide(self, text: str) -> str:
        for value, mask in self._masks.items():
            text = text.replace(value, mask)
        return text


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-:. ]", "_", name).lower().rstrip("0123456789_")


def is_secret_name(name: str) -> bool:
    return bool(_ENDS_AS_SECRET.search(_snake(name)))


def _end_of_value(text: str, start: int, is_escaped: bool) -> int:
    if text[start : start + 1] not in ("{", "["):
        value = _PLAIN_VALUE.match(text, start)
        return value.end() if value else start
    depth = 0
    for token in (_ESCAPED_PIECE if is_escaped else _PIECE).finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    return len(text)


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    for label in _LABEL.finditer(text):
        name = label[1] or label[2]
        is_sure = label.start() >= end and is_secret_name(name)
        if is_sure or (label.start() >= end and _MENTIONS_A_SECRET.search(_snake(name))):
            stop = _end_of_value(text, label.end(), "\\" in label[0])
            value = text[label.end() : stop]
            if (is_sure or _LOOKS_RANDOM.fullmatch(value)) and not _NO_VALUE.fullmatch(value):
                end = stop
                yield label.end(), end


def _secret_values(text: str) -> Iterator[str]:
    """The values that `mask_named` hides."""
    if not _SIGN.search(text.lower()):
        return
    for start, end in _secret_spans(text):
        value = text[start:end]
        inner = re.findall(r'"((?:\\.|[^"\\])*)"(?!\s*:)', value) if value[0] in "[{" else []
        yield from inner or [re.sub(f"^{_SCHEME}", "", value.strip("\\\"'`"))]
    yield from (found[1] or found[2] for found in _UNNAMED.finditer(text))


def mask_named(text: str) -> str:
    """A text without the values that stand under a name such as password."""
    if not _SIGN.search(text.lower()):
        return text
    pieces, kept_from = [], 0
    for start, end in _secret_spans(text):
        pieces.append(text[kept_from:start])
        kept_from = end
    return _UNNAMED.sub(HIDDEN, HIDDEN.join([*pieces, text[kept_from:]]))


class Mask:
    """Like `mask_named`, and also where a conversation repeats such a value without its name."""

    def __init__(self) -> None:
        self._unread: list[str] = []  # Read only when something is shown, so a run pays nothing.
        self._read: set[str] = set()
        self._values: set[str] = set()

    def learn(self, *texts: str) -> None:
        self._unread += texts

    def __call__(self, text: str) -> str:
        while self._unread:
            if (source := self._unread.pop()) not in self._read:
                self._read.add(source)
                found = (each for each in _secret_values(source) if len(each) >= _SHORTEST_VALUE)
                self._values |= {each for each in found if not _ORDINARY_WORDS.fullmatch(each)}
        text = mask_named(text)
        for value in sorted((each for each in self._values if each in text), key=len, reverse=True):
            on_its_own = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])){re.escape(value)}(?![A-Za-z0-9])"
            text = re.sub(on_its_own, HIDDEN, text)
        return text
