"""The demo's configuration, files and objects."""

import base64
from dataclasses import replace
from pathlib import Path

import yaml

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.project_rbac import POLICIES
from reconcilers.builtin.ssh_key_owner import PROJECT, SSH_KEY
from reconcilers.config.catalog import RECONCILERS
from reconcilers.model.objects import CONFIG_MAP, CRD, NAMESPACE, SECRET, Kind, Obj, new
from reconcilers.sandbox.pki import issue

CONFIG = """\
interval: 5s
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

TEAMS = {"billing": "prod", "blog": "prod", "preview": "stage", "search": "prod", "shop": "prod"}
HAND_EDIT = new(CONFIG_MAP, "company-ca", "shop"), {"data": {"ca.crt": "oops"}}
MOVE = new(Kind(PROJECT.api_version, "Cluster"), "maple"), {"metadata": {"labels": {"project-id": "borealis"}}}


def write_files(folder: Path) -> None:
    (folder / "config.yaml").write_text(CONFIG)
    (folder / "quota.yaml").write_text(QUOTA)
    for name, subject in (("ca.pem", "Example Root CA"), ("next-ca.pem", "Example Root CA 2")):
        (folder / name).write_text(issue(subject, days=3650).certificate)


def kubermatic_kinds() -> dict[str, Kind]:
    """The custom kinds that the preset reads, by name."""
    grants = yaml.safe_load(POLICIES.presets["kubermatic"].read_text())["grants"]
    spelled = (grant["for"] for grant in grants if isinstance(grant["for"], dict))
    kinds = (
        replace(Kind.parse(kind["kind"]), plural=kind["plural"], namespaced=kind["namespaced"]) for kind in spelled
    )
    return {kind.name: kind for kind in kinds}


def definitions() -> list[Obj]:
    return [
        *(yaml.safe_load(crd.read_bytes()) for crd in RECONCILERS.crds().values()),
        *map(loose_crd, kubermatic_kinds().values()),
    ]


def objects(server: str, authority: str) -> dict[str, list[Obj]]:
    maple = MOVE[0] | {"metadata": {"name": "maple", "labels": {"project-id": "apollo"}}}
    return {"master": _on_master(server, authority), "seed": [maple]}


def _on_master(server: str, authority: str) -> list[Obj]:
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(authority.encode()).decode()}
    public = {"clusters": [{"name": "", "cluster": cluster}]}
    selector = {"labelselector": {"matchLabels": {"gateway": "public"}}}
    return [
        *(new(NAMESPACE, name) for name in ("edge", "kubermatic")),
        *(new(NAMESPACE, name, meta={"labels": {"team": name, "env": env}}) for name, env in TEAMS.items()),
        new(CONFIG_MAP, "cluster-info", "kube-public", data={"kubeconfig": yaml.safe_dump(public)}),
        tls_secret("www", "edge"),
        tls_secret("store", "shop", {"reconcile/share-with": "edge"}),
        tls_secret("invoices", "billing"),  # it matches the selector too, but is not shared
        new(CERT_MERGE, "gateway", "edge", spec={"selector": [selector]}),
        *(new(PROJECT, name) for name in ("apollo", "borealis")),
        new(SSH_KEY, "laptop", spec={"project": "apollo"}),
    ]


def tls_secret(name: str, namespace: str, annotations: dict[str, str] | None = None) -> Obj:
    pair = issue(f"{name}.example.com", days=90, hosts=[f"{name}.example.com"])
    data = {key: base64.b64encode(pem.encode()).decode() for key, pem in zip(("tls.crt", "tls.key"), pair, strict=True)}
    meta = {"labels": {"gateway": "public"}, "annotations": annotations or {}}
    return new(SECRET, name, namespace, meta=meta, type="kubernetes.io/tls", data=data)


def loose_crd(kind: Kind, *, status: bool = True) -> Obj:
    """A stand-in that serves a kind and accepts any content."""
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
