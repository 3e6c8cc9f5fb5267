"""What the map warns of: one function for each mistake. A false warning is worse than none."""

import inspect
from collections.abc import Iterator
from textwrap import shorten
from typing import NamedTuple

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.tools import AgentTool, FunctionTool, exit_loop
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import START, BaseNode, Workflow

from .. import adk_internals as adk
from ..steps import AGENT_TOOL, NODE, SINGLE_TURN, TASK
from ..wording import listed
from . import advice, links, prose
from .links import RUNS, TRANSFER
from .state_keys import unwritten_keys
from .survey import Survey, after, instruction_of


class Mistake(NamedTuple):
    about: BaseNode
    mark: str  # For the picture.
    lesson: str | None  # The one that teaches it, if any does.
    sentence: str

    @property
    def warning(self) -> str:
        return f"{self.sentence} See lesson {self.lesson}." if self.lesson else self.sentence


Found = Iterator[Mistake]


def _quoted(sentence: str) -> str:
    return f'"{shorten(sentence, 200, placeholder="…")}"'


def _is_sent_on(child: BaseNode, parent: LlmAgent) -> bool:
    """Whether a child is told, or has code, to pass the conversation on."""
    others = [agent.name for agent in [parent, *parent.sub_agents] if agent is not child]
    tools = getattr(child, "tools", ())
    moves = any("transfer_to_agent" in links.names_in(tool) for tool in tools)
    return moves or prose.sends_on(instruction_of(child), others)


def waits_for_a_transfer(team: Survey) -> Found:
    for parent in team.agents:
        called = {link.name for link in team.down(parent) if link.via != TRANSFER}
        children = {e.name: e.receiver for e in team.down(parent, TRANSFER) if e.name not in called}
        if not children:
            continue
        tools = [*called, *links.tools_of(parent)]
        sent_on = {name for name, child in children.items() if _is_sent_on(child, parent)}
        for quote, names in prose.expectations(instruction_of(parent), [*children], tools):
            if sent_on.isdisjoint(names):
                fix = advice.to_get_answers(team, parent, [children[name] for name in names])
                yield Mistake(
                    parent,
                    "waits for a sub-agent?",
                    "03",
                    f"Does {parent.name} expect {listed(names[:4])} to report back? "
                    f"Its instruction says: {_quoted(quote)} But a sub-agent answers instead of "
                    f"{parent.name}, and {parent.name} is not called again. {fix}",
                )
                break


def names_a_stranger(team: Survey) -> Found:
    names = [node.name for node in team.members]
    names += [name for agent in team.agents for name in links.tools_of(agent)]
    names += [agent.output_key or "" for agent in team.agents]
    known = {prose.squeezed(name) for name in names}
    for agent in team.agents:
        has_a_toolset = any(isinstance(tool, BaseToolset) for tool in agent.tools)
        strangers: dict[str, str] = {}
        for quote, name, may_be_a_tool in prose.agents_named(instruction_of(agent)):
            spellings = {prose.squeezed(name), prose.squeezed(f"{name} agent")}
            if not spellings & known and not (may_be_a_tool and has_a_toolset):
                strangers.setdefault(name, quote)
        for name, quote in strangers.items():
            offered = listed([link.name for link in team.links[id(agent)]][:8]) or "nobody"
            yield Mistake(
                agent,
                "names an unknown agent",
                None,
                f"The instruction of {agent.name} says: {_quoted(quote)} But the team has no "
                f"{name}, so the model must guess another name, or use this one and get an error. "
                f"It can reach {offered}. Correct the name, or add that agent.",
            )


def transfers_out_of_reach(team: Survey) -> Found:
    for agent in team.agents:
        asked = {each.name: each.sentence for each in prose.transfers(instruction_of(agent))}
        if not asked:
            continue
        reached = {node.name for node in team.reached_by_transfers(agent)}
        out_of_reach = {n.name for n in team.members if isinstance(n, BaseAgent)} - reached
        called = {link.receiver.name for link in team.down(agent)}
        for name, quote in asked.items():
            if name in out_of_reach:
                fix = "Remove that transfer from the instruction."
                if name in called:
                    fix = f"Tell it to call {name} as a tool instead."
                yield Mistake(
                    agent,
                    f"cannot transfer to {name}",
                    "03",
                    f"The instruction of {agent.name} says: {_quoted(quote)} But ADK does not let "
                    f"it transfer to {name}, so trying causes an error. {fix}",
                )


def reads_an_unwritten_key(team: Survey) -> Found:
    for agent in team.agents:
        if keys := [f"{{{key}}}" for key in unwritten_keys(team, agent)]:
            yield Mistake(
                agent,
                f"nothing writes {keys[0]}",
                "07",
                f"The instruction of {agent.name} reads {listed(keys)}, which nothing has written "
                "by then. Unless it is in the starting state, ADK raises KeyError. Write it "
                f"first, or make it optional: {keys[0][:-1]}?}}.",
            )


