"""The demo's configuration, files and objects."""

import base64

import yaml

from reconcilers import crds
from reconcilers.cert_merge.spec import CERT_MERGE
from reconcilers.core.objects import CONFIG_MAP, NAMESPACE, SECRET, Kind, Obj, new
from reconcilers.sandbox.control_plane import ControlPlane, kubeconfig
from reconcilers.sandbox.pki import issue

CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")

CONFIG = """\
interval: 5s
reconcilers:
  root-ca:
    bundles:
    - name: company-ca
      sources: [{file: ca.pem}]
      namespaces: {exclude: ["kube-*"]}
  cert-merge:
  cluster-info: {namespace: default}
"""


def files() -> dict[str, str]:
    return {"config.yaml": CONFIG, "ca.pem": issue("Example Root CA", days=3650).certificate}


def definitions() -> list[Obj]:
    return [yaml.safe_load(crds.definition(name)) for name in crds.NAMES]


def objects(plane: ControlPlane) -> list[Obj]:
    public = {"clusters": kubeconfig([plane], "admin")["clusters"]}
    selector = {"labelselector": {"matchLabels": {"gateway": "public"}}}
    return [
        *(new(NAMESPACE, name) for name in ("billing", "edge", "shop")),
        new(CONFIG_MAP, "cluster-info", "kube-public", data={"kubeconfig": yaml.safe_dump(public)}),
        tls_secret("www", "edge"),
        tls_secret("store", "shop", {"reconcile/share-with": "edge"}),
        tls_secret("invoices", "billing"),  # it matches the selector too, but is not shared
        new(CERT_MERGE, "gateway", "edge", spec={"selector": [selector]}),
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
