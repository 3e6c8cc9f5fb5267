"""SaveTraces: a plugin that keeps each session's diagram in a file, for adk web and the like."""

import asyncio
import hashlib
import logging
import os
import re
from importlib.util import find_spec
from pathlib import Path

from google.adk.agents import InvocationContext
from google.adk.sessions import Session

from ..diagrams.export import check_suffix
from ..errors import describe
from ..steps import USER
from ..tracing.pairing import Run
from ..tracing.plugin import TracePlugin, key_of

logger = logging.getLogger(__name__)
MOST_SESSIONS = 50  # Idle ones. A run that its client abandoned never ends, so also:
MOST_RUNS = 1000
MOST_STEPS = 500  # In one file, give or take a turn. Many more would not be drawn.


def _file_name(session: Session) -> str:
    """The ids come from a client, so they only decorate the name: a digest tells files apart."""
    key = key_of(session)
    app, _, session_id = (re.sub(r"[^A-Za-z0-9_-]+", "_", part)[:40] for part in key)
    # After a restart, or once it has been let go, a session must not overwrite its own past.
    earlier = [event for event in session.events[:-1] if event.author == USER]
    digest = hashlib.sha256(ascii([key, session.events[-1:] and session.events[-1].id]).encode())
    later = f"-from-turn-{len(earlier) + 1}" if earlier else ""
    return f"{app}-{session_id}{later}-{digest.hexdigest()[:8]}"


class SaveTraces(TracePlugin):
    """After every turn, writes the diagram to `folder`, ADK_LESSONS_TRACES or adk-traces.

    `format`, or ADK_LESSONS_TRACE_FORMAT, is svg, mmd, md or html.
    """

    def __init__(
        self, folder: str | Path | None = None, *, name: str = "save_traces", format: str = ""
    ) -> None:
        super().__init__(name)
        folder = folder or os.environ.get("ADK_LESSONS_TRACES") or "adk-traces"
        self.folder = Path(folder).expanduser().absolute()
        format = format or os.environ.get("ADK_LESSONS_TRACE_FORMAT", "").strip()
        format = format.lstrip(".") or ("svg" if find_spec("mmdr") else "mmd")
        self._suffix = check_suffix(Path(f"traces.{format}"), is_a_run=True)
        self._files: dict[tuple[str, str, str], Path] = {}

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        if len((session := invocation_context.session).events) <= 1:
            self._forget(key_of(session))  # A client may delete a session, and use its id again.
        await super().before_run_callback(invocation_context=invocation_context)

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        await super().after_run_callback(invocation_context=invocation_context)
        await self._save(invocation_context.session)

    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        await super().on_run_error_callback(invocation_context=invocation_context, error=error)
        await self._save(invocation_context.session)

    def _new_session(self, session: Session) -> Run:
        idle = [key for key, run in self._runs.items() if run.session is None]
        for key in [*idle[: 1 - MOST_SESSIONS], *list(self._runs)[: 1 - MOST_RUNS]]:
            self._forget(key)
        self._start_afresh()
        self._files[key_of(session)] = self.folder / f"{_file_name(session)}{self._suffix}"
        return super()._new_session(session)

    def _forget(self, key: tuple[str, str, str]) -> None:
        self._runs.pop(key, None)
        self._files.pop(key, None)

    async def _save(self, session: Session) -> None:
        run, path = self._runs.get(key := key_of(session)), self._files.get(key)
        if not (run and run.trace and path):  # The session inside an AgentTool has no file.
            return
        self._runs[key] = self._runs.pop(key)  # The first to be let go is the longest idle.
        if len(run.trace.steps) > MOST_STEPS and run.session is None:
            self._forget(key)
        try:
            await asyncio.to_thread(run.trace.save, path)
        except Exception as error:
            advice = "Set ADK_LESSONS_TRACES to a folder that can be written."
            logger.warning("Could not save %s. %s. %s", path, describe(error), advice)
        else:
            logger.info("Saved the diagram to %s", path)
