"""Keeps secrets out. docs/helpers.md says what is masked, and what is not."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator

KEY_NAMES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
HIDDEN = "[hidden]"
# Local servers take placeholder keys such as "none", which are also ordinary words.
_SHORTEST_KEY = 8
_SHORTEST_VALUE = 4

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:pass(?:word|wd|phrase|code)s?|secrets?|credentials?|authorization|cookies?)(?:_|$)"
    r"|(?:^|_)(?:pwd|pin|cvv|jwt|card_?number|(?:api|private|access)_?keys?)$|token$|password$"
)
_SIGN = re.compile(
    r"pass|secret|credential|authoriz|cookie|pwd|pin|cvv|jwt|card|key|token|bearer|://"
)
# `name=`, `name:`, `"name":` and the same inside a JSON string.
_LABEL = re.compile(r"""(?<![\w-])([A-Za-z_][\w-]{0,60})\\*["']?\s*[:=]\s*""")
_PLAIN_VALUE = re.compile(
    r"""(\\+["']).*?(?:(?<!\\)\1|$)"""  # Quoted, inside a JSON string.
    r"""|(["'])(?:\\.|(?!\2).)*\2?"""  # Quoted.
    r"""|(?:(?:Bearer|Basic) )?[^\s,;&"'})\\]+""",
    re.S,
)
_UNNAMED = re.compile(r"(?<=\bBearer )[\w.~+/=-]{8,}|(?<=://)[^\s:/@]+:[^\s/@]+(?=@)")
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


def is_secret_name(name: str) -> bool:
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-:.]", "_", name).lower().rstrip("0123456789_")
    return bool(_SECRET_NAME.search(snake))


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
        if label.start() >= end and is_secret_name(label[1]):
            end = _end_of_value(text, label.end(), "\\" in label[0])
            if end > label.end():
                yield label.end(), end


def _named_secrets(text: str) -> Iterator[str]:
    """The values in a text that stand under a name such as password."""
    if _SIGN.search(text.lower()):
        for start, end in _secret_spans(text):
            value = text[start:end]
            inner = re.findall(r'"((?:\\.|[^"\\])*)"(?!\s*:)', value) if value[0] in "[{" else []
            yield from inner or [value.strip("\\\"'")]


def mask_named(text: str) -> str:
    """A text without the values that stand under a name such as password."""
    if not _SIGN.search(text.lower()):
        return text
    for start, end in reversed(list(_secret_spans(text))):
        text = f"{text[:start]}{HIDDEN}{text[end:]}"
    return _UNNAMED.sub(HIDDEN, text)


def masker(conversation: Iterable[str]) -> Callable[[str], str]:
    """Like `mask_named`, and also where a model repeats such a value without its name."""
    found = {value for text in conversation for value in _named_secrets(text)} - {HIDDEN, "hidden"}
    secrets = sorted((v for v in found if len(v) >= _SHORTEST_VALUE), key=len, reverse=True)

    def mask(text: str) -> str:
        text = mask_named(text)
        for secret in secrets:
            text = text.replace(secret, HIDDEN)
        return text

    return mask
