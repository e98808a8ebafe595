"""Makes one rule's objects for one source: it asks `when`, and renders each template for each item of `each`."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from reconcilers.builtin.generate.rules import Rule
from reconcilers.toolkit.expressions.expressions import Scope
from reconcilers.toolkit.expressions.faults import BadTemplate
from reconcilers.toolkit.expressions.limits import MAX_ITEMS, OBJECT_SIZE, Meter, PastLimit
from reconcilers.toolkit.objects import NAMESPACE, Kind, Obj, Ref, Resource, name_of, namespace_of


class Skipped(Struct, frozen=True):
    """The rule's `when` does not hold for the source."""

    when: str  # the text of that condition


def make_objects(
    rule: Rule, source: Obj, cluster: Obj, served: Mapping[Kind, Resource], meter: Meter
) -> list[Obj] | Skipped:
    """Gives all the objects that a rule makes for a source. Raises BadTemplate if any of them cannot be made."""
    source_scope = Scope({"source": source, "values": rule.values, "cluster": cluster}, meter)
    if rule.when and not rule.when.evaluate(source_scope):
        return Skipped(rule.when.text)

    home = name_of(source) if rule.source == NAMESPACE else namespace_of(source)
    objects = []
    for scope in _scope_of_each_item(rule, source_scope):
        for template in rule.templates:
            resource = served.get(template.kind)
            is_namespaced = resource is not None and resource.namespaced
            try:
                meter.charge(OBJECT_SIZE)
                obj = template.render(scope, home, is_namespaced=is_namespaced)
            except PastLimit as cause:
                raise BadTemplate(f"{template.place}: {cause}") from None
            if template.kind == rule.source and Ref.of(obj) == Ref.of(source):
                # Once it was ours it would be no source, and would lose all its objects.
                raise BadTemplate(f"{template.place}: this is the source itself, which a template cannot change")
            objects.append(obj)
    return objects


def _scope_of_each_item(rule: Rule, scope: Scope) -> Iterator[Scope]:
    """Gives a scope for each item of `each`. For a rule with no `each`, it gives just the source's scope."""
    if not rule.each:
        yield scope
        return
    items = rule.each.evaluate(scope)
    if not isinstance(items, list):
        raise rule.each.fault("each needs a list; for a mapping, add | dictsort")
    if len(items) > MAX_ITEMS:
        raise rule.each.fault(f"it gives more than the limit of {MAX_ITEMS:,} items")
    for item in items:
        yield Scope({**scope.variables, "item": item}, scope.meter)
