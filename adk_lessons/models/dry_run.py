"""DryRun: each tool call is drawn, and none is made."""

from typing import Any

from google.adk.agents import BaseAgent, Context
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, BaseTool, exit_loop
from google.adk.workflow import Workflow

from ..adk_internals import NEEDS_CONFIRMING, OWN_TOOLS
from ..team.links import has_own_runner


def _only_passes_work_on(tool: BaseTool) -> bool:
    if isinstance(tool, AgentTool):  # Without this plugin, the child's own tools would run.
        return tool.include_plugins and not has_own_runner(tool)
    is_a_team = isinstance(getattr(tool, "node", None), BaseAgent | Workflow)
    return is_a_team or type(tool).__name__ in OWN_TOOLS or getattr(tool, "func", None) is exit_loop


class DryRun(BasePlugin):
    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> dict[str, str] | None:
        if _only_passes_work_on(tool):
            return None
        if await tool.check_require_confirmation(tool_args, tool_context):  # Pause, as ADK would.
            tool_context.request_confirmation()
            tool_context.actions.skip_summarization = True
            return {"error": f"{NEEDS_CONFIRMING}, please approve or reject."}
        return {"result": "Not run: this is a dry run."}
