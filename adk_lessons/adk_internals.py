"""All that rests on what ADK does not promise: its wording, its paths and its private names.

Look here first after an upgrade of ADK. tests/test_adk_internals.py has a test for each item.
"""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from google.adk.agents import Context
    from google.adk.events import Event
    from google.adk.workflow import BaseNode

# Pieces of ADK's messages.
CANNOT_CALL = "Invoking `"
REJECTED = "This tool call is rejected."
NEEDS_CONFIRMING = "This tool call requires confirmation"  # All that a remote agent sends.
CHILD_FAILED = "Error running sub-agent"
PLUGIN_FAILED = "Error in plugin"
MISSING_KEY = "Context variable not found"
AGENT_IN_TOOLS = "should be invoked as sub-agents"
HAS_A_PARENT = "already has a parent"
CANNOT_RESUME = "rerun_on_resume=False"
NO_ROOT_AGENT = "No root_agent found"
BAD_FOLDER_NAME = "Invalid agent name"
NOT_A_ROOT = "LlmAgent as root agent must have mode="  # An AgentTool runs its agent as a root.
LOST_TOOLSET = "will run without the tools from toolset"  # Only logged.
TRANSFER_ERROR = re.compile(
    r"Transfer target agent|[Cc]annot transfer|not allowed to transfer|not found in the agent tree"
)

# Pieces of its prompts.
QUOTE_PREAMBLE = "For context:"  # Begins another agent's event.
# Beside a static_instruction, ADK sends the instruction among the messages, in the user's role.
LATE_INSTRUCTION = re.compile(
    r"<<<BEGIN_SYSTEM_INSTRUCTION>>>\n(.*)\n<<<END_SYSTEM_INSTRUCTION>>>", re.S
)
TRANSFERS_HEADING = "You have a list of other agents to transfer to:"
TASK_ADVICE = "IMPORTANT: This tool delegates"  # Follows a task's description.
IDENTITY = re.compile(
    r'You are an agent\. Your internal name is "(\w+)"\.'
    r'(?: The description about you is "(.*?)"\.$)?',
    re.S | re.M,
)
TRANSFER_TARGET = re.compile(
    r"Agent name: (\w+)\nAgent description: (.*?)\n\n\n(?=Agent name: |If you are the best)", re.S
)
PARENT = re.compile(r"transfer to your parent agent (\w+)")
QUOTE = re.compile(r"\[(\w+)\] (said|`(\w+)` tool returned)?.*?:\n<<<\w+>>>\n(.*)\n<<<", re.S)
QUOTE_MARK = re.compile(r"<<<\w+>>>")
# A state key in an instruction, and the ? that makes it optional.
PLACEHOLDER = re.compile(r"(?<![${\\]){+\s*((?:app:|user:|temp:)?[^\W\d]\w*)(\??)\s*}")

# Its own tools, codes and keys.
TRANSFER_TOOL, FINISH_TASK, SET_RESPONSE = "transfer_to_agent", "finish_task", "set_model_response"
CONFIRMATION, CREDENTIAL_REQUEST = "adk_request_confirmation", "adk_request_credential"
INPUT_REQUEST = "adk_request_input"
ABORTED = "INVOCATION_ABORTED"
AGENT_LABEL = "adk_agent_name"  # Among a request's labels.
OWN_STATE, REMOTE_METADATA = "_adk", "a2a:"  # How such keys begin.
CREDENTIAL_KEY = re.compile(r"(temp:)?adk_(oauth_\w+:|\w+_-?[0-9a-f]{16})")
PLUGIN_AUTHOR = "model"  # Of the answer with which a plugin ends a run before it starts.
ANY_MODEL_SWITCH = "ADK_DISABLE_GEMINI_MODEL_ID_CHECK"
BEFORE_TOOL = "before_tool_callback"  # Two values of ToolReport.response_source.
AFTER_TOOL = "after_tool_callback"

# Classes that go by name, because they need an extra or are deprecated.
REMOTE_AGENTS = ("RemoteA2aAgent",)
IN_ORDER, AT_ONCE = ("SequentialAgent", "LoopAgent"), ("ParallelAgent",)
SEARCHES = ("GoogleSearchTool", "VertexAiSearchTool", "EnterpriseWebSearchTool")
CODE_RUNNERS = ("BuiltInCodeExecutor",)
# The tools that only move a run along.
OWN_TOOLS = ("TransferToAgentTool", "FinishTaskTool", "SetModelResponseTool")
EACH_ITEM = ("_ParallelWorker",)  # What parallel_worker=True wraps a node in.
WATCHING_PLUGINS = ("LoggingPlugin", "DebugLoggingPlugin")


