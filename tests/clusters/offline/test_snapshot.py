import asyncio

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import BUILT_IN, NAMESPACE, SECRET, Ref, new
from reconcilers.model.queries import Query

SECRETS = (
    *("type=Opaque", "type==Opaque", "type!=Opaque", "type=", "type!=", "type!=Opaque,metadata.name!=b"),
    *("metadata.namespace=default,metadata.name=a", r"type=a\,b\=c", r"type!=a\,b\=c,metadata.name=a", "type=Opaque,"),
)
NAMESPACES = ("status.phase=Active", "status.phase!=Active", "metadata.name!=default")


def test_field_selectors_mean_what_they_mean_to_the_api_server(cluster):
    cluster.delete(cluster.namespace("leaving"))
    for namespace, name, of_type in (
        ("default", "a", "Opaque"),
        ("default", "b", "x/y"),
        ("kube-public", "a", "a,b=c"),
    ):
        cluster.create(new(SECRET, name, namespace, type=of_type))
    for kind, selectors in ((SECRET, SECRETS), (NAMESPACE, NAMESPACES)):
        snapshot = Snapshot(cluster.list(kind))
        for text in selectors:
            ours = asyncio.run(snapshot.list(BUILT_IN[kind], Query(fields=text)))
            assert set(map(Ref.of, ours.objects)) == set(map(Ref.of, cluster.list(kind, fieldSelector=text))), text
