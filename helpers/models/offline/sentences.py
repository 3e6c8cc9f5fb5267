"""Results, questions and offers of help, as sentences."""

from typing import Any

from .arguments import fields
from .reading import Option, Schema

_SHOWN_ITEMS = 3


def _listed(items: list[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def _spaced(name: object) -> str:
    return str(name).replace("_", " ")


def _phrase(value: Any) -> str:
    if isinstance(value, dict) and value:
        first, *others = value.items()
        details = ", ".join(f"{_spaced(key)} {_phrase(item)}" for key, item in others)
        is_name = isinstance(first[1], str)
        head = _phrase(first[1]) if is_name else f"{_spaced(first[0])} {_phrase(first[1])}"
        return f"{head} ({details})" if details else head
    if isinstance(value, list) and value:
        more = [f"{len(value) - _SHOWN_ITEMS} more"] if len(value) > _SHOWN_ITEMS else []
        return _listed([*map(_phrase, value[:_SHOWN_ITEMS]), *more])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, [], {}) else str(value)


def report(result: Any, japanese: bool) -> str:
    """A long list is summed up, as a real model would."""
    if isinstance(result, str) and result.strip():
        return result
    if result in (None, "", {}):
        return "完了しました。" if japanese else "Done."
    facts = result if isinstance(result, dict) else {"結果" if japanese else "result": result}
    if error := facts.get("error"):
        return f"失敗しました: {error}" if japanese else f"That did not work: {error}"
    if japanese:
        return "、".join(f"{_spaced(k)}は{_phrase(v)}" for k, v in facts.items()) + "です。"
    phrases = []
    for key, value in facts.items():
        if isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict):
            noun = "results" if key == "result" else _spaced(key)
            phrases.append(f"there are {len(value)} {noun}, starting with {_phrase(value[0])}")
        elif str(key).endswith("ed"):
            phrases.append(f"{_spaced(key)}: {_phrase(value)}")
        else:
            verb = "are" if isinstance(value, list) else "is"
            phrases.append(f"the {_spaced(key)} {verb} {_phrase(value)}")
    sentence = _listed(phrases).rstrip(".")
    return f"{sentence[0].upper()}{sentence[1:]}."


def question(schema: Schema, name: str, japanese: bool) -> str:
    field = fields(schema).get(name, {})
    options = [str(value) for value in field.get("enum", ())]
    if japanese:
        return f"{_spaced(name)}を教えてください" + (
            f"（{'、'.join(options)}）？" if options else "？"
        )
    if options:
        return f"Which {_spaced(name)}: {_listed(options, 'or')}?"
    is_count = field.get("type") in ("integer", "number") and name.endswith("s")
    return f"How many {_spaced(name)}?" if is_count else f"What is the {_spaced(name)}?"


def offer(options: list[Option], description: str, japanese: bool) -> str:
    names = [_spaced(option.name) for option in options]
    if japanese:
        return f"お手伝いできること: {'、'.join(names) or description or 'ありません'}"
    if names:
        return f"I can help with: {', '.join(names)}."
    return f"I have no tool for that. My job: {description or 'none was given.'}"
