"""Sources, copies and settings for mirror."""

from reconcilers.model.objects import SECRET, Ref, new
from reconcilers.model.ownership import Claim
from reconcilers.plan.diff import patched
from reconcilers.toolkit.objects import REFLECTOR_PREFIX
from tests.rig.memory import after, plan_for
from tests.rig.objects import b64, namespace, stored

MARKS = Claim("default.mirror").marks
TEAMS = {"include": ["team-*"]}
NAMESPACES = [namespace(name) for name in ("ops", "shop", "team-a", "team-b")]
TRUSTING = {"reflector": {"from": ["ops"]}}


def holder(path, value="v", *, kind=SECRET, body=None, **meta):
    """A Secret or a ConfigMap with the one key k."""
    in_namespace, name = path.split("/")
    content = {"type": "Opaque", "data": {"k": b64(value)}} if kind == SECRET else {"data": {"k": value}}
    return new(kind, name, in_namespace, meta=meta, **content | (body or {}))


def existing(*arguments, **keywords):
    return stored(holder(*arguments, **keywords))


def rule(source, kind="secret", **settings):
    return {kind: {"namespace": "ops", "name": source}, "namespaces": TEAMS, **settings}


def annotated(**values):
    return {REFLECTOR_PREFIX + key.replace("_", "-"): value for key, value in values.items()}


def pushing(where="team-.*", **more):
    return annotated(reflection_allowed="true", reflection_auto_enabled="true", reflection_auto_namespaces=where) | (
        annotated(**more)
    )


def left_by_reflector(source, version="1"):
    return annotated(reflects=source, auto_reflects="True", reflected_version=version)


def mirrored(objects, *rules, options=None, **settings):
    return plan_for("mirror", {"rules": list(rules), **settings}, [*NAMESPACES, *objects], **options or {})


def settled(objects, *rules, **settings):
    objects = after(mirrored(objects, *rules, **settings), objects)
    assert mirrored(objects, *rules, **settings).changes == ()
    return objects


def at(path, objects):
    return next(obj for obj in objects if Ref.of(obj).path == path)


def edited(objects, path, patch):
    """With no patch, the object is deleted."""
    others = [obj for obj in objects if Ref.of(obj).path != path]
    return others if patch is None else [*others, patched(at(path, objects), patch)]


def blamed(plan):
    return sorted((problem.reason, problem.about.path if problem.about else "") for problem in plan.problems)
