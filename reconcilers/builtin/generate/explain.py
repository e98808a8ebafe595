"""For `reconcile explain`: why each rule that could have made an object does, or does not."""

from collections.abc import AsyncIterator, Sequence

from reconcilers.builtin.generate.results import Results
from reconcilers.builtin.generate.rules import Rule
from reconcilers.builtin.generate.sources import Sources, home_of
from reconcilers.toolkit import Answer, ClusterError, View
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.objects import NAMESPACE, Obj, Ref, labels_of, name_of, new
from reconcilers.toolkit.text import mentions, some

MAX_SOURCES = 10  # that are named for one rule


async def answers(
    asked: Ref, read: Sequence[tuple[Rule, Sources]], results: Results, keeper: Keeper, view: View
) -> AsyncIterator[Answer]:
    wish = keeper.wishes.get(asked)
    if wish and wish.source:
        whom = f"{Ref.of(wish.source)}{' and other sources' if wish.shared else ''}"
        for rule in (rule for rule, _ in read if rule.name in wish.rules):
            places = some([template.place for template in rule.templates_for(wish.obj)])
            yield Answer(f"the rule {rule.name} makes it for {whom}, from {places}", sure=False)
        return
    obj = new(asked.of_kind, asked.name, asked.namespace)
    if not (candidates := [pair for pair in read if pair[0].templates_for(obj)]):
        yield Answer(f"no rule has a template for a {asked.kind} of this name")
    for rule, sources in candidates:
        try:
            if not sources.listed:
                yield Answer(f"the rule {rule.name} cannot read its sources: {sources.problems[0].message}", sure=False)
                continue
            near = await _near(asked, rule, view)
            if not near:
                yield Answer(f"the rule {rule.name} makes it for none of its sources, and {_none_near(asked, rule)}")
            for source in near[:MAX_SOURCES]:
                yield Answer(f"the rule {rule.name} {await _verdict(source, rule, results, view)}", [Ref.of(source)])
        except ClusterError as failure:
            yield Answer(f"the rule {rule.name} makes it for none of its sources; to say why, {failure}")


async def _near(asked: Ref, rule: Rule, view: View) -> list[Obj]:
    """The objects for which one might expect it, chosen or not. Those that it is named after come first."""
    if (await view.discover(rule.source)).namespaced:
        listed = await view.list(rule.source, namespace=asked.namespace, metadata_only=True)
        return sorted(listed, key=lambda obj: not mentions(asked.name, name_of(obj)))
    listed = [obj for obj in await view.list(rule.source, metadata_only=True) if Ref.of(obj) != asked]
    own = [obj for obj in listed if name_of(obj) == asked.namespace]
    return own + [obj for obj in listed if obj not in own and mentions(asked.path, name_of(obj))]


def _none_near(asked: Ref, rule: Rule) -> str:
    if rule.source == NAMESPACE and asked.namespace:
        return f"the namespace {asked.namespace} does not exist"
    return f"there is no {rule.source.name} in its namespace, or with a part of its name"


async def _verdict(source: Obj, rule: Rule, results: Results, view: View) -> str:
    ref, home = Ref.of(source), home_of(source)
    if outcome := results.outcome(rule, ref):
        return f"chooses {ref}, but {outcome}"
    if unmet := rule.source_selector.unmet(labels_of(source)):
        return f"does not choose {ref}: it does not match {unmet}"
    if rule.leaves_out(home):
        return f"leaves out the namespace {home}, as it has neither namespaces nor selector"
    if home and (why := rule.chosen_namespaces.why_not(home, await view.list(NAMESPACE, metadata_only=True))):
        return f"does not choose the namespace {home}: {why}"
    if view.claim.owns(source):
        return f"does not choose {ref}: generate made it, and never feeds on its own objects"
    return f"does not read {ref}: its namespace is past a limit"