def attached_twice(team: Survey) -> Found:
    for parent in team.agents:
        children = {id(link.receiver) for link in team.down(parent, TRANSFER)}
        for tool in team.down(parent, AGENT_TOOL):
            if id(tool.receiver) in children:
                yield Mistake(
                    tool.receiver,
                    "attached twice",
                    "03",
                    f"{tool.receiver.name} is both a sub-agent and an AgentTool of {parent.name}. "
                    "It reports back if the model calls it, and takes over if the model transfers. "
                    "Remove it from sub_agents or from tools.",
                )


def _forks(team: Survey) -> Iterator[list[BaseNode]]:
    for node in team.members:
        steps = [link.receiver for link in team.down(node, RUNS)]
        if adk.is_a(node, adk.AT_ONCE):
            yield steps
        elif isinstance(node, Workflow):
            yield from (after(node, step, always=True) for step in [START, *steps])


def one_key_in_two_branches(team: Survey) -> Found:
    for branches in _forks(team):
        writers: dict[str, dict[int, BaseNode]] = {}
        for branch in branches:
            for node in team.below(branch):
                if key := getattr(node, "output_key", ""):
                    writers.setdefault(key, {}).setdefault(id(branch), node)
        for key, nodes in writers.items():
            if len(names := dict.fromkeys(node.name for node in nodes.values())) > 1:
                yield Mistake(
                    [*nodes.values()][-1],
                    f"overwrites {key}",
                    None,
                    f"{listed(names)} run in parallel with the same output_key, {key}. The state "
                    "keeps only the answer that comes last. Give each of them its own key.",
                )


def exits_no_loop(team: Survey) -> Found:
    for agent in team.agents:
        if any(getattr(tool, "func", tool) is exit_loop for tool in agent.tools):
            around = (n for n in team.members if any(agent is each for each in team.below(n)))
            may_loop = (  # A custom agent or a function may be a loop of the project's own.
                not isinstance(node, LlmAgent | Workflow)
                and type(node).__name__ not in ("SequentialAgent", *adk.AT_ONCE)
                for node in around
            )
            ends_a_race = adk.is_a(agent.parent_agent, adk.AT_ONCE)  # It stops the other branches.
            if not (ends_a_race or any(may_loop)):
                yield Mistake(
                    agent,
                    "exit_loop, and no loop",
                    None,
                    f"{agent.name} has exit_loop, but no LoopAgent is around it. If the model "
                    f"calls exit_loop, {agent.name} stops with no reply, and no loop ends. Remove "
                    "the tool. In a Workflow, use a route to leave a loop.",
                )


def cannot_reach_the_user(team: Survey) -> Found:
    for caller in team.agents:
        for link in team.down(caller, AGENT_TOOL):
            where = f"inside the AgentTool {link.name} of {caller.name}"
            for node in team.below(link.receiver):
                fix = "Give the tool to an agent that is not inside an AgentTool."
                if node is link.receiver and advice.can_be_single_turn(team, caller, node):
                    fix = f'Move {node.name} from tools to sub_agents, with mode="single_turn".'
                for tool in filter(adk.asks_for_confirmation, links.everything_called_by(node)):
                    what = getattr(tool, "name", "its tools")
                    yield Mistake(
                        node,
                        "cannot be confirmed",
                        "06",
                        f"{node.name} asks to confirm {what} {where}. "
                        f"The user is never asked, and the tool never runs. {fix}",
                    )
                if getattr(node, "mode", None) == TASK:
                    yield Mistake(
                        node,
                        "cannot ask the user",
                        "06",
                        f"{node.name} is a task {where}. Its question ends the AgentTool call and "
                        f"never reaches the user. {advice.to_let_a_task_ask(team, node)}",
                    )


def task_never_starts(team: Survey) -> Found:
    for parent in team.agents:
        for task in team.down(parent, TASK):
            for above in links.lineage(parent):
                if not isinstance(above, LlmAgent) or above.mode == SINGLE_TURN:
                    kind = "single_turn" if isinstance(above, LlmAgent) else type(above).__name__
                    yield Mistake(
                        task.receiver,
                        "never started",
                        "06",
                        f"{parent.name} has the task {task.name}, but ADK never starts a "
                        f"task below {above.name} ({kind}), and raises no error. "
                        f"{advice.to_let_a_task_ask(team, task.receiver)} Otherwise, "
                        f"{advice.instead_of_a_mode(team, task.receiver)}",
                    )
                    break


def single_turn_below_a_pipeline(team: Survey) -> Found:
    """An AgentTool runs its agent as the root of a new runner, so that agent counts as a root."""
    agent_tools = (link for agent in team.agents for link in team.down(agent, AGENT_TOOL))
    for root in [team.root, *(link.receiver for link in agent_tools)]:
        where = "is the root agent" if root is team.root else "is the agent of an AgentTool"
        for link in team.failing_calls(root):
            if link.via == SINGLE_TURN:
                yield Mistake(
                    link.receiver,
                    "fails when called",
                    "06",
                    f"{link.name} is a single_turn child, and fails when it is called, because "
                    f"{root.name} ({type(root).__name__}) {where}. "
                    f"To fix this, {advice.instead_of_a_mode(team, link.receiver)}",
                )


