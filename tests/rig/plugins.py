"""Reconcilers of the short form, made from one function."""

from reconcilers.api import Reconciler
from reconcilers.model.objects import CONFIG_MAP, new

HEAD = """\
from lightkube.resources.core_v1 import ConfigMap, Namespace, Secret
from reconcilers.api import *

class Mine(Reconciler):
    key = "mine"
"""
BODY = """
    async def reconcile(self, view):
        yield warning("Ran", "it ran")
"""


def mine(reconcile, *, rights=None, **lists):
    body = {"key": "mine", "reads": ["v1/Namespace"], "manages": ["v1/ConfigMap"], "__module__": reconcile.__module__}
    body |= {"reconcile": lambda _, view: reconcile(view)} | ({"rights": lambda _: rights} if rights else {})
    return type("Mine", (Reconciler,), body | lists)()


def yielding(*intents, **declared):
    async def reconcile(view):
        for intent in intents:
            yield intent

    return mine(reconcile, **declared)


def config_map(namespace, name="made", **data):
    return new(CONFIG_MAP, name, namespace, data=data)
