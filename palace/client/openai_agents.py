"""Long-term memory for the OpenAI Agents SDK. It needs the package `openai-agents`."""

import asyncio
import inspect
from typing import Any, TypeAlias

from agents import RunConfig, RunContextWrapper, Session, TResponseInputItem
from agents.run import CallModelData, ModelInputData

from .memory import Memory

# So many earlier items go with the new ones, to tell a retry from words that were said again.
ITEMS_RESENT = 20

Wrapper: TypeAlias = RunContextWrapper[Any] | None


class PalaceSession:
    """A session that also stores its turns in Palace, and recalls for the model.

    The model must get its history back unchanged, and Palace masks secrets and shortens tools'
    output. So `history`, which is any session of the SDK's, keeps the items themselves.
    """

    def __init__(self, memory: Memory, history: Session, *, budget: int | None = None) -> None:
        self.memory, self.history, self.budget = memory, history, budget
        self.session_id = history.session_id
        self.session_settings = getattr(history, "session_settings", None)

    def run_config(self, **settings: Any) -> RunConfig:
        """Return a `RunConfig` with these settings that hands the model its context."""
        return RunConfig(call_model_input_filter=self.add_context, **settings)

    async def add_context(self, call: CallModelData[Any]) -> ModelInputData:
        """Add the context to the instructions of one call, so that it never enters the history."""
        given = call.model_data
        context = await asyncio.to_thread(self.memory.context, given.input, budget=self.budget)
        instructions = "\n\n".join(filter(None, [given.instructions, context]))
        return ModelInputData(input=given.input, instructions=instructions or None)

    async def get_items(
        self, limit: int | None = None, *, wrapper: Wrapper = None
    ) -> list[TResponseInputItem]:
        return await self.history.get_items(limit, **self._passed_on(wrapper))

    async def add_items(self, items: list[TResponseInputItem], *, wrapper: Wrapper = None) -> None:
        earlier = _after_cut_calls(await self.get_items(ITEMS_RESENT, wrapper=wrapper))
        # Palace goes first, as it can be sent the same items twice and the history cannot.
        await asyncio.to_thread(self.memory.add, [*earlier, *items], conversation=self.session_id)
        await self.history.add_items(items, **self._passed_on(wrapper))

    async def pop_item(self, *, wrapper: Wrapper = None) -> TResponseInputItem | None:
        """Remove the last item, and retract it in Palace."""
        if last := await self.get_items(1, wrapper=wrapper):
            await asyncio.to_thread(self.memory.withdraw, last, conversation=self.session_id)
        return await self.history.pop_item(**self._passed_on(wrapper))

    async def clear_session(self, *, wrapper: Wrapper = None) -> None:
        """Empty the history. Palace goes on remembering it."""
        await self.history.clear_session(**self._passed_on(wrapper))

    def _passed_on(self, wrapper: Wrapper) -> dict[str, Any]:
        """A session asks for the run's context by having a parameter of this name."""
        is_wanted = "wrapper" in inspect.signature(self.history.get_items).parameters
        return {"wrapper": wrapper} if wrapper and is_wanted else {}


def _after_cut_calls(items: list[Any]) -> list[Any]:
    """Start after any tool's output whose call was cut off. Without its call, Palace cannot tell
    that an output is a search of its own, and would store it."""
    start, calls = 0, set()
    for place, item in enumerate(items):
        if not item.get("type", "").endswith("_output"):
            calls.add(item.get("call_id"))
        elif item.get("call_id") not in calls:
            start, calls = place + 1, set()
    return items[start:]