def task_cannot_resume(team: Survey) -> Found:
    for parent in team.agents:
        tasks = [] if parent.rerun_on_resume else team.down(parent, TASK)
        # A transfer from below does harm only if the turn can start there.
        senders = (
            sender
            for sender in team.agents
            if sender is parent.parent_agent or id(sender) in team.holders
            if not links.is_called(sender)
            and any(e.receiver is parent and e.via == TRANSFER for e in team.links[id(sender)])
        )
        sender = next(senders, None) if tasks else None
        for task in tasks if sender else ():
            yield Mistake(
                parent,
                "needs rerun_on_resume",
                "08",
                f"{parent.name} starts the task {task.name}, and ADK raises an error if it does so "
                f"after a transfer from {sender and sender.name}. Give {parent.name} "
                "rerun_on_resume=True.",
            )


def _exclusive_built_in(agent: LlmAgent) -> str:
    runs_code = adk.is_a(agent.code_executor, adk.CODE_RUNNERS)
    if runs_code and not adk.mixes_built_ins_with_functions(links.model_name(agent)):
        return "built-in code execution"
    return links.exclusive_search(agent)


def mixes_a_built_in(team: Survey) -> Found:
    for agent in team.agents:
        if not (built_in := _exclusive_built_in(agent)):
            continue
        kinds = FunctionTool | AgentTool | BaseToolset
        has_functions = any(isinstance(t, kinds) or inspect.isroutine(t) for t in agent.tools)
        if has_functions or team.links[id(agent)] or getattr(agent, "mode", None) == TASK:
            outcome = "together with other tools or transfers, so its LLM request is refused"
        elif links.transfer_targets(agent) and id(agent) in team.holders:
            outcome = "so ADK offers it no transfer, and it cannot transfer back to its parent"
        else:
            continue
        yield Mistake(
            agent,
            f"cannot mix {built_in}",
            None,
            f"{agent.name} has {built_in} on a model that is not Gemini 3 or newer, {outcome}. Use "
            f"a newer model, or give {built_in} to an AgentTool child that has a model of "
            "its own and no other tool.",
        )


def _alike(nodes: list[BaseNode]) -> Iterator[BaseNode]:
    distinct = list({id(node): node for node in nodes}.values())
    shared = links.namesakes(distinct)
    return (node for node in distinct if node.name in shared)


def shares_a_name(team: Survey) -> Found:
    """Names must differ within a tree of sub-agents, and among what one model is offered."""
    groups = [[link.receiver for link in team.down(agent)] for agent in team.agents]
    trees: dict[int, list[BaseNode]] = {}
    for node in team.members:
        if isinstance(node, BaseAgent):
            trees.setdefault(id(links.lineage(node)[-1]), []).append(node)
    for node in (node for group in [*groups, *trees.values()] for node in _alike(group)):
        yield Mistake(
            node,
            "shared name",
            None,
            f"Several agents are named {node.name}. ADK finds an agent by its name, so work or "
            "the next message can go to the wrong one. Rename all but one.",
        )


def has_no_description(team: Survey) -> Found:
    for parent in team.agents:
        for link in team.down(parent):
            child = link.receiver
            if child.description.strip() or links.is_remote(child) or callable(parent.instruction):
                continue
            if not prose.name_pattern([link.name]).search(instruction_of(parent)):
                yield Mistake(
                    child,
                    "no description",
                    "02",
                    f"{child.name} has no description, so the parent's model sees only its "
                    "name. Add a description= that says what it does.",
                )


def _default_differs(child: LlmAgent, model: str) -> bool:
    try:
        return links.model_name(child) != model
    except (ImportError, ValueError):  # The default model needs a package that is not installed.
        return False


def inherits_no_model(team: Survey) -> Found:
    for caller in filter(links.named_model, team.agents):
        model = links.model_name(caller)
        for link in team.down(caller, AGENT_TOOL, NODE):
            for child in team.below(link.receiver, RUNS):
                if not isinstance(child, LlmAgent) or links.named_model(child):
                    continue
                if _default_differs(child, model):
                    yield Mistake(
                        child,
                        "inherits no model",
                        "03",
                        f"{child.name} has no model=, and an agent in tools does not inherit its "
                        f"parent's model. It uses ADK's default model, although {caller.name} "
                        f"uses {model}. Give it model=.",
                    )


RULES = (
    waits_for_a_transfer,
    names_a_stranger,
    transfers_out_of_reach,
    reads_an_unwritten_key,
    attached_twice,
    one_key_in_two_branches,
    exits_no_loop,
    cannot_reach_the_user,
    task_never_starts,
    single_turn_below_a_pipeline,
    task_cannot_resume,
    mixes_a_built_in,
    shares_a_name,
    has_no_description,
    inherits_no_model,
)
