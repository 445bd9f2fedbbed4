"""The /mcp endpoint: MCP over streamable HTTP, with no state kept between requests."""

import asyncio
import json
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import mcp_types as types
from django.db import InterfaceError, OperationalError, close_old_connections
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse

from memories import limits
from memories.callers import Role
from memories.errors import InvalidInput, PalaceError
from memories.text.storable import checked_name, storable
from memories.wings.projects import is_excluded
from palace import __version__, tokens
from palace.api.middleware import check_host_and_origin
from palace.database import readiness
from palace.local.mcp_stdio import RESULTS
from palace.mcp import core, mempalace, native
from palace.mcp.budgets import fit_json
from palace.mcp.tools import Answer, Session, find_tool

logger = logging.getLogger(__name__)

TOOL_SETS: dict[str, ModuleType] = {"palace": native, "core": core, "mempalace": mempalace}
Result = TypeVar("Result")


class Endpoint:
    """The ASGI application at /mcp. It is stateless, so any process can answer any request.

    The query string may choose the set of `tools`, the `wing` to write in, the `persona` to act as
    and the project's `folder`. With `disabled`, the session stores nothing, and with `no_recall` it
    gets no wake-up. With `results=text`, a tool's result is not repeated as data.
    """

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._managers = {name: self._build_manager(tools) for name, tools in TOOL_SETS.items()}

    @asynccontextmanager
    async def lifespan(self, application: object) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for manager in self._managers.values():
                await stack.enter_async_context(manager.run())
            yield

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        request = Request(scope)
        try:
            session = await self._run_in_thread(partial(_authenticate_session, request))
            if not (manager := self._managers.get(request.query_params.get("tools", "palace"))):
                raise InvalidInput(f"tools: Use one of {', '.join(TOOL_SETS)}.")
            if request.query_params.get("results", "both") not in RESULTS:
                raise InvalidInput(f"results: Use {' or '.join(RESULTS)}.")
        except PalaceError as error:
            headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
            return await JSONResponse(_format_error(error), error.status, headers)(
                scope, receive, send
            )
        if request.method != "POST":  # a GET would open a stream that never carries anything
            refusal = {"error": {"code": "method_not_allowed", "message": "Send a POST."}}
            return await JSONResponse(refusal, 405, {"Allow": "POST"})(scope, receive, send)
        return await manager.handle_request({**scope, "palace": session}, receive, send)

    def _build_manager(self, tool_set: ModuleType) -> StreamableHTTPSessionManager:
        listing = types.ListToolsResult(
            tools=[types.Tool.model_validate(each.listing) for each in tool_set.TOOLS]
        )

        async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
            return listing

        async def call_tool(
            context: Any, call: types.CallToolRequestParams
        ) -> types.CallToolResult:
            result = await run_tool(context, call)
            # Some hosts give their model the data in place of the text. Only the text has a budget.
            default = "text" if tool_set is core else "both"
            if context.request.query_params.get("results", default) == "text":
                result.structured_content = None
            return result

        async def run_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
            session = context.request.scope["palace"]
            try:
                answer = await self._run_in_thread(partial(_answer, tool_set, session, call))
            except PalaceError as error:
                if tool_set is mempalace:
                    return _format_result({"success": False, "error": str(error)}, is_error=True)
                return _format_result(_format_error(error), f"{error.code}: {error}", is_error=True)
            return _format_result(answer.data, answer.text)

        server = Server(
            "palace",
            version=__version__,
            instructions=tool_set.INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        return StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=limits.REQUEST_BYTES
        )

    async def _run_in_thread(self, work: Callable[[], Result]) -> Result:
        """Run `work` on one of the threads that serve Django, which keep their connections."""
        return await asyncio.get_running_loop().run_in_executor(
            self._threads, _run_like_a_request, work
        )


def _answer(tool_set: ModuleType, session: Session, call: types.CallToolRequestParams) -> Answer:
    answer = find_tool(tool_set.TOOLS, call.name).call(session, call.arguments or {})
    if answer.text or tool_set is mempalace:  # whose programs parse the text, and need all of it
        return answer
    return replace(answer, text=fit_json(answer.data))


def _run_like_a_request(work: Callable[[], Result]) -> Result:
    """Run `work` with a usable database connection, and turn any failure into a PalaceError."""
    close_old_connections()
    try:
        return work()
    except PalaceError:
        raise
    except (OperationalError, InterfaceError) as error:
        raise readiness.unreachable_error(error) from None
    except Exception:
        logger.exception("A tool failed.")
        raise PalaceError("Palace failed on this call. See the server's log.") from None
    finally:
        close_old_connections()


def _authenticate_session(request: Request) -> Session:
    """Check the host, origin and token here, since Django's middleware does not run for /mcp."""
    headers, query = request.headers, request.query_params
    check_host_and_origin(request.scope["scheme"], headers.get("host", ""), headers.get("origin"))
    caller = tokens.authenticate(headers.get("authorization", ""))
    persona = query.get("persona") and checked_name(query["persona"]).lower()
    # A model chooses these calls, so they get an agent's role even with an owner's token.
    caller = replace(caller, role=Role.AGENT, persona=caller.persona_for(persona))
    folder = Path(query.get("folder", "").replace("\0", ""))
    is_project = folder.is_absolute() and not (caller.token_id or _holds_many_projects(folder))
    is_kept_out = "disabled" in query or (folder.is_absolute() and is_excluded(folder))
    project = folder if is_project else None
    return Session(caller, query.get("wing", ""), project, is_kept_out, "no_recall" not in query)


def _holds_many_projects(folder: Path) -> bool:
    home, temporary = Path.home().resolve(), Path(tempfile.gettempdir()).resolve()
    return Path(os.path.realpath(folder)) in (home, *home.parents, temporary)


def _format_error(error: PalaceError) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": str(error)}}


def _format_result(data: Any, text: str = "", *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[
            types.TextContent(
                type="text", text=storable(text or json.dumps(data, ensure_ascii=False))
            )
        ],
        structured_content=data if isinstance(data, dict) else None,
        is_error=is_error,
    )
