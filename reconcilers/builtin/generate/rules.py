"""A rule's settings, and the objects that it makes of one source."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any

from msgspec import UNSET, UnsetType, field

from reconcilers.builtin.generate.ignoring import fault_in
from reconcilers.builtin.generate.templates import Template, has_expression
from reconcilers.toolkit.expressions.expressions import OPEN, Expression, Scope
from reconcilers.toolkit.expressions.faults import BadTemplate
from reconcilers.toolkit.expressions.limits import MAX_ITEMS, OBJECT_SIZE, Meter, PastLimit
from reconcilers.toolkit.objects import (
    NAMESPACE,
    SYSTEM_NAMESPACES,
    Deletion,
    Kind,
    Obj,
    Ref,
    Resource,
    Selector,
    dig,
    name_of,
    namespace_of,
    usual_deletion,
)
from reconcilers.toolkit.settings import (
    ChosenNamespaces,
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
Condition = Annotated[Expression, From(Placed, Expression.condition)]
TemplateFiles = Annotated[tuple[Template, ...], From(Manifests, lambda found: tuple(map(Template, found)))]


class Rule(Settings, dict=True):
    """Makes its templates' objects for each source that it chooses."""

    name: ObjectName
    files: Annotated[tuple[TemplateFiles, ...], "Files of manifests, or folders of them."] = field(name="templates")
    source: Annotated[KindName, "The kind of the sources. Default: v1/Namespace."] = field(
        name="for", default=NAMESPACE
    )
    namespaces: Annotated[ChosenNamespaces | UnsetType, "The source's namespace, or the Namespace itself."] = UNSET
    selector: Annotated[LabelSelector | UnsetType | None, "On the source's labels."] = UNSET
    when: Annotated[Condition | None, "An expression that must hold for the source."] = None
    each: Annotated[Bare | None, "An expression that gives a list: the templates are used for each item."] = None
    values: Annotated[dict[str, Any], "For expressions, as values."] = {}
    ignore: Annotated[tuple[FieldPath, ...], "Fields that are set on creation, and then left to others."] = ()
    delete: Annotated[bool | None, "Whether unwanted objects are deleted. Default: unless they may hold state."] = None

    def __post_init__(self) -> None:
        if not self.files:
            raise Invalid("name at least one file or folder", "templates")
        is_blank = self.selector is not UNSET and not self.source_selector.requirements
        only_excludes = self.namespaces and self.namespaces.exclude and not self._narrows_namespaces
        if is_blank and (self.namespaces is UNSET or (only_excludes and self.selector is None)):
            raise Invalid("it has no value: name a label, or leave it out. For all, write namespaces: {}", "selector")
        for index, path in enumerate(self.ignore):
            if fault := fault_in(path, self.templates):
                raise Invalid(fault, "ignore", index)

    @cached_property
    def chosen_namespaces(self) -> Namespaces:
        return self.namespaces or Namespaces()

    @cached_property
    def source_selector(self) -> Selector:
        return self.selector or Selector()

    @property
    def _narrows_namespaces(self) -> bool:
        return "*" not in self.chosen_namespaces.include or bool(self.chosen_namespaces.selector)

    @property
    def has_list(self) -> bool:
        """Tells whether its choice has a list of patterns or values, of which one could be mistyped."""
        namespaces = self.chosen_namespaces
        return "*" not in namespaces.include or namespaces.parsed_selector.has_list or self.source_selector.has_list

    def leaves_out(self, namespace: str) -> bool:
        """A rule that makes no choice is not meant for Kubernetes' own namespaces."""
        return namespace in SYSTEM_NAMESPACES and self.namespaces is UNSET and self.selector is UNSET

    def deletion_of(self, obj: Obj) -> Deletion:
        if self.delete is None:
            return usual_deletion(obj, self.ignored)
        return Deletion.WHEN_UNWANTED if self.delete else Deletion.BY_PRUNE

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
                    meter.charge(OBJECT_SIZE)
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
