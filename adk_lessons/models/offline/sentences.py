"""Results and questions, as sentences."""

from typing import Any

from ...wording import listed
from .options import Option
from .words import is_question, is_unspaced

CANNOT_HELP = "I cannot help with that."
_SHOWN_ITEMS = 3


class GiveUp(Exception):
    """Its message completes "The offline model gives up: "."""


def spaced(name: object) -> str:
    return str(name).replace("_", " ")


def _phrase(value: Any) -> str:
    if isinstance(value, dict) and value:
        first, *others = value.items()
        details = ", ".join(f"{spaced(key)} {_phrase(item)}" for key, item in others)
        is_name = isinstance(first[1], str)
        head = _phrase(first[1]) if is_name else f"{spaced(first[0])} {_phrase(first[1])}"
        return f"{head} ({details})" if details else head
    if isinstance(value, list) and value:
        more = [f"{len(value) - _SHOWN_ITEMS} more"] if len(value) > _SHOWN_ITEMS else []
        return listed([*map(_phrase, value[:_SHOWN_ITEMS]), *more])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, [], {}) else str(value)


def report(result: Any) -> str:
    """A long list is summed up, as a real model would."""
    if isinstance(result, str) and result.strip():
        return result
    if result in (None, "", {}):
        return "Done."
    facts = result if isinstance(result, dict) else {"result": result}
    if error := facts.get("error"):
        return f"That did not work: {error}"
    if all(map(is_unspaced, facts)):
        return "、".join(f"{spaced(k)}は{_phrase(v)}" for k, v in facts.items()) + "です。"
    phrases = []
    for key, value in facts.items():
        if isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict):
            noun = "results" if key == "result" else spaced(key)
            phrases.append(f"there are {len(value)} {noun}, starting with {_phrase(value[0])}")
        elif str(key).endswith("ed"):
            phrases.append(f"{spaced(key)}: {_phrase(value)}")
        else:
            verb = "are" if isinstance(value, list) else "is"
            phrases.append(f"the {spaced(key)} {verb} {_phrase(value)}")
    sentence = listed(phrases).rstrip(".")
    return f"{sentence[0].upper()}{sentence[1:]}."


def question(tool: Option, name: str) -> str:
    field = tool.fields.get(name, {})
    choices = [str(value) for value in field.get("enum", ())]
    if choices:
        return f"Which {spaced(name)}: {listed(choices, 'or')}?"
    is_count = field.get("type") in ("integer", "number") and name.endswith("s")
    return f"How many {spaced(name)}?" if is_count else f"What is the {spaced(name)}?"


def asked_for(tool: Option, reply: str) -> str:
    """The parameter of this tool that a reply asks for, if it does."""
    return next((name for name in tool.fields if reply.endswith(question(tool, name))), "")


def declined(last_reply: str) -> str:
    """A task's reply to a message that is meant for another agent. It asks its question again."""
    if not is_question(last_reply):
        return CANNOT_HELP
    return f"{CANNOT_HELP} {last_reply.rpartition('. ')[2]}"


def no_match(names: list[str], overheard: list[Any]) -> GiveUp:
    """`overheard` is from the turn before. The message may be meant as an answer to it."""
    reason = f"no word matches the name or description of {listed(names, 'or')}."
    if overheard and is_question(said := str(overheard[-1])):
        return GiveUp(
            f'it cannot read this message as an answer to "{said.partition(" said: ")[2]}", and '
            f"{reason} It needs an answer with only the value."
        )
    return GiveUp(reason)


def unreadable_answer(tool: Option, name: str) -> GiveUp:
    reason = f"it cannot read a value for {name} in this message"
    if tool.fields[name].get("type") == "string" and "enum" not in tool.fields[name]:
        return GiveUp(f"{reason}. It reads text only in double quotes.")
    return GiveUp(f"{reason}. It needs an answer with only the value.")