class ModelClient(NamedTuple):
    """A class that sends requests to a model, and is not one of ADK's BaseLlm classes."""

    label: str
    module: str
    class_name: str
    methods: str  # A pattern for the names of those that send.


_GENAI = "a model of google-genai"
_GENERATES = r"_?(generate|embed|edit|upscale|recontext|segment)_\w+"
MODEL_CLIENTS = [
    ModelClient(_GENAI, "google.genai.models", "Models", _GENERATES),
    ModelClient(_GENAI, "google.genai.models", "AsyncModels", _GENERATES),
    ModelClient(_GENAI, "google.genai.live", "AsyncLive", "connect"),
    ModelClient(_GENAI, "google.genai._gaos.basesdk", "BaseSDK", "do_request"),  # Interactions.
    ModelClient(_GENAI, "google.genai._gaos.basesdk", "AsyncBaseSDK", "do_request_async"),
    ModelClient("the openai client", "openai._base_client", "SyncAPIClient", "request"),
    ModelClient("the openai client", "openai._base_client", "AsyncAPIClient", "request"),
    ModelClient("the anthropic client", "anthropic._base_client", "SyncAPIClient", "request"),
    ModelClient("the anthropic client", "anthropic._base_client", "AsyncAPIClient", "request"),
    ModelClient(
        "a ManagedAgent", "google.adk.agents._managed_agent", "ManagedAgent", "_run_async_impl"
    ),
    ModelClient(
        "a LangGraphAgent", "google.adk.agents.langgraph_agent", "LangGraphAgent", "_run_async_impl"
    ),
    ModelClient(
        "a GeminiDecisionsClassifier",
        "google.adk.labs.classifiers._gemini_decisions_classifier",
        "GeminiDecisionsClassifier",
        "classify",
    ),
    ModelClient(
        "an OpenAIDecisionsClassifier",
        "google.adk.integrations.openai._openai_decisions_classifier",
        "OpenAIDecisionsClassifier",
        "classify",
    ),
    ModelClient(
        "a TypesafeClassifier",
        "google.adk.integrations.typesafe._typesafe_classifier",
        "TypesafeClassifier",
        "classify",
    ),
]

_AGENT_LOGGER = "google_adk.google.adk.agents.llm_agent"
# By logger. The failures among these are also raised or drawn, so nothing is lost.
NOISE = {
    _AGENT_LOGGER: (LOST_TOOLSET,),
    "google_adk.google.adk.runners": ("context_cache_config", "Root node "),
    "google_adk.google.adk.workflow._node_runner": ("Node execution failed",),
    "google_adk.google.adk.plugins.plugin_manager": (PLUGIN_FAILED,),
    "google_adk.google.adk.telemetry._metrics": ("Skipping missing token usage",),
    "google_adk.google.adk.tools.agent_tool": ("which AgentTool cannot resume",),
    "google_adk.google.adk.flows.llm_flows.tools._rearranger": ("Dropping function calls",),
    "google_adk.google.adk.flows.llm_flows.tools._caller": ("Available tools:",),
}


def is_a(thing: object, class_names: Iterable[str]) -> bool:
    return any(kind.__name__ in class_names for kind in type(thing).__mro__)


def inner_node(node: BaseNode) -> BaseNode:
    """The node itself, or the one that it runs for each item of a list."""
    return node._node if is_a(node, EACH_ITEM) else node  # type: ignore[attr-defined]


def asks_for_confirmation(tool: object) -> bool:
    return bool(getattr(tool, "_require_confirmation", False))


class ToolReport(Protocol):
    """ADK's telemetry for one tool call. It is filled in when the call ends."""

    @property
    def response_source(self) -> str | None:
        """The kind of callback that gave the final response. None if the tool gave it."""


def current_tool_report() -> ToolReport | None:
    """The report for the tool call whose callback is running. None if ADK keeps no such report."""
    try:
        from google.adk.telemetry._instrumentation import _active_tool_execution_tel_ctx
    except ImportError:
        return None
    report = _active_tool_execution_tel_ctx()
    return report if hasattr(report, "response_source") else None


def mixes_built_ins_with_functions(model: str) -> bool:
    from google.adk.utils.model_name_utils import _supports_builtin_tools_with_function_calling

    return _supports_builtin_tools_with_function_calling(model)


