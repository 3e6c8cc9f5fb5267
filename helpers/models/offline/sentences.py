"""Results, questions and offers of help, as sentences."""

from typing import Any

from ...steps import STAND_IN
from ...tracing.as_text import pairs_text
from .options import Option
from .words import tokens, words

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


def question(tool: Option, name: str, japanese: bool) -> str:
    field = tool.fields.get(name, {})
    options = [str(value) for value in field.get("enum", ())]
    if japanese:
        return f"{_spaced(name)}を教えてください" + (
            f"（{'、'.join(options)}）？" if options else "？"
        )
    if options:
        return f"Which {_spaced(name)}: {_listed(options, 'or')}?"
    is_count = field.get("type") in ("integer", "number") and name.endswith("s")
    return f"How many {_spaced(name)}?" if is_count else f"What is the {_spaced(name)}?"


def asked_for(tool: Option, reply: str) -> str | None:
    """The parameter of this tool that a reply asks for, if it does."""
    for name in tool.fields if reply and not tool.is_agent else ():
        if reply.endswith((question(tool, name, False), question(tool, name, True))):
            return name
    return None


def unread(japanese: bool) -> str:
    """What goes before a question that is asked again."""
    if japanese:
        return f"{STAND_IN} には答えが読み取れませんでした。"
    return f"The {STAND_IN} found no answer in that. "


def confirmation(tool: Option, args: dict[str, Any], word: str, remark: str, japanese: bool) -> str:
    """Asks whether to make a call. `word` is the cause of the doubt, if one word is."""
    is_partial = any(name not in args for name in (tool.schema or {}).get("required", ()))
    call = f"{tool.name}({', '.join(filter(None, [pairs_text(args), '…' * is_partial]))})"
    if japanese:
        return f"{STAND_IN} には確信がありません。実行しますか: {call}?"
    doubt = "is not sure what you want."
    if word:
        doubt = f'cannot tell what "{word}" changes. If nothing, ask again without it.'
    return " ".join(filter(None, [f"The {STAND_IN} {doubt}", remark, f"Shall I call {call}?"]))


def unsure_of(word: str, name: str) -> str:
    """What goes before a question that an earlier message seems to have answered."""
    return f'The {STAND_IN} cannot tell whether "{word}" means another {_spaced(name)}. '


def denial(word: str, japanese: bool) -> str:
    if japanese:
        return f"{STAND_IN} は否定を理解できないので、何もしていません。"
    return f'The {STAND_IN} cannot follow "{word}", so I have done nothing. Say only what you want.'


def is_confirmation(tool: Option, reply: str) -> bool:
    return STAND_IN in reply and f" {tool.name}(" in reply and reply.endswith(")?")


def which(options: list[Option]) -> str:
    names = _listed([option.name for option in options], "or")
    return f"The {STAND_IN} cannot tell whether you mean {names}. Say it again with one of them."


def nothing_done(japanese: bool) -> str:
    return "何もしていません。" if japanese else "All right. I have done nothing."


def answer_alone() -> str:
    return (
        f"I was sent only those words, and no request that they belong to. The {STAND_IN} does "
        "not add what came before, so put the whole request in one message."
    )


def built_in(tools: list[str]) -> str:
    return f"The {STAND_IN} cannot use {_listed(tools)}, which only a real model has."


def no_way(agent: str, targets: list[str]) -> str:
    return f"The {STAND_IN} was steered to {_listed(targets)}, but {agent} has no way there."


def _keywords(option: Option) -> list[str]:
    """A few words that lead to an option."""
    found = tokens(option.description if option.is_agent else "") or tokens(option.name)
    return [token.casefold() for token in found if words(token)][:3] or [option.name]


def offer(options: list[Option], description: str, japanese: bool) -> str:
    names = [_spaced(option.name) for option in options]
    if japanese:
        return f"お手伝いできること: {'、'.join(names) or description or 'ありません'}"
    if names:
        return f"I can help with: {', '.join(names)}."
    return f"I have no tool for that. My job: {description or 'none was given.'}"


def keywords(options: list[Option]) -> str:
    return ", ".join(dict.fromkeys(word for each in options for word in _keywords(each)))


def no_match(agent: str, options: list[Option], japanese: bool) -> str:
    """Owns up to the limit, and says which words would work."""
    useful = keywords(options)
    if japanese:
        return f"一致する単語がありません（{STAND_IN} の限界です）。使える単語: {useful}"
    limit = f"The {STAND_IN} can only match words, and none matched what {agent} has."
    return f"{limit} These would: {useful}." if useful else limit
