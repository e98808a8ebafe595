"""Teams, rules and a plugin, for the tests of what becomes of objects that are no longer wanted."""

from textwrap import dedent

from reconcilers.config.catalog import RECONCILERS
from reconcilers.model.objects import CONFIG_MAP, CRD, NAMESPACE, RBAC, ROLE_BINDING, SECRET, new
from reconcilers.model.ownership import marked_owner
from tests.rig.objects import ACCOUNT, DATABASE, POLICY, STATEFUL_SET, namespace

KINDS = [ACCOUNT, CONFIG_MAP, CRD, DATABASE, NAMESPACE, POLICY, ROLE_BINDING, SECRET, STATEFUL_SET]
BY_SOURCE = "${{ source.metadata.name }}"
ORDERS = {"for": "v1/ServiceAccount", "selector": "order", "namespaces": {}}
PLUGIN = """
from reconcilers.api import *

def within(namespace, kind, name, version="v1", **body):
    metadata = {"name": name, "namespace": namespace["metadata"]["name"]}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}

class Mine(Reconciler):
    key = "mine"
"""


def teams(world, count):
    """team-0 is for staging, and the others are for production."""
    world.put(*(namespace(f"team-{n}", labels={"unit": "x", "env": "prod" if n else "stage"}) for n in range(count)))


def relabel(world, numbers, **labels):
    for number in numbers:
        world.edit(f"Namespace team-{number}", {"metadata": {"labels": labels}})


def order(name, in_namespace="team-0", **meta):
    return new(ACCOUNT, name, in_namespace, meta={"labels": {"order": "db"}, **meta})


def rule(world, name, *templates, **settings):
    """With no templates, the rule has those that it had before. A setting that is ... is left out."""
    if templates:
        world.files.write(f"{name}.yaml", {"apiVersion": "v1", "kind": "List", "items": list(templates)})
    settings = {"name": name, "templates": [f"{name}.yaml"], "namespaces": {"selector": "unit"}, **settings}
    return {key: value for key, value in settings.items() if value is not ...}


def section(*rules, **more):
    return {"generate": {"kinds": list(map(str, KINDS)), "rules": list(rules), **more}}


def generate(world, *templates, **settings):
    """Runs one rule, named team, until it has settled."""
    world.configure(section(rule(world, "team", *templates, **settings)))
    return world.settle()


def load_plugin(world, body):
    indented = "".join(f"    {line}\n" for line in dedent(body).splitlines())
    RECONCILERS.load([world.files.write("mine.py", PLUGIN + indented)])


def ours(world, kind):
    """Gives the paths of our objects of a kind."""
    found = world.clusters["default"].items()
    return sorted(ref.path for ref, obj in found if ref.of_kind == kind and marked_owner(obj))


def binding(*groups, name="devs", role="edit", in_namespace=""):
    subjects = [{"apiGroup": RBAC, "kind": "Group", "name": group} for group in groups]
    role_ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    return new(ROLE_BINDING, name, in_namespace, roleRef=role_ref, subjects=subjects)


def bound(world, on="default"):
    """Gives the names of the subjects of each RoleBinding, by its path."""
    found = {ref.path: obj for ref, obj in world.clusters[on].items() if ref.of_kind == ROLE_BINDING}
    return {path: [subject["name"] for subject in obj["subjects"]] for path, obj in found.items()}
