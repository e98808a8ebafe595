"""Objects of ours in a kind whose version is no longer served."""

import pytest

from reconcilers.model.objects import CRD, Kind, new
from tests.rig.keeping import PLUGIN

V2 = Kind("acme.example/v2", "Gadget")
SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
GADGETS = new(
    CRD,
    "gadgets.acme.example",
    spec={
        "group": V2.group,
        "scope": "Namespaced",
        "names": {"kind": "Gadget", "plural": "gadgets"},
        "versions": [
            {"name": "v2", "served": True, "storage": True, "schema": SCHEMA},
            {"name": "v1", "served": False, "storage": False, "schema": SCHEMA},
        ],
    },
)
IDLE = '    manages = ["acme.example/v1/Gadget"]\n    async def reconcile(self, view):\n        return\n        yield\n'


@pytest.mark.parametrize("name", ["generate", "mine"])
def test_they_are_an_error_that_names_the_served_version_until_they_are_gone(cluster, reconcile, name):
    cluster.serve(GADGETS)
    reconcile.write("mine.py", PLUGIN + IDLE)
    reconcile.configure({name: {"kinds": ["acme.example/v1/Gadget"]} if name == "generate" else None})
    marks = {"app.kubernetes.io/managed-by": "reconcile", "reconcile/owner": f"default.{name}"}
    url = f"{cluster.url(V2, namespace='default')}?fieldManager=reconcile"
    gadget = cluster.http.post(url, json=new(V2, "left", "default", meta={"labels": marks})).raise_for_status().json()

    [problem] = reconcile.once("--plugin", "mine.py", code=1).report["problems"]
    assert problem["reason"] == "MissingKind"
    assert "acme.example/v2/Gadget" in problem["message"]
    cluster.delete(gadget)
    assert reconcile.once("--plugin", "mine.py").reasons == []
