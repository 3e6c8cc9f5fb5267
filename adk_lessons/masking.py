"""Keeps secrets out. docs/secrets.md says what is masked, and what is not.

A tool's arguments and results reach this module as JSON or as Python's repr, where a line break is
written as two characters. So each quoted string is unescaped first, and then read like any text.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

KEY_NAMES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
HIDDEN = "[hidden]"
# Local servers take placeholder keys such as "none", which are also ordinary words.
_SHORTEST_KEY = 8
_SHORTEST_VALUE = 4

# Names, in snake_case.
_SECRET_WORD = r"pass(?:word|wd|phrase|code)s?|secrets?|credentials?|authorization|cookies?"
_ENDS_AS_SECRET = re.compile(
    rf"(?:^|_)(?:{_SECRET_WORD}|pwd|pin|cvv|jwt|card_?number|(?:api|private|access|secret)_?keys?)$"
    r"|token$|password$"
)
_PAGING_TOKEN = re.compile(
    r"(?:^|_)(?:(?:next)?page|paging|pagination|next|prev|previous|continuation|cursor)_?token$"
)
_MENTIONS_A_SECRET = re.compile(rf"(?:^|_)(?:{_SECRET_WORD})_")  # As in password_reset.
# A text with none of these holds no named secret, which saves reading it.
_SIGN = re.compile(
    r"pass|secret|credential|authoriz|cookie|pwd|pin|cvv|jwt|card|key|token|bearer|://"
)

# The places where a secret may be, or may follow.
_PLACE = re.compile(
    r"""
      \b[Bb]earer\ (?P<bearer>[\w.~+/=-]{7,}[\w=])
    | ://(?P<login>[^\s:/@]*:(?P<url_password>[^\s/"']+))(?=@)
    | (?<![\w\\])b?(?P<quote>["'])                         # A quoted string, which may be a name.
      (?P<string>(?:\\.|(?!(?P=quote))[^\\\n])*+)
      (?:(?P=quote)(?!\w)|\\?\Z)                           # A long text may have been cut off.
    | (?<![\w-])(?P<name>(?:[A-Za-z]++\ )?[\w-]++)(?=(?:\*\*|`)?[ \t]*+[:：=])
    | (?<![\w-])--(?P<option>[\w-]++)(?=\ +[^-\s])
    """,
    re.VERBOSE | re.ASCII,  # Japanese has no space before a name.
)
_SEPARATOR = re.compile(
    r"""
    (?:\*\*|[`\]])?[ \t]*
    (?: :\ ?[A-Za-z_.]+(?:\[[^\]\n]{0,40}\])?(?:\ \|\ \w+)*(?:\ =\ |=(?=["']))   # `: str = `
      | :?=[=>]?
      | (?P<colon>[:：])(?!//)
    )
    (?:\*\*(?=\s))?(?:\ [|>]-?(?=\r?\n))?\s*                # The end of bold text, or YAML's `|`.
    """,
    re.VERBOSE,
)
_SPACES = re.compile(" +")

# Values.
_STRING = r"""(?:"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?)"""
_QUOTED = re.compile(rf"""b?(?:\"{{3}}.*?(?:\"{{3}}|\Z)|{_STRING})""", re.S)
_STRING_OR_BRACKET = re.compile(rf"(?<!\w){_STRING}|[\[\]{{}}]", re.S)
_JSON_SCALAR = re.compile(r"(?:-?[\d.]+|null|true|false)(?=,\"|[}\]])")
_SCHEME = re.compile(r"(?i:bearer|basic|token|digest|bot|api-?key)\ ")
_UNQUOTED = re.compile(
    rf"""
      -----BEGIN.*?(?:-----END[A-Z\ ]*-----|\Z)
    | \d+(?:\ \d+)+\b                                       # A card's number.
    | [\w.-]+=[^\s;]*(?:;\ ?[\w.-]+=[^\s;]*)+               # Cookies.
    | (?:{_SCHEME.pattern})?\S*
    """,
    re.VERBOSE | re.S,
)
_IN_A_QUERY = re.compile(r"(?:(?!&[\w.-]+=)\S)*")
_REST_OF_A_WORD = re.compile(r"(?:[A-Za-z0-9]\S*)?")
_CLOSING_PUNCTUATION = ".,;)]}\"'"
_NO_VALUE = re.compile(
    r"""[\s"'`*.\[{-]*(?:null|none|true|false|str|string|hidden|key hidden)?[\s"'`*\]}]*""", re.I
)
_ENOUGH_TO_JUDGE = 200  # Characters of a value. Reading each to its end could take quadratic time.
# A short word of plain letters, and then another word.
_SENTENCE = re.compile(r"[A-Za-z][a-z'’]{0,14} [\"']?\w++(?![:=])")
_LOOKS_RANDOM = re.compile(r"(?=\S*\d)(?=(?:[^A-Za-z]*[A-Za-z]){3})\S{8,}")
_LOOKS_LIKE_A_TOKEN = re.compile(r"\d|[a-z][A-Z]|.{20}")
_ORDINARY_WORDS = re.compile(r"(?!.{16})(?!.*[a-z][A-Z])(?:[^\W\d]|[ '.,-])*")
# Where an unquoted value may really end: at the next setting, or at text that has no spaces.
_POSSIBLE_END = re.compile(r"[,;&] ?[\w.-]+=|[^\x00-\u2fff]")

_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrtbf\\"'/])""")
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class _Secret(NamedTuple):
    """The part of a text to hide, and the unescaped values that it holds."""

    start: int
    end: int
    values: list[str]


def _character_for(escape: re.Match[str]) -> str:
    letter = escape[0][1]
    digits = escape[0][2:]
    return chr(int(digits, 16)) if digits else _CONTROL_CHARACTERS.get(letter, letter)


def _unescaped(string: str) -> str:
    return _ESCAPE.sub(_character_for, string)


def _written_forms(value: str) -> set[str]:
    """A value as it is, inside a quoted string, and inside a string that is quoted again."""
    forms = {value}
    for _ in range(2):
        for form in list(forms):
            quoted = [json.dumps(form), json.dumps(form, ensure_ascii=False), repr(form)]
            forms.update(each[1:-1] for each in quoted)
            forms.add(repr(f'{form}"')[1:-2])  # Beside a double quote, repr escapes single ones.
    return forms


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-:. ]", "_", name).lower().rstrip("0123456789_")


def is_secret_name(name: str) -> bool:
    snake = _snake(name)
    return bool(_ENDS_AS_SECRET.search(snake)) and not _PAGING_TOKEN.search(snake)


def _list_or_object_at(text: str, start: int) -> _Secret:
    depth = 0
    values = []
    for piece in _STRING_OR_BRACKET.finditer(text, start):
        if piece[0] in ("[", "{"):
            depth += 1
        elif piece[0] in ("]", "}"):
            depth -= 1
        elif not text.startswith(":", piece.end()):  # A key is no secret.
            values.append(_unescaped(piece[0][1:-1]))
        if depth == 0:
            return _Secret(start, piece.end(), values)
    return _Secret(start, len(text), values)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _value_at(text: str, start: int, is_in_a_query: bool) -> _Secret:
    if scalar := _JSON_SCALAR.match(text, start):
        return _Secret(start, scalar.end(), [scalar[0]])
    if quoted := _QUOTED.match(text, start):
        value = _unescaped(quoted[0].removeprefix("b").strip("\"'"))
        return _Secret(start, _end_of(_REST_OF_A_WORD, text, quoted.end()), [value])
    if text.startswith(("[", "{"), start):
        secret = _list_or_object_at(text, start)
        return secret._replace(end=_end_of(_REST_OF_A_WORD, text, secret.end))
    end = _end_of(_IN_A_QUERY if is_in_a_query else _UNQUOTED, text, start)
    written = text[start:end].rstrip(_CLOSING_PUNCTUATION)
    value = written.strip("`*“”")
    return _Secret(start, start + len(written), [value, _POSSIBLE_END.split(value)[0]])


def _secret_after(place: re.Match[str]) -> _Secret | None:
    """The value after a name, if the name says that it is secret."""
    text = place.string
    separator = (_SPACES if place["option"] else _SEPARATOR).match(text, place.end())
    if not separator:
        return None
    name = place["name"] or place["option"] or place["string"]
    has_a_secret_name = is_secret_name(name)
    if not has_a_secret_name and not _MENTIONS_A_SECRET.search(_snake(name)):
        return None
    is_in_a_query = text.endswith(("?", "&"), 0, place.start())
    following = text[separator.end() : separator.end() + _ENOUGH_TO_JUDGE]
    value = following[: _value_at(following, 0, is_in_a_query).end]
    is_after_a_colon = bool(separator.groupdict().get("colon"))
    is_a_sentence = is_after_a_colon and _SENTENCE.match(following, _end_of(_SCHEME, following, 0))
    if is_a_sentence or _NO_VALUE.fullmatch(value):
        return None
    # After a line break there may be other text, as after "Type your password:".
    is_on_a_later_line = "\n" in separator[0] and not value.startswith(("-----", '"', "[", "{"))
    if (is_on_a_later_line or not has_a_secret_name) and not _LOOKS_RANDOM.fullmatch(value):
        return None
    return _value_at(text, separator.end(), is_in_a_query)


def _secrets_in_string(string: str, offset: int) -> Iterator[_Secret]:
    """The secrets in a quoted string that starts at `offset`, placed in the text around it."""
    secrets = list(_secrets_in(_unescaped(string)))
    if secrets:
        characters = re.finditer(f"{_ESCAPE.pattern}|.", string, re.S)
        positions = [*(each.start() for each in characters), len(string)]
        for start, end, values in secrets:
            yield _Secret(offset + positions[start], offset + positions[end], values)


def _secrets_in(text: str) -> Iterator[_Secret]:
    """From left to right, and never overlapping."""
    if not _SIGN.search(text.lower()):
        return
    position = 0
    while place := _PLACE.search(text, position):
        position = place.end()
        if place["bearer"]:
            if _LOOKS_LIKE_A_TOKEN.search(place["bearer"]):
                yield _Secret(*place.span("bearer"), [place["bearer"]])
        elif place["login"]:
            yield _Secret(*place.span("login"), [place["url_password"]])
        else:
            if place["string"]:
                yield from _secrets_in_string(place["string"], place.start("string"))
            if secret := _secret_after(place):
                yield secret
                position = secret.end


def mask_named(text: str) -> str:
    """A text without the values that stand under a name such as password."""
    kept = []
    position = 0
    for secret in _secrets_in(text):
        kept.append(text[position : secret.start])
        position = secret.end
    return HIDDEN.join([*kept, text[position:]])


class Secrets:
    """Values that may appear nowhere in a trace: the model keys, and credentials seen so far."""

    def __init__(self) -> None:
        keys = (os.environ.get(name, "").strip() for name in KEY_NAMES)
        self._masks = {key: "[key hidden]" for key in keys if len(key) >= _SHORTEST_KEY}

    def learn(self, values: Iterable[str]) -> None:
        for value in values:
            if len(value) >= _SHORTEST_VALUE:
                for form in sorted(_written_forms(value), key=len, reverse=True):
                    self._masks.setdefault(form, HIDDEN)

    def hide(self, text: str) -> str:
        for value, mask in self._masks.items():
            text = text.replace(value, mask)
        return text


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
            self._read_once(self._unread.pop())
        text = mask_named(text)
        for value in sorted((each for each in self._values if each in text), key=len, reverse=True):
            starts_a_word = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"
            text = re.sub(rf"{starts_a_word}{re.escape(value)}(?![A-Za-z0-9])", HIDDEN, text)
        return text

    def _read_once(self, source: str) -> None:
        if source in self._read:
            return
        self._read.add(source)
        for secret in _secrets_in(source):
            for value in secret.values:
                bare = value[_end_of(_SCHEME, value, 0) :]
                if len(bare) >= _SHORTEST_VALUE and not _ORDINARY_WORDS.fullmatch(bare):
                    self._values |= _written_forms(bare)