def _is_audible(record: logging.LogRecord) -> bool:
    return not any(known in record.getMessage() for known in NOISE[record.name])


def quiet_known_noise() -> None:
    for name in NOISE:
        logging.getLogger(name).addFilter(_is_audible)
    warnings.filterwarnings("ignore", r"\[EXPERIMENTAL\]", UserWarning)


_toolset_watchers: ContextVar[dict[str, Callable[[str], None]]] = ContextVar("toolset_watchers")


def _tell_toolset_watchers(record: logging.LogRecord) -> bool:
    if LOST_TOOLSET in record.getMessage():
        for watcher in _toolset_watchers.get({}).values():
            watcher(record.getMessage())
    return True


def watch_toolsets(name: str, watcher: Callable[[str], None]) -> None:
    """Has `watcher` told ADK's words when a toolset of the running agent fails to load."""
    _toolset_watchers.set({**_toolset_watchers.get({}), name: watcher})
    if _tell_toolset_watchers not in (filters := logging.getLogger(_AGENT_LOGGER).filters):
        filters.insert(0, _tell_toolset_watchers)


def load_agent(folder: Path) -> Any:
    """What `adk run` finds in a folder. An error in the folder's code is raised as itself."""
    from google.adk.cli.utils.agent_loader import AgentLoader

    try:
        return AgentLoader(str(folder.parent)).load_agent(folder.name)
    except Exception as error:
        is_wrapped = type(error).__name__ == "_AgentLoadError"
        raise (is_wrapped and error.__cause__) or error from None


def name_in(path: str) -> str:
    """The last name in a node's path: `boss@1/kid@1` gives kid."""
    return path.rpartition("/")[2].partition("@")[0]


class Hop(NamedTuple):
    """One link of a path, in which `parent` runs or calls the node at `path`."""

    parent: str
    path: str
    segment: str  # The end of `path`, which is also the node's side of a fork.
    inner: list[str]  # The segments after it.

    @property
    def call_id(self) -> str:
        """What a called child's segment ends in. A node's ends in the number of its run."""
        end = self.segment.rpartition("@")[2]
        return "" if end.isdigit() else end


class Origin(NamedTuple):
    """Where ADK says that an event or a callback comes from."""

    agent: str
    branch: str
    task: str | None  # The id of the call that started the task which it is inside.
    path: str

    @property
    def nodes(self) -> list[str]:
        return [name_in(segment) for segment in self.path.split("/") if segment]

    @property
    def node(self) -> str:
        return name_in(self.path)

    @property
    def parent(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def hops(self) -> list[Hop]:
        """Outermost first."""
        parts = self.path.split("/")
        return [
            Hop("/".join(parts[:n]), "/".join(parts[: n + 1]), parts[n], parts[n + 1 :])
            for n in range(1, len(parts))
        ]

    @property
    def is_a_called_child(self) -> bool:
        """Whether the path's last node was called as a tool. Its branch then has the call's id."""
        name, _, number_or_id = self.branch.rpartition(".")[2].partition("@")
        return name == self.node and bool(number_or_id) and not number_or_id.isdigit()

    def is_in_call(self, name: str, call_id: str | None) -> bool:
        return f"/{name}@{call_id}" in self.path


def origin_of(event: Event) -> Origin:
    origin = Origin(event.author, event.branch or "", event.isolation_scope, event.node_info.path)
    # When a single_turn child transfers to its parent, the parent's events keep the child's path.
    if origin.is_a_called_child and event.author != "user" and not event.error_code:
        return origin
    # ADK signs a function node's events as its workflow, and a task's result as the user.
    is_signed_by_another = origin.path and event.author in ("user", *origin.nodes)
    return origin._replace(agent=origin.node) if is_signed_by_another else origin


def origin_in(context: Context) -> Origin:
    branch = context.branch or ""
    return Origin(context.agent_name, branch, context.isolation_scope, context.node_path)


def branch_inside(branch: str, name: str, call_id: str | None) -> str | None:
    """What follows a call in a branch. None if the branch does not go through that call."""
    _, found, rest = f".{branch}.".partition(f".{name}@{call_id}.")
    return rest.rstrip(".") if found else None


def forks_in(branch: str) -> Iterator[tuple[str, str]]:
    """Each fork and the side taken: `parallel_agent.child`, or `node@1` in a Workflow."""
    fork, segments = "", iter(branch.split(".") if branch else ())
    for side in segments:
        if "@" not in side:
            fork, side = f"{fork}{side}.", next(segments, "")
        if side:
            yield fork, side
        fork += f"{side}."
