"""A rule's settings, and the objects that it makes of one source."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any

from msgspec import field

from reconcilers.builtin.generate.expressions import OPEN, BadTemplate, Expression, Scope
from reconcilers.builtin.generate.limits import MAX_ITEMS, OBJECT, Meter, PastLimit
from reconcilers.builtin.generate.templates import Template, has_expression
from reconcilers.toolkit.objects import NAMESPACE, Field, Kind, Obj, Ref, Resource, Selector, dig, name_of, namespace_of
from reconcilers.toolkit.settings import (
    FieldPath,
    From,
    Invalid,
    KindName,
    LabelSelector,
    Manifests,
    Namespaces,
    ObjectName,
    Placed,
    Settings,
)

Bare = Annotated[Expression, From(Placed, Expression.bare)]
TemplateFiles = Annotated[tuple[Template, ...], From(Manifests, lambda found: tuple(map(Template, found)))]


class Rule(Settings, dict=True):
    """Makes its templates' objects for each source that it chooses."""

    name: ObjectName
    files: Annotated[tuple[TemplateFiles, ...], "Files of manifests, or folders of them."] = field(name="templates")
    source: Annotated[KindName, "The kind of the sources. Default: v1/Namespace."] = field(
        name="for", default=NAMESPACE
    )
    namespaces: Annotated[Namespaces, "The source's namespace, or the Namespace itself."] = Namespaces()
    selector: Annotated[LabelSelector, "On the source's labels."] = Selector()
    when: Annotated[Bare | None, "An expression that must hold for the source."] = None
    each: Annotated[Bare | None, "An expression that gives a list: the templates are used for each item."] = None
    values: Annotated[dict[str, Any], "For expressions, as values."] = {}
    ignore: Annotated[tuple[FieldPath, ...], "Fields that are set on creation, and then left to others."] = ()

    def __post_init__(self) -> None:
        if not self.files:
            raise Invalid("name at least one file or folder", "templates")
        for index, path in enumerate(self.ignore):
            for template in self.templates:
                if _leads_into_list(path, template.written):
                    message = f"a path cannot lead into a list, as this does in {template.place}: ignore the whole list"
                    raise Invalid(message, "ignore", index)

    @cached_property
    def templates(self) -> list[Template]:
        return [template for file in self.files for template in file]

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(str, self.ignore))

    @cached_property
    def makes_namespaces(self) -> bool:
        return any(template.kind == NAMESPACE for template in self.templates)

    @cached_property
    def uses_cluster(self) -> bool:
        """Whether what it makes may depend on the cluster's name or labels."""
        texts = [e.text for e in (self.when, self.each) if e] + [
            str(t.written).partition(OPEN)[2] for t in self.templates
        ]
        return any(re.search(r"\bcluster\s*[.\[|]", text) for text in texts)

    def templates_for(self, obj: Obj) -> list[Template]:
        """Those that could make an object of its kind and name."""
        names = ((t, dig(t.written, ("metadata", "name"))) for t in self.templates if t.kind.includes(obj))
        return [template for template, name in names if name in (None, name_of(obj)) or has_expression(name)]

    def objects(self, source: Obj, cluster: Obj, served: Mapping[Kind, Resource], meter: Meter) -> list[Obj] | None:
        """None if `when` does not hold. It gives all of them, or raises BadTemplate."""
        variables = {"source": source, "values": self.values, "cluster": cluster}
        if self.when and not self.when.evaluate(Scope(variables, meter)):
            return None
        home, made = name_of(source) if self.source == NAMESPACE else namespace_of(source), []
        for scope in self._scopes(Scope(variables, meter)):
            for template in self.templates:
                resource = served.get(template.kind)
                try:
                    meter.charge(OBJECT)
                    made.append(template.render(scope, home if resource and resource.namespaced else None))
                except PastLimit as cause:
                    raise BadTemplate(f"{template.place}: {cause}") from None
                if template.kind == self.source and Ref.of(made[-1]) == Ref.of(source):
                    # Once it was ours it would be no source, and would lose all its objects.
                    raise BadTemplate(f"{template.place}: this is the source itself, which a template cannot change")
        return made

    def _scopes(self, scope: Scope) -> Iterator[Scope]:
        if not self.each:
            yield scope
            return
        items = self.each.evaluate(scope)
        if not isinstance(items, list):
            raise self.each.fault("each needs a list; for a mapping, add | dictsort")
        if len(items) > MAX_ITEMS:
            raise self.each.fault(f"it gives more than the limit of {MAX_ITEMS:,} items")
        yield from (Scope({**scope.variables, "item": item}, scope.meter) for item in items)


def _leads_into_list(path: Field, obj: Obj) -> bool:
    return any(isinstance(Field(path.keys[:length]).of(obj), list) for length in range(1, len(path.keys)))
