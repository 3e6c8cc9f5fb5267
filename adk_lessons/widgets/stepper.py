"""step_through: the diagram up to a step, beside what the active agent received at that moment."""

import json
from collections.abc import Sequence
from dataclasses import replace

import ipywidgets as w

from ..diagrams import sequence
from ..diagrams.forks import from_top_to_bottom
from ..diagrams.kinds import style_of
from ..diagrams.markup import BAD, callout
from ..errors import briefly
from ..steps import USER, Entry, ModelCall, Step, are_parallel
from ..tracing.trace import Trace
from .panel import Panel, RequestPane, button, picture, rendered

_ROOM = 560  # Pixels.
_STEPS_DRAWN = 60  # The box shows only the end of the diagram, and a longer one makes play lag.


def request_at(steps: Sequence[Step], index: int) -> tuple[str, int | None]:
    """The active agent, and the index of the model call that shows what it knows.

    What arrives at an agent shows in its next request; what it does came from its last one.
    """
    step = steps[index]
    arrives = style_of(step).hands_over or style_of(step).returns
    agent = step.receiver if arrives else step.sender
    for other in range(index, len(steps)) if arrives else range(index, -1, -1):
        candidate = steps[other]
        if candidate.turn != step.turn:
            break
        is_parallel = are_parallel(step.thread, candidate.thread)
        if candidate.model_call and candidate.sender == agent and not is_parallel:
            return agent, other
    return agent, None


def _new_entries(call: ModelCall, earlier: Sequence[Step]) -> list[Entry]:
    before = Trace(list(earlier)).model_calls
    last = next((each for each in reversed(before) if each.agent == call.agent), None)
    known = set(last.history) if last else set()
    return [entry for entry in call.history if entry not in known]


def _show_knowledge(pane: RequestPane, trace: Trace, index: int) -> None:
    steps = trace.steps
    agent, found = request_at(steps, index)
    call = None if found is None else steps[found].model_call
    if found is None or call is None:
        why = f"No model call by {agent or 'any agent'} belongs to this step."
        if agent != USER and not trace.complete:
            why = f"What {agent} received is not recorded."
        pane.show(rendered(lambda: callout(why).html))
        return
    sent = call.text
    said = [step.text for step in steps[:found] if step.kind == "message"]
    # A message may travel inside JSON, where its quotes and newlines are escaped.
    unseen = [
        t for t in said if t not in sent and json.dumps(t, ensure_ascii=False)[1:-1] not in sent
    ]
    missing = "\n".join(
        [
            "This LLM request does not contain the exact text of these user messages:",
            *map(trace.mask, unseen),
        ]
    )
    above = callout(missing, BAD).html if unseen else ""
    above += (
        f"<small>The LLM request of step {found + 1}. A purple edge marks each new row.</small>"
    )
    pane.show(rendered(lambda: above), call, _new_entries(call, steps[:found]))


def step_through(trace: Trace) -> Panel:
    """Replays a trace with a slider and a play button."""
    if not isinstance(trace, Trace) or not trace.steps:
        raise briefly(ValueError("step_through needs a trace with steps: chat.trace, after say()."))
    trace = replace(trace, steps=list(from_top_to_bottom(trace.steps)))  # The chat may go on.
    steps, total = trace.steps, len(trace.steps)
    lanes = sequence.lanes_of(steps)
    labels = trace.labels()
    position = w.IntSlider(1, min=1, max=total, readout=False, layout={"flex": "1"})
    play = w.Play(1, min=1, max=total, interval=1500, show_repeat=False)
    w.jslink((play, "value"), (position, "value"))
    back = button("Back", lambda: position.set_trait("value", position.value - 1))
    forward = button("Next", lambda: position.set_trait("value", position.value + 1))
    count, headline = w.HTML(), w.HTML()
    # Many lanes in a narrow window push the request below the diagram, which stays readable.
    left = w.HTML(layout={"flex": f"3 1 {max(440, 140 * len(lanes))}px", "min_width": "0"})
    right = RequestPane()
    right.widget.layout = {"flex": "2 1 300px", "min_width": "0"}
    panes = w.HBox([left, right.widget], layout={"flex_flow": "row wrap"})

    def update(_: object = None) -> None:
        index = position.value - 1
        shown = steps[max(0, index + 1 - _STEPS_DRAWN) : index + 1]
        notes = [*trace.notes, *(["Earlier steps are cut."] if index >= _STEPS_DRAWN else [])]
        where = f"Step {index + 1} of {total} (turn {steps[index].turn})"
        whole = f'<div style="max-height:130px;overflow:auto">{labels.whole(steps[index])}</div>'
        count.value, headline.value = where, rendered(lambda: whole)
        left.value = rendered(
            lambda: picture(sequence.draw(shown, lanes, {}, notes, labels, shown[-1], _ROOM), 400)
        )
        _show_knowledge(right, trace, index)

    position.observe(update, "value")
    update()
    box = w.VBox([w.HBox([play, back, forward, position, count]), headline, panes])
    return Panel(box, "[Step-through view: run this cell to use it.]")
