"""Reads a plugin's own objects through the keeper while the plugin runs, and answers its `view.preview` from them."""

from collections.abc import Awaitable

from reconcilers import toolkit
from reconcilers.api import Want
from reconcilers.api.view import Preview
from reconcilers.model.objects import Ref
from reconcilers.plugins.translating import BadName, Translator
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.tasks import SharedTasks


async def read_or_raise(keeper: Keeper, read: Awaitable[None]) -> None:
    """Waits for one of the keeper's reads, and raises the keeper's first failure.

    A plugin cannot say what depends on which kind, so any failed read of its objects ends its pass.
    """
    await read
    if keeper.failures:
        raise next(iter(keeper.failures.values()))


class OwnObjects:
    def __init__(self, view: toolkit.View, keeper: Keeper, translator: Translator, tasks: SharedTasks) -> None:
        self._view = view
        self._keeper = keeper
        self._translator = translator
        self._tasks = tasks

    async def list_once(self) -> None:
        """Returns once the keeper has listed them. All callers wait for the same requests."""
        await read_or_raise(self._keeper, self._tasks.result(self._keeper.list_ours))

    async def preview(self, want: Want) -> Preview:
        """Tells what yielding this Want would come to."""
        await self.list_once()
        try:
            wish = self._translator.wish(want)
        except BadName:
            return "blocked"
        ref = Ref.of(wish.obj)
        if ref.of_kind not in self._keeper.served or ref in self._view.claim.released:
            return "blocked"

        await read_or_raise(self._keeper, self._keeper.look_for([ref]))
        change, problem = self._view.preview(wish.as_want())
        if problem or (change and change.held):
            return "blocked"
        if not change:
            return "unchanged"
        return "create" if change.action == "create" else "update"
