"""The gate: the one test that each tool call must pass, unless the caller steered to that tool."""

import re
from collections.abc import Sequence

from .arguments import fill, has_unmarked_value, stray_word, takes_any_word, thread_for
from .options import Option, Schema
from .reading import Reading, parsed
from .sentences import GiveUp
from .steering import Steering
from .words import negation_in, words


def admitted_arguments(tool: Option, reading: Reading, steering: Steering) -> Schema:
    """The arguments so far. Gives up, unless it is sure that the user wants this call."""
    if tool.takes_the_message:
        # The child receives the user's own words, and its own calls come through this gate.
        return fill(tool, reading, steering.values, is_steered=False)

    thread = thread_for(tool, reading)
    # Such a message has no words to judge. A parent that wrote it has come through this gate.
    is_input = tool.fits(parsed(thread[-1]))
    if is_input and steering.has_made_up_values:
        raise GiveUp(f"it did not call {tool.name}, because the input may have made-up values.")
    texts = thread[:-1] if is_input else thread
    if not is_input and (negation := negation_in(thread[-1])):
        raise GiveUp(f'it did not call {tool.name}, because the message has the word "{negation}".')

    for each in tool.changes:
        _require_every_word(each, texts, steering)
    args = fill(tool, reading, steering.values, is_steered=False)
    if not (is_input or tool.missing_from(args)):  # A question for the rest does no harm.
        for each in tool.changes:
            _require_its_name(each, texts)
    return args


def _require_every_word(tool: Option, thread: list[str], steering: Steering) -> None:
    """Any word that it does not know could mean that the user does not want the change."""
    for text in thread:
        if re.search("[?？]", text):
            raise _too_risky(tool, "the message is a question")
        if word := stray_word(tool, text, steering.values):
            names = [name for name, field in tool.fields.items() if takes_any_word(field)]
            raise _too_risky(tool, f'it does not understand "{word}" in this message', names)
        if names := [name for name in tool.fields if has_unmarked_value(tool, name, text)]:
            raise _too_risky(tool, f"it is not sure which words are the {names[0]}", names)


def _require_its_name(tool: Option, thread: list[str]) -> None:
    """A change needs all of the tool's name, or of the first sentence of its description."""
    if tool.name.lower().startswith(("note_", "remember")):
        return
    titles = [re.split(r"[.,:。]", tool.description)[0]]
    if not tool.is_agent:
        titles.append(tool.name)
    said = words(" ".join(thread))
    for title in titles:
        needed = words(title) - words(" ".join(tool.fields))
        if needed and needed <= said:
            return
    raise _too_risky(tool, "the message does not name that action")


def _too_risky(tool: Option, why: str, text_fields: Sequence[str] = ()) -> GiveUp:
    reason = f"it did not call {tool.name}, which may change something, because {why}."
    if text_fields:
        reason += f' To give a value, write its name and use double quotes: {text_fields[0]}: "…".'
    return GiveUp(reason)
