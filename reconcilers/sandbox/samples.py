"""Holds the demo's configuration, files and objects. The tests borrow the stand-ins for other people's CRDs."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import yaml

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.project_rbac import POLICIES
from reconcilers.builtin.restart.rollouts import DEPLOYMENT
from reconcilers.builtin.ssh_key_owner import PROJECT, SSH_KEY
from reconcilers.config.catalog import RECONCILERS
from reconcilers.model.objects import CONFIG_MAP, CRD, NAMESPACE, SECRET, Kind, Obj, new
from reconcilers.model.ownership import RESTART
from reconcilers.sandbox.pki import issue

CONFIG = """\
interval: auto
clusters:
  master: {context: master}
  seed: {context: seed}
reconcilers:
  root-ca:
    clusters: [master]
    bundles:
    - name: company-ca
      sources: [{file: ca.pem}]
      namespaces: {exclude: ["kube*"]}
  mirror:
    clusters: [master]
    rules:
    - secret: {namespace: edge, name: www}
      namespaces: {selector: team}
  restart: {clusters: [master]}
  cert-merge: {clusters: [master]}
  cluster-info: {clusters: [master], namespace: default}
  project-rbac: {policy: kubermatic}
  ssh-key-owner:
  generate:
    clusters: [master]
    kinds: [v1/ResourceQuota]
    rules:
    - name: team
      namespaces: {selector: "env in (prod,stage)"}
      templates: [quota.yaml]
"""
QUOTA = """\
apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
  labels: {team: "${{ source.metadata.labels.team }}"}
spec:
  hard: {pods: 10, requests.cpu: 0.5}
"""

ENV_BY_TEAM = {"billing": "prod", "blog": "prod", "preview": "stage", "search": "prod", "shop": "prod"}
USER_CLUSTER = Kind(PROJECT.api_version, "Cluster")


class HandEdit(NamedTuple):
    """In the course of the tour, somebody applies this merge patch to an object."""

    cluster: str
    obj: Obj  # just enough to name it
    patch: Obj


TAMPERING = HandEdit("master", new(CONFIG_MAP, "company-ca", "shop"), {"data": {"ca.crt": "oops"}})
MOVE = HandEdit("seed", new(USER_CLUSTER, "maple"), {"metadata": {"labels": {"project-id": "borealis"}}})


def write_files(folder: Path) -> None:
    (folder / "config.yaml").write_text(CONFIG)
    (folder / "quota.yaml").write_text(QUOTA)
    for name, subject in (("ca.pem", "Example Root CA"), ("next-ca.pem", "Example Root CA 2")):
        (folder / name).write_text(issue(subject, days=3650).certificate)


def kubermatic_kinds() -> dict[str, Kind]:
    """Gives the custom kinds that the `kubermatic` preset reads, by name."""
    policy = yaml.safe_load(POLICIES.presets["kubermatic"].read_text())
    kinds = {}
    for grant in policy["grants"]:
        source = grant["for"]
        if isinstance(source, dict):  # only a custom kind is spelled out, with its plural and its scope
            kind = replace(Kind.parse(source["kind"]), plural=source["plural"], namespaced=source["namespaced"])
            kinds[kind.name] = kind
    return kinds


def definitions() -> list[Obj]:
    """Gives our own CRDs, and stand-ins for Kubermatic's."""
    ours = [yaml.safe_load(file.read_bytes()) for file in RECONCILERS.crds().values()]
    stand_ins = [loose_crd(kind) for kind in kubermatic_kinds().values()]
    return ours + stand_ins


def objects(server: str, authority: str) -> dict[str, list[Obj]]:
    """Gives the objects that each cluster starts with. The master publishes this address and CA as its own."""
    maple = new(USER_CLUSTER, "maple", meta={"labels": {"project-id": "apollo"}})
    return {"master": _on_master(server, authority), "seed": [maple]}


def _on_master(server: str, authority: str) -> list[Obj]:
    cluster = {"server": server, "certificate-authority-data": _base64(authority)}
    kubeconfig = {"clusters": [{"name": "", "cluster": cluster}]}
    selector = {"labelselector": {"matchLabels": {"gateway": "public"}}}
    return [
        *(new(NAMESPACE, name) for name in ("edge", "kubermatic")),
        *(new(NAMESPACE, name, meta={"labels": {"team": name, "env": env}}) for name, env in ENV_BY_TEAM.items()),
        new(CONFIG_MAP, "cluster-info", "kube-public", data={"kubeconfig": yaml.safe_dump(kubeconfig)}),
        tls_secret("www", "edge"),
        tls_secret("store", "shop", {"reconcile/share-with": "edge"}),
        tls_secret("invoices", "billing"),  # it matches the selector too, but is not shared
        new(CERT_MERGE, "gateway", "edge", spec={"selector": [selector]}),
        _storefront(),
        *(new(PROJECT, name) for name in ("apollo", "borealis")),
        new(SSH_KEY, "laptop", spec={"project": "apollo"}),
    ]


def _storefront() -> Obj:
    """Gives a workload that mounts the copy of edge/www in its own namespace."""
    labels = {"app": "storefront"}
    container = {"name": "web", "image": "example.com/web:1", "volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}
    pod = {"containers": [container], "volumes": [{"name": "tls", "secret": {"secretName": "www"}}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return new(DEPLOYMENT, "storefront", "shop", meta={"labels": {RESTART: "true"}}, spec=spec)


def renewal() -> HandEdit:
    renewed = tls_secret("www", "edge")
    return HandEdit("master", renewed, {"data": renewed["data"]})


def tls_secret(name: str, namespace: str, annotations: dict[str, str] | None = None) -> Obj:
    pair = issue(f"{name}.example.com", days=90, hosts=[f"{name}.example.com"])
    data = {"tls.crt": _base64(pair.certificate), "tls.key": _base64(pair.key)}
    meta = {"labels": {"gateway": "public"}, "annotations": annotations or {}}
    return new(SECRET, name, namespace, meta=meta, type="kubernetes.io/tls", data=data)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def loose_crd(kind: Kind, *, status: bool = True) -> Obj:
    """Gives a CRD that serves a kind and accepts any content, as a stand-in for the real one."""
    version = {
        "name": kind.api_version.rpartition("/")[2],
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}} if status else {},
    }
    spec = {
        "group": kind.group,
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "names": {"kind": kind.name, "plural": kind.plural},
        "versions": [version],
    }
    return new(CRD, f"{kind.plural}.{kind.group}", spec=spec)
