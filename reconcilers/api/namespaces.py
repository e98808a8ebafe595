"""A setting that chooses namespaces."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

from reconcilers.model.objects import Obj
from reconcilers.model.selectors import Selector
from reconcilers.toolkit import settings
from reconcilers.toolkit.settings import From, NamespacePattern, Settings


class Namespaces(Settings, dict=True):
    """A namespace is chosen if it is included, is not excluded, and matches the selector."""

    include: Sequence[NamespacePattern] = ("*",)
    exclude: Sequence[NamespacePattern] = ()
    selector: Annotated[str, From(settings.LabelSelector, str)] = ""

    def __post_init__(self) -> None:
        if isinstance(self.include, str) or isinstance(self.exclude, str):
            raise ValueError("include and exclude are lists of patterns")

    def chooses(self, namespace: Obj) -> bool:
        return self._parsed.chooses(namespace)

    @cached_property
    def _parsed(self) -> settings.Namespaces:
        return parsed(self)


def parsed(written: Namespaces) -> settings.Namespaces:
    """Gives the same choice in the form that the built-in reconcilers have."""
    selector = Selector.parse(written.selector)
    return settings.Namespaces(include=tuple(written.include), exclude=tuple(written.exclude), selector=selector)
